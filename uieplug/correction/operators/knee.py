"""The soft toe and shoulder that keep a Correction from crushing and burning."""

import numpy as np

from uieplug.correction.operators.arrays import Floats

KNEE = 12 / 255
"""How near to black or white a result starts to bend, as a share of white. 0 clips instead."""


def roll_off(before: Floats, after: Floats, white: float, knee: float) -> Floats:
    """Where samples land that a matrix takes from `before` to `after`.

    Within `knee` of black or white the way bends into a hyperbola, which sets off with a slope of
    1 and never arrives. For a sample that was that near already the bend starts at the sample, so
    no change is exact. A sample beyond black or white goes no further out.
    """
    start = after.clip(np.minimum(before, knee * white), np.maximum(before, white - knee * white))
    excess = after - start
    end = np.where(excess > 0, np.maximum(before, white), np.minimum(before, 0))
    room = end - start
    with np.errstate(invalid="ignore", divide="ignore"):  # only where there is no excess
        return np.where(excess == 0, after, end - room * room / (room + excess))


def settled(before: Floats, after: Floats, white: int, strength: float, knee: float) -> Floats:
    """Rolled off, blended with `before`, and ready to be cut down to a whole number if need be."""
    result = before + strength * (roll_off(before, after, white, knee) - before)
    return result + 0.5 if white > 1 else result
