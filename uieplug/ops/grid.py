"""A Correction's grid of colour matrices, interpolated bilinearly and applied to pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import CUDA_REALS, Kernel, sample_tensors
from uieplug.ops.knee import KNEE, roll_off
from uieplug.ops.library import expect
from uieplug.ops.native import launch

WHITE = {torch.uint8: 255, torch.uint16: 65535}
"""White in each integer type; in floats it is 1."""

BAND_PIXELS = 1 << 16
"""How much of a large picture a twin works on at a time, to stay small and in the cache."""


def band_pixels(pixels: Tensor) -> int:
    """On a GPU, enough to be worth the launches; the twins need about 200 bytes for each."""
    return BAND_PIXELS * (1 if pixels.is_cpu else 12)


def apply_correction(
    pixels: Tensor, grid: Tensor, strength: float = 1.0, knee: float = KNEE
) -> Tensor:
    """Corrects (H, W, 3) pixels of uint8, uint16 or floats, and returns the same type.

    `grid` is float32 (12, h, w): a 3×4 matrix a cell, which gives the *change* in RGB from
    (R, G, B, 1). The result rolls off within `knee` of black and white, and is then blended with
    the input by `strength`.
    """
    if pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"pixels must be (H, W, 3), not {tuple(pixels.shape)}")
    expect("grid", grid, (12, *grid.shape[-2:]), pixels.new_empty(0, dtype=torch.float32))
    height, width, _ = pixels.shape
    grid = no_larger_than(grid, height, width)
    if not _APPLY.takes(pixels):
        return _apply_twin(pixels, grid, strength, knee)
    out = pixels.new_empty(pixels.shape)
    cells = grid.contiguous(), *grid.shape[1:]
    launch("apply_correction", pixels.contiguous(), height, width, *cells, strength, knee, out)
    return out


def no_larger_than(grid: Tensor, height: int, width: int) -> Tensor:
    """The kernels only ever enlarge a grid."""
    size = min(grid.shape[1], height), min(grid.shape[2], width)
    return grid if size == grid.shape[1:] else F.interpolate(grid[None], size, mode="area")[0]


def _apply_twin(pixels: Tensor, grid: Tensor, strength: float, knee: float) -> Tensor:
    height, width, _ = pixels.shape
    white, cells = WHITE.get(pixels.dtype, 1), grid.shape[1]
    wide = F.interpolate(grid.transpose(0, 1), width, mode="linear")  # (cells, 12, width)
    at = (torch.arange(height, device=grid.device) + 0.5) * (cells / height) - 0.5
    at = at.clamp(0, cells - 1)
    above, below, share = at.long(), at.ceil().long(), at.frac()[:, None, None]

    out = pixels.new_empty(pixels.shape)
    rows = max(1, band_pixels(pixels) // width)
    for band in (slice(top, top + rows) for top in range(0, height, rows)):
        matrices = wide[above[band]].lerp_(wide[below[band]], share[band]).unflatten(1, (3, 4))
        before = pixels[band].mT.to(torch.float32, memory_format=torch.contiguous_format)
        after = before.add(matrices[:, :, 3], alpha=white)
        for channel in range(3):
            after.addcmul_(matrices[:, :, channel], before[:, channel, None])
        after = before.lerp(roll_off(before, after, white, knee), strength)
        out[band] = (after if pixels.is_floating_point() else after.add_(0.5)).mT
    return out


def _sample(device: torch.device, dtype: torch.dtype) -> list[Tensor]:
    values, grid = sample_tensors(device, torch.float32, (19, 131, 3), (12, 3, 5))
    return [apply_correction(((values + 0.5) * WHITE.get(dtype, 1)).to(dtype), grid, 0.75)]


_APPLY = Kernel(
    "apply_correction", cpu=(*WHITE, torch.float32), cuda=(*WHITE, *CUDA_REALS), sample=_sample
)
