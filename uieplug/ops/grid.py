"""A Correction's grid applied to a tensor, which may be on a GPU."""

import torch
from torch import Tensor

from uieplug.correction.operators.grid import apply_grid_twin, no_larger_than
from uieplug.correction.operators.knee import KNEE
from uieplug.ops.backend import CUDA_REALS, Kernel, sample_tensors
from uieplug.ops.library import expect
from uieplug.ops.native import launch

WHITE = {torch.uint8: 255, torch.uint16: 65535}
"""White in each integer type; in floats it is 1."""


def apply_correction(
    pixels: Tensor, grid: Tensor, strength: float = 1.0, knee: float = KNEE
) -> Tensor:
    """`uieplug.correction.operators.apply_grid`, whose twin it shares. It also takes halves."""
    if pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"pixels must be (H, W, 3), not {tuple(pixels.shape)}")
    expect("grid", grid, (12, *grid.shape[-2:]), pixels.new_empty(0, dtype=torch.float32))
    height, width, _ = pixels.shape
    if grid.shape[1] > height or grid.shape[2] > width:
        grid = torch.from_numpy(no_larger_than(grid.numpy(force=True), height, width)).to(grid)
    if not _APPLY.takes(pixels):
        samples = pixels.float() if pixels.is_floating_point() else pixels
        result = apply_grid_twin(samples.numpy(force=True), grid.numpy(force=True), strength, knee)
        return torch.from_numpy(result).to(pixels)
    out = pixels.new_empty(pixels.shape)
    cells = grid.contiguous(), *grid.shape[1:]
    launch("apply_correction", pixels.contiguous(), height, width, *cells, strength, knee, out)
    return out


def _sample(device: torch.device, dtype: torch.dtype) -> list[Tensor]:
    values, grid = sample_tensors(device, torch.float32, (19, 131, 3), (12, 3, 5))
    return [apply_correction(((values + 0.5) * WHITE.get(dtype, 1)).to(dtype), grid, 0.75)]


_APPLY = Kernel(
    "apply_correction", cpu=(*WHITE, torch.float32), cuda=(*WHITE, *CUDA_REALS), sample=_sample
)
