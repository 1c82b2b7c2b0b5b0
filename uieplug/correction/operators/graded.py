"""A grid of colour matrices and a Grade, applied in one pass."""

import numpy as np

from uieplug.correction.operators.arrays import (
    WHITE,
    Floats,
    Pixels,
    dense_floats,
    dense_pixels,
    room_for,
)
from uieplug.correction.operators.grade_curves import GradeCurves
from uieplug.correction.operators.grade_table import GradeTable
from uieplug.correction.operators.grid import apply_grid, no_larger_than, over_bands, stretched
from uieplug.correction.operators.knee import KNEE
from uieplug.correction.operators.window import Window
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels
from uieplug.values import frozen

NO_CHANGE = np.zeros((12, 1, 1), np.float32)


@frozen(eq=False)
class Grading:
    mapping: GradeCurves | GradeTable
    water: Floats | None = None
    """(4, h, w): for each cell, how much of a pixel is open water, from its raw (R, G, B, 1)."""

    def with_water(self, grid: Floats, height: int, width: int) -> Floats:
        """The grid's planes and then the water's, if any, on the finer of their cells."""
        if self.water is None:
            return grid
        if not (water := dense_floats("the water", self.water, 4, None, None)).any():
            return grid
        cells = np.maximum(grid.shape[1:], water.shape[1:]).clip(max=(height, width))
        return np.concatenate([stretched(grid, *cells), stretched(water, *cells)])

    def twin(
        self, corrected: Floats, raw: Pixels, grid: Floats, window: Window | None = None
    ) -> Floats:
        """Grades (H, W, 3) floats in place. `grid` is from `with_water`."""
        for band, terms in over_bands(grid[12:], Window.of(raw, window)):
            colours, water = corrected[band].transpose(2, 0, 1), 0.0
            if len(terms):
                weighted = (terms[:3] * raw[band].transpose(2, 0, 1)).sum(0) / WHITE[raw.dtype]
                water = (weighted + terms[3]).clip(0, 1)
            colours[:] = self.mapping.graded(colours.copy(), water)
        return corrected


def apply_graded(
    pixels: Pixels,
    grid: Floats,
    grading: Grading,
    strength: float = 1.0,
    knee: float = KNEE,
    window: Window | None = None,
    *,
    raw: Pixels | None = None,
    reuse: bool = False,
) -> Pixels:
    """`apply_grid`, and then the Grade. Open water is looked for in `raw`, or else in `pixels`."""
    pixels = dense_pixels(pixels)
    raw = pixels if raw is None else dense_pixels(raw)
    if (raw.shape, raw.dtype) != (pixels.shape, pixels.dtype):
        raise ValueError(f"the raw pixels must be {pixels.dtype} {pixels.shape} too")
    window = Window.of(pixels, window)
    grid = grading.with_water(no_larger_than(grid, *window.picture), *window.picture)
    if not takes_kernels():
        white = np.float32(WHITE[pixels.dtype])
        corrected = apply_grid(pixels / white, grid[:12], strength, knee, window)
        result = grading.twin(corrected, raw, grid, window)
        return (result * white + (0.5 if white > 1 else 0)).astype(pixels.dtype)
    out, cells = room_for(pixels, reuse), (window.place, grid, *grid.shape, strength, knee)
    mapping = grading.mapping.packed(WHITE[pixels.dtype])
    native.call("apply_graded", pixels, raw, *pixels.shape[:2], *cells, *mapping, out)
    return out
