"""A three-dimensional colour table, applied to pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import is_cpu_pixels
from uieplug.ops.grid import WHITE, band_pixels
from uieplug.ops.knee import KNEE, roll_off
from uieplug.ops.library import expect
from uieplug.ops.native import launch


def apply_table(pixels: Tensor, table: Tensor, strength: float = 1.0, knee: float = KNEE) -> Tensor:
    """Like `apply_correction`, with the change looked up in a float32 (S, S, S, 3) table."""
    side = len(table)
    if pixels.shape[-1] != 3 or side < 2:
        raise ValueError("pixels must have three channels, and the table two points a side or more")
    expect("table", table, (side, side, side, 3), pixels.new_empty(0, dtype=torch.float32))
    out = pixels.new_empty(pixels.shape)
    if is_cpu_pixels(pixels):
        padded = F.pad(table, (0, 1)).contiguous()
        launch(
            "apply_table",
            pixels.contiguous(),
            pixels.numel() // 3,
            padded,
            side,
            strength,
            knee,
            out,
        )
        return out

    white, band = WHITE.get(pixels.dtype, 1), band_pixels(pixels)
    volume = table.permute(3, 2, 1, 0)[None]  # grid_sample takes its coordinates last axis first
    for source, target in zip(
        pixels.reshape(-1, 3).split(band), out.view(-1, 3).split(band), strict=True
    ):
        before = source.float()
        at = (before * (2 / white) - 1).view(1, 1, 1, -1, 3)
        change = F.grid_sample(volume, at, padding_mode="border", align_corners=True).view(3, -1).T
        after = roll_off(before, before.add(change, alpha=white), white, knee)
        target.copy_(before.lerp(after, strength) + (0.5 if white > 1 else 0))
    return out
