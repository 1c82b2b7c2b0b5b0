"""A Correction's grid applied to a tensor, which may be on a GPU."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.correction.operators.knee import KNEE
from uieplug.ops.backend import CUDA_REALS, Kernel, is_observed
from uieplug.ops.library import expect
from uieplug.ops.native import launch

WHITE = {torch.uint8: 255, torch.uint16: 65535}
"""White in each integer type; in floats it is 1."""


def apply_correction(
    pixels: Tensor, grid: Tensor, strength: float = 1.0, knee: float = KNEE
) -> Tensor:
    """`uieplug.correction.operators.apply_grid` for a tensor. It also takes halves."""
    if pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"pixels must be (H, W, 3), not {tuple(pixels.shape)}")
    exact = torch.float64 if pixels.dtype is torch.float64 else torch.float32
    expect("grid", grid, (12, *grid.shape[-2:]), pixels.new_empty(0, dtype=exact))
    height, width, _ = pixels.shape
    if grid.shape[1] > height or grid.shape[2] > width:  # the kernels only ever enlarge it
        grid = F.adaptive_avg_pool2d(grid, (min(grid.shape[1], height), min(grid.shape[2], width)))
    if is_observed(pixels, grid) or not APPLY.takes(pixels):
        return _twin(pixels, grid, strength, knee)
    return APPLY.run(pixels, grid, strength, knee)


def _fused(pixels: Tensor, grid: Tensor, strength: float, knee: float) -> Tensor:
    height, width, _ = pixels.shape
    out = pixels.new_empty(pixels.shape)
    cells = grid.contiguous(), *grid.shape[1:]
    launch("apply_correction", pixels.contiguous(), height, width, *cells, strength, knee, out)
    return out


def _twin(pixels: Tensor, grid: Tensor, strength: float, knee: float) -> Tensor:
    white = WHITE.get(pixels.dtype, 1)
    before = pixels.permute(2, 0, 1).to(grid.dtype)
    *gains, offsets = (
        F.interpolate(grid[None, column::4], before.shape[1:], mode="bilinear")[0]
        for column in range(4)
    )
    after = before + white * offsets
    for gain, plane in zip(gains, before, strict=True):
        after = torch.addcmul(after, gain, plane)

    # As `correction.operators.knee.roll_off`.
    start = after.clamp(before.clamp(max=knee * white), before.clamp(min=white - knee * white))
    excess = after - start
    end = torch.where(excess > 0, before.clamp(min=white), before.clamp(max=0))
    room, is_inside = end - start, excess == 0
    bent = end - room * room / torch.where(is_inside, 1, room + excess)
    result = before + strength * (torch.where(is_inside, after, bent) - before)
    return (result + 0.5 if white > 1 else result).permute(1, 2, 0).to(pixels.dtype)


APPLY = Kernel(
    "apply_correction",
    _twin,
    {"fused": _fused},
    cpu=(*WHITE, torch.float32),
    cuda=(*WHITE, *CUDA_REALS),
)
