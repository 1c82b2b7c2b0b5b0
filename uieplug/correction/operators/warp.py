"""Bicubic resampling along slanted lines, which straightens a picture."""

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import WHITE, Floats, Pixels, bands
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels

ONE = 1 << 32
"""A pixel. Places are whole numbers, so that any part is sampled exactly as it is in the whole."""
REACH = 2  # pixels from a place that have a say in its value

Places = NDArray[np.int64]
"""2×3: from a result's (column, row, 1) to the x and y that it shows. Pixels' centres are whole."""


def warp(samples: Pixels, places: Places, out: Pixels, peak: float | None = None) -> None:
    """Fills `out`. Both are (H, W, 1 or 3) of uint8, uint16 or float32, and rows may lie apart.

    Beyond its edges the picture repeats them. Whole numbers end at `peak`, and floats within the
    range of their 4×4 neighbours. One NaN among those gives NaN.
    """
    for each in (samples, out):
        is_dense = each.ndim == 3 and each.size and each[0].flags.c_contiguous
        is_alike = each.dtype == samples.dtype and each.shape[2:] == samples.shape[2:]
        if not (is_dense and is_alike and each.flags.aligned and each.shape[2] in (1, 3)):
            raise ValueError(f"{each.dtype} {each.shape} is not grey or RGB in dense rows")
    if samples.dtype not in WHITE or not out.flags.writeable:
        raise ValueError(f"{samples.dtype} cannot be warped, or the result is read-only")
    places, peak = np.array(places, np.int64, order="C").reshape(2, 3), peak or WHITE[out.dtype]
    if not takes_kernels():
        rows, columns = np.ogrid[: out.shape[0], : out.shape[1]]
        for band in bands(*out.shape[:2]):
            out[band] = warped_at(samples, places, rows[band], columns, peak)
        return
    source, target = (
        ((1, each.shape[2], *each.shape[:2]), each.strides[0] // each.itemsize)
        for each in (samples, out)
    )
    native.call("warp", samples, *source, places, peak, *target, out)


def nearest_to(samples: Pixels, places: Places, rows: Pixels, columns: Pixels) -> Pixels:
    """For these pixels of the result, the nearest samples, of any type."""
    both = zip(_places_of(places, rows, columns), samples.shape, strict=False)
    return np.asarray(samples[*(((at + ONE // 2) // ONE).clip(0, side - 1) for at, side in both)])


def warped_at(
    samples: Pixels, places: Places, rows: Pixels, columns: Pixels, peak: float
) -> Pixels:
    """The twin, for (h, 1) rows and (1, w) columns of the result."""
    y, x = _places_of(places, rows, columns)
    (ys, down), (xs, across) = _taps(y, samples.shape[0]), _taps(x, samples.shape[1])
    with np.errstate(invalid="ignore", over="ignore"):  # a hole may be filled with any number
        near = samples[ys[:, None], xs].astype(np.float32)
        total = (down[:, None, ..., None] * across[..., None] * near).sum((0, 1))
    if samples.dtype.kind == "f":
        return np.asarray(total.clip(near.min((0, 1)), near.max((0, 1))), samples.dtype)
    return np.asarray(total.clip(0, peak) + 0.5, samples.dtype)


def _places_of(places: Places, rows: Pixels, columns: Pixels) -> tuple[Pixels, Pixels]:
    """The y and x that these pixels of the result show."""
    x, y = (across * columns + down * rows + first for across, down, first in places)
    return y, x


def _taps(places: Pixels, side: int) -> tuple[Pixels, Floats]:
    """The four pixels around each place on one axis, and Catmull-Rom's weights for them."""
    offsets = np.arange(1 - REACH, 1 + REACH)[:, None, None]
    far = abs(offsets - places % ONE / ONE).astype(np.float32)
    weights = np.where(far < 1, 1 + far**2 * (1.5 * far - 2.5), (1 - far) * (2 - far) ** 2 / 2)
    return (places // ONE + offsets).clip(0, side - 1), weights
