"""Arrays of samples, of any type that a photo or a frame can have."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uieplug.correction.operators.arrays import bands
from uieplug.correction.operators.curve import look_up_samples
from uieplug.errors import FileError, UsageError

MAX_PIXELS = 250_000_000
FLOAT_OVERSHOOT = 0.5  # resampling overshoots [0, 1] a little; more means another scale
# Float samples at or beyond these are no light, but fill: -1, -9999, 65535, ±3.4e38 and the like.
LOWEST_FLOAT, HIGHEST_FLOAT = -1, 999

Pixels = NDArray[Any]


def check_size(width: int, height: int) -> None:
    """Called with a header's figures, before any memory is spent on them."""
    if width <= 0 or height <= 0:
        raise FileError(f"it has no pixels: its size is {width}×{height}")
    if width * height > MAX_PIXELS:
        raise FileError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def white(dtype: Any) -> int:
    return 1 if np.dtype(dtype).kind == "f" else int(np.iinfo(dtype).max)


def as_sample(value: float | None, dtype: np.dtype[np.generic]) -> float | None:
    """None if no sample could equal it."""
    if value is None:
        return None
    if dtype.kind == "f":
        return value if abs(value) <= float(np.finfo(dtype.name).max) else None
    return value if value.is_integer() and 0 <= value <= white(dtype) else None


def convert(samples: Pixels, dtype: Any) -> Pixels:
    """To another sample type, keeping white as white."""
    if samples.dtype == dtype:
        return samples
    if samples.dtype.kind == "f" and white(dtype) > 1:
        samples = samples.clip(0, 1)  # before the largest can overflow
    scaled = samples.astype(np.float32) * (white(dtype) / white(samples.dtype))
    if white(dtype) > 1:
        scaled = np.nan_to_num(scaled, copy=False).clip(0, white(dtype)).round()
    return scaled.astype(dtype)


def to_full_scale(samples: Pixels, top: int) -> Pixels:
    """Whole numbers whose white is `top`, as bytes or, if they need more, as 16 bits."""
    dtype = np.uint8 if top <= white(np.uint8) else np.uint16
    if top == white(dtype):
        return samples.astype(dtype, copy=False)
    return _rescaled(samples, top, white(dtype), dtype)


def from_full_scale(samples: Pixels, top: int) -> Pixels:
    """The reverse."""
    dtype = np.uint8 if top <= white(np.uint8) else np.uint16
    if top == white(dtype):
        return convert(samples, dtype)
    samples = convert(samples, np.uint16) if samples.dtype.kind == "f" else samples
    return _rescaled(samples, white(samples.dtype), top, dtype)


def _rescaled(samples: Pixels, old_white: int, new_white: int, dtype: Any) -> Pixels:
    table = (np.arange(old_white + 1) * (new_white / old_white)).round().astype(dtype)
    return look_up_samples(table, samples)


def interleaved(planes: Iterable[Pixels]) -> Pixels:
    """(H, W) planes as (H, W, C). Plane by plane, since NumPy is slow along a short axis."""
    first, *others = planes
    out = np.empty((*first.shape, 1 + len(others)), first.dtype)
    for band in bands(*first.shape):
        for index, plane in enumerate((first, *others)):
            out[band, :, index] = plane[band]
    return out


def planes_of(samples: Pixels) -> list[Pixels]:
    return list(np.moveaxis(samples, 2, 0))


def bytes_of(samples: Pixels) -> memoryview:
    return np.ascontiguousarray(samples).reshape(-1).view(np.uint8).data


def nearest(samples: Pixels, size: tuple[int, int]) -> Pixels:
    """At this width and height, without mixing any values."""
    columns, rows = (
        ((np.arange(new) + 0.5) * old / new).astype(np.intp)
        for new, old in zip(size, samples.shape[1::-1], strict=True)
    )
    return samples[np.ix_(rows, columns)]


def resize(picture: Pixels, width: int, height: int) -> Pixels:
    """By area averaging."""
    import cv2  # slow to import, and an ordinary run has no use for it

    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def enlarged(pixels: Pixels, scale: int) -> Pixels:
    """Bicubically."""
    import cv2  # slow to import, and an ordinary run has no use for it

    is_float = pixels.dtype.kind == "f"
    samples = pixels.astype(np.float32) if is_float else pixels
    large = cv2.resize(samples, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    if is_float:  # it overshoots at edges
        large = large.clip(min(samples.min(), 0), max(samples.max(), 1))
    return large.astype(pixels.dtype, copy=False)


def checked_image(image: ArrayLike) -> Pixels:
    array = np.asarray(image)
    if array.ndim != 3 or array.shape[2] != 3 or array.size == 0:
        raise UsageError(
            f"the image must be an RGB (H, W, 3) array, not one of shape {array.shape}"
        )
    if array.dtype.kind == "f":
        low, high = array.min(), array.max()
        if not -FLOAT_OVERSHOOT <= low <= high <= 1 + FLOAT_OVERSHOOT:
            raise UsageError(f"a float image must lie in [0, 1], not run from {low} to {high}")
    elif array.dtype not in (np.uint8, np.uint16):
        raise UsageError(f"the image must be uint8, uint16 or float, not {array.dtype}")
    return array


def turned(pixels: Pixels, orientation: int) -> Pixels:
    """A view of the stored pixels as EXIF's orientation says to show them."""
    rows, columns = (-1 if orientation in flips else 1 for flips in ((3, 4, 6, 7), (2, 3, 7, 8)))
    flipped = pixels[::rows, ::columns]
    return flipped.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else flipped
