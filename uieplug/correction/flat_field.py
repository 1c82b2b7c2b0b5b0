"""The fall-off of a lamp and a lens across the frame, and taking it out.

A flat field is (3, TERMS): for each channel, the polynomial in x and y that the fall-off adds to
log(value + TOE). Above its toe sRGB is a power of light, less a constant, so a gain in light is a
gain and an offset in the file's own values, and can join a Correction's matrix in one pass.
That offset would turn black bars grey, so pictures that have them get a toe of 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA

DEGREE = 6  # enough for the two pools of a pair of lamps
POWERS = np.array([(x, total - x) for total in range(1, DEGREE + 1) for x in range(total + 1)])
TERMS = len(POWERS)
TOE = 0.04  # sRGB's own constant is 0.055, which would lift black in the corners
MOST_GAIN = 2.6  # in the values, which is ten times the light; beyond that there is only noise
MOST_COLOUR_GAIN = 1.4  # of a difference from the ground's colour
CELLS = 48


def terms_at(x: Floats, y: Floats) -> Floats:
    """(..., TERMS) at places from −1 to 1. Over the frame, each has mean 0 and variance 1."""
    scale = np.sqrt(2 * np.arange(DEGREE + 1) + 1)
    across, down = (np.polynomial.legendre.legvander(each, DEGREE) * scale for each in (x, y))
    return np.asarray(across[..., POWERS[:, 0]] * down[..., POWERS[:, 1]])


def centres(height: int, width: int) -> tuple[Floats, Floats]:
    """x and y of each cell of a grid over the frame."""
    x, y = np.meshgrid(*((2 * np.arange(count) + 1) / count - 1 for count in (width, height)))
    return x, y


def cells_at(places: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns of a fall-off that hold (2, ...) places."""
    columns, rows = ((places + 1) * (CELLS / 2)).astype(np.intp).clip(0, CELLS - 1)
    return rows, columns


def fall_off_of(flat_field: Floats, from_middle: bool = False) -> Floats:
    """float32 (3, CELLS, CELLS). It is 0 on average over the frame, or else over its middle."""
    fall_off = np.einsum("ct,yxt->cyx", flat_field, terms_at(*centres(CELLS, CELLS)))
    if from_middle:
        middle = slice(CELLS // 3, -CELLS // 3)
        fall_off -= fall_off[:, middle, middle].mean((1, 2), keepdims=True)
    # All channels are held back alike, or the darkest corners would change colour.
    level = fall_off.mean(0)
    held = level.clip(-np.log(MOST_GAIN), np.log(MOST_GAIN))
    return np.asarray(fall_off - level + held, np.float32)


@dataclass(frozen=True, eq=False)
class Light:
    """What is to be evened out in one photo."""

    fall_off: Floats
    """Of the lamp, together with the photo's own exposure and white balance."""
    toe: float = TOE
    ground: Sequence[float] | None = None
    """The seabed's usual colour, if dark corners are to be drawn towards it."""

    def grid(self, strength: float = 1.0, then: Floats | None = None) -> Floats:
        """For `apply_grid`. `then` is a 3×4 matrix of changes, for the evened colours."""
        gains = np.exp(-strength * self.fall_off)
        after = (np.eye(3, 4) + (0 if then is None else strength * then)).astype(np.float32)
        mixing = after[:, :3, None, None]
        if self.ground is not None:  # or the corners' colour noise would rise with their light
            lifted = self.fall_off[1].mean() - self.fall_off[1]
            kept = np.exp(-strength * (lifted - math.log(MOST_COLOUR_GAIN)).clip(min=0))
            plain = after[:, :3] @ np.outer(self.ground, LUMA) / (LUMA @ self.ground)
            mixing = mixing * kept + plain.astype(np.float32)[..., None, None] * (1 - kept)
        grid = np.empty((3, 4, CELLS, CELLS), np.float32)
        grid[:, :3] = mixing * gains - np.eye(3, dtype=np.float32)[..., None, None]
        grid[:, 3] = self.toe * (mixing * (gains - 1)).sum(1) + after[:, 3, None, None]
        return grid.reshape(12, CELLS, CELLS)
