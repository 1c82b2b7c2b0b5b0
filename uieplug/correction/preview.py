"""The small picture that an enhancer sees."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from uieplug import ops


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


@dataclass(frozen=True)
class Preview:
    planes: Tensor
    """float32 (3, h, w), with white at 1."""
    weight: Tensor | None = None
    """How much of each pixel is picture, where some are transparent or hold no data."""

    @classmethod
    def of(cls, pixels: Tensor, size: tuple[int, int], visible: Tensor | None = None) -> Self:
        """From (H, W, 3) pixels and an (H, W) mask."""
        if visible is None:
            return cls(ops.shrink(pixels, *size))
        mask = visible[..., None].expand(-1, -1, 3)
        bits = pixels.view(torch.int16) if pixels.dtype is torch.uint16 else pixels  # has `where`
        sums = ops.shrink(bits.where(mask, 0).view(pixels.dtype), *size)
        weight = ops.shrink(mask.byte(), *size)[0] * 255
        return cls(_fill_holes(sums / weight.clamp(min=1e-9), weight > 0), weight)


def _fill_holes(planes: Tensor, known: Tensor) -> Tensor:
    """Repeats the known pixels in the holes, so that the enhancer measures the same colours."""
    source = planes[:, known]
    holes = known.numel() - source.shape[1]
    if source.shape[1] and holes:
        planes[:, ~known] = source[
            :, torch.arange(holes, device=known.device) * source.shape[1] // holes
        ]
    return planes
