"""A Correction's grid of colour matrices, interpolated bilinearly and applied to pixels."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import (
    WHITE,
    Floats,
    Pixels,
    bands,
    dense_floats,
    dense_pixels,
    room_for,
)
from uieplug.correction.operators.knee import KNEE, settled
from uieplug.correction.operators.window import Window
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels


def apply_grid(
    pixels: Pixels,
    grid: Floats,
    strength: float = 1.0,
    knee: float = KNEE,
    window: Window | None = None,
    *,
    reuse: bool = False,
) -> Pixels:
    """Corrects (H, W, 3) pixels of uint8, uint16 or float32, and returns the same type.

    `grid` is (12, h, w): a 3×4 matrix a cell, which gives the *change* in RGB from (R, G, B, 1).
    The result rolls off within `knee` of black and white, and is then blended with the input by
    `strength`. The grid covers the picture of `window`, if the pixels are only a part. With
    `reuse`, the result may take their place.
    """
    pixels, window = dense_pixels(pixels), Window.of(pixels, window)
    grid = no_larger_than(grid, *window.picture)
    if not takes_kernels():
        return apply_grid_twin(pixels, grid, strength, knee, window)
    out, cells = room_for(pixels, reuse), (window.place, grid, *grid.shape[1:])
    native.call("apply_correction_at", pixels, *pixels.shape[:2], *cells, strength, knee, out)
    return out


def no_larger_than(grid: Floats, height: int, width: int) -> Floats:
    """The kernels only ever enlarge a grid, so cells that share a pixel are averaged."""
    grid = dense_floats("the grid", grid, 12, None, None)
    for axis, pixels in ((1, height), (2, width)):
        if (cells := grid.shape[axis]) > pixels:
            edges = np.arange(pixels + 1) * cells
            spans = map(range, edges[:-1] // pixels, -(-edges[1:] // pixels))
            grid = np.stack([grid.take(span, axis).mean(axis) for span in spans], axis)
    return np.ascontiguousarray(grid)


def apply_grid_twin(
    pixels: Pixels, grid: Floats, strength: float, knee: float, window: Window | None = None
) -> Pixels:
    white, out = WHITE[pixels.dtype], np.empty(pixels.shape, pixels.dtype)
    for band, matrices in over_bands(grid, Window.of(pixels, window)):
        before = pixels[band].transpose(2, 0, 1).astype(np.float32, order="C")
        after = before + white * matrices[3::4]
        for channel in range(3):
            after += matrices[channel::4] * before[channel]
        out[band] = settled(before, after, white, strength, knee).transpose(1, 2, 0)
    return out


def over_bands(grid: Floats, window: Window) -> Iterator[tuple[slice, Floats]]:
    """Each band of the window's rows, with the grid's planes stretched over it."""
    (rows, columns), (height, width) = window.slices, window.picture
    wide = stretched(grid, grid.shape[1], width)[..., columns]
    above, below, share = taps(height, grid.shape[1])
    above, below, share = above[rows], below[rows], share[rows]
    for band in bands(window.height, window.width):
        planes = wide.take(above[band], 1)
        planes += share[band, None] * (wide.take(below[band], 1) - planes)
        yield band, planes


def stretched(planes: Floats, height: int, width: int) -> Floats:
    """Bilinearly, as the kernels stretch a grid."""
    for axis, count in ((2, width), (1, height)):
        if planes.shape[axis] != count:
            low, high, share = taps(count, planes.shape[axis])
            start = planes.take(low, axis)
            planes = start + (share if axis == 2 else share[:, None]) * (
                planes.take(high, axis) - start
            )
    return planes


def taps(samples: int, cells: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """The cells on either side of each sample, and its share of the way to the second."""
    at = ((np.arange(samples) + 0.5) * (cells / samples) - 0.5).clip(0, cells - 1)
    return at.astype(np.intp), np.ceil(at).astype(np.intp), (at % 1).astype(np.float32)
