"""Shrinking full-size pixels to a preview."""

import torch
from torch import Tensor

from uieplug.ops.backend import is_cpu_pixels
from uieplug.ops.grid import BAND_PIXELS, WHITE
from uieplug.ops.native import launch


def shrink(pixels: Tensor, height: int, width: int) -> Tensor:
    """Exact area averages of (H, W, 3) pixels, as float32 (3, height, width) with white at 1."""
    if pixels.ndim != 3 or pixels.shape[2] != 3:
        raise ValueError(f"pixels must be (H, W, 3), not {tuple(pixels.shape)}")
    if not is_cpu_pixels(pixels):
        return _shrink_twin(pixels, height, width)
    out = pixels.new_empty((3, height, width), dtype=torch.float32)
    launch("shrink", pixels.contiguous(), *pixels.shape[:2], height, width, out)
    return out


def _shrink_twin(pixels: Tensor, height: int, width: int) -> Tensor:
    if pixels.shape[:2] != (height, width):
        columns = _shrink_rows(pixels.flatten(1), height).unflatten(1, (-1, 3)).permute(1, 2, 0)
        planes = _shrink_rows(columns.flatten(1), width).T.unflatten(0, (3, height))
    else:
        planes = pixels.permute(2, 0, 1).float()
    return (planes / WHITE.get(pixels.dtype, 1)).contiguous()


def _shrink_rows(rows: Tensor, count: int) -> Tensor:
    total, length = rows.shape
    out = rows.new_empty((count, length), dtype=torch.float32)
    batch = min(64, max(1, 16 * BAND_PIXELS * count // (total * length))) if rows.is_cpu else 64
    for first in range(0, count, batch):
        last = min(first + batch, count)
        top, bottom = first * total // count, -(-last * total // count)
        # Edges in units of 1 / count of an input row, where all of them are whole numbers.
        outputs = torch.arange(first, last, device=rows.device)[:, None] * total
        inputs = torch.arange(top, bottom, device=rows.device) * count
        overlap = torch.minimum(outputs + total, inputs + count) - torch.maximum(outputs, inputs)
        out[first:last] = (overlap.clamp(min=0) / total).float() @ rows[top:bottom].float()
    return out
