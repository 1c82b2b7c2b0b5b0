"""Shrinking full-size pixels to a preview."""

import numpy as np

from uieplug.correction.operators.arrays import WHITE, Floats, Pixels, dense_pixels
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels


def shrink(pixels: Pixels, height: int, width: int) -> Floats:
    """Exact area averages of (H, W, 3) pixels, as float32 (3, height, width) with white at 1."""
    pixels = dense_pixels(pixels)
    if min(height, width) < 1:
        raise ValueError(f"a preview cannot be {width}×{height}")
    if not takes_kernels():
        return _shrink_twin(pixels, height, width)
    out = np.empty((3, height, width), np.float32)
    native.call("shrink", pixels, *pixels.shape[:2], height, width, out)
    return out


def _shrink_twin(pixels: Pixels, height: int, width: int) -> Floats:
    small = _shrink_rows(_shrink_rows(pixels, height).swapaxes(0, 1), width)
    return np.divide(small.transpose(2, 1, 0), WHITE[pixels.dtype], dtype=np.float32, order="C")


def _shrink_rows(rows: Pixels, count: int) -> Pixels:
    total = len(rows)
    if total == count:
        return rows
    out = np.empty((count, *rows.shape[1:]), np.float32)
    for index in range(count):
        # Edges in units of 1 / count of an input row, where all of them are whole numbers.
        start, end = index * total, (index + 1) * total
        top, bottom = start // count, -(-end // count)
        overlaps = np.diff((np.arange(top, bottom + 1) * count).clip(start, end))
        out[index] = np.einsum("r,r...", (overlaps / total).astype(np.float32), rows[top:bottom])
    return out
