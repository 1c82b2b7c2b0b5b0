"""Harm that enhancing can do, from the same CIELAB samples, (3, N), before and after it."""

import numpy as np

from uieplug.correction.operators.arrays import Floats

LEAST_WATER, LEAST_CHROMA = 0.05, 8  # for a picture to count as having coloured open water
GREEN, VIOLET = 110, 305  # degrees of hue; blue water lies below 300
MOST_TURN = 20  # degrees towards yellow


def spoilt_water(before: Floats, after: Floats, water: Floats) -> float | None:
    """The share of blue or green open water that is drained to under half its chroma, or has
    turned towards yellow, or violet. None if there is too little of it."""
    old, new = (lab[1] + 1j * lab[2] for lab in (before, after))
    hue = np.angle(old, deg=True) % 360
    counts = (water > 0.5) & (abs(old) > LEAST_CHROMA) & (hue > GREEN) & (hue < VIOLET + 5)
    if counts.mean() < LEAST_WATER:
        return None
    ratio = new[counts] / old[counts]
    turn = np.angle(ratio, deg=True)
    is_violet = (hue[counts] + turn > VIOLET) & (turn > 5)
    return float(((abs(ratio) < 0.5) | (turn < -MOST_TURN) | is_violet).mean())


def lost_shadows(before: Floats, after: Floats) -> float:
    """The share that has fallen from above L* 8 to below 5."""
    return float(((before[0] > 8) & (after[0] < 5)).mean())
