"""A Correction's grid on a grey picture, whose result is the green that RGB's would have."""

import numpy as np

from uieplug.correction.operators.arrays import Floats, Pixels, as_rgb, dense_pixels, room_for
from uieplug.correction.operators.grid import apply_grid, no_larger_than
from uieplug.correction.operators.knee import KNEE
from uieplug.correction.operators.window import Window
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels


def apply_grid_grey(
    grey: Pixels,
    grid: Floats,
    strength: float = 1.0,
    window: Window | None = None,
    *,
    reuse: bool = False,
) -> Pixels:
    """`apply_grid` for (H, W, 1) samples."""
    grey, window = dense_pixels(grey, channels=1), Window.of(grey, window)
    if not takes_kernels():
        return apply_grid(as_rgb(grey), grid, strength, KNEE, window)[..., 1:2].copy()
    height, width, _ = grey.shape
    green = no_larger_than(grid, *window.picture)[4:8]
    terms, out = np.stack([green[:3].sum(axis=0), green[3]]), room_for(grey, reuse)
    cells = window.place, terms, *terms.shape[1:]
    native.call("apply_correction_grey", grey, height, width, *cells, strength, KNEE, out)
    return out
