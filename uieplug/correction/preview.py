"""The small picture that an enhancer sees."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators import shrink, shrink_plane
from uieplug.correction.operators.arrays import Floats, Pixels, as_rgb, copy_pixels
from uieplug.values import frozen

Mask = NDArray[np.bool_]


def preview_size(
    height: int, width: int, working_size: int | None, multiple: int
) -> tuple[int, int]:
    """The picture's own size up to the working size's area; above, about that area in its shape."""
    if working_size is None or height * width <= working_size**2:
        return height, width

    def snap(length: float, limit: int) -> int:  # to a size that needs no padding
        return min(limit, multiple * max(1, round(length / multiple)))

    short, long = sorted((height, width))
    new_short = snap(working_size * math.sqrt(short / long), short)
    new_long = snap(working_size**2 / new_short, long)
    return (new_short, new_long) if height <= width else (new_long, new_short)


@frozen(eq=False)
class Preview:
    planes: Floats
    """float32 (3, h, w), with white at 1."""
    weight: Floats | None = None
    """How much of each pixel is picture, where some are transparent or hold no data."""
    orientation: int = 1
    """EXIF's: how the planes must be turned to be upright."""

    @classmethod
    def of(cls, pixels: Pixels, size: tuple[int, int], visible: Mask | None = None) -> Self:
        """From (H, W, 3) pixels and an (H, W) mask."""
        if pixels.dtype.kind == "f":
            pixels = pixels.astype(np.float32, copy=False)
        if visible is None:
            return cls(shrink(pixels, *size))
        samples = pixels[..., :1] if pixels.strides[2] == 0 else pixels  # a view of grey
        shown = np.zeros(samples.shape, samples.dtype)
        copy_pixels(shown, samples, where=visible)
        sums, weight = shrink(as_rgb(shown), *size), shrink_plane(visible.view(np.uint8), *size)
        return cls(_fill_holes(sums / weight.clip(min=1e-9), weight > 0), weight)


def _fill_holes(planes: Floats, known: Mask) -> Floats:
    """Repeats the known pixels in the holes, so that the enhancer measures the same colours."""
    source = planes[:, known]
    holes = known.size - source.shape[1]
    if source.shape[1] and holes:
        planes[:, ~known] = source[:, np.arange(holes) * source.shape[1] // holes]
    return planes
