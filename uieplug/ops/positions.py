"""Where each place of a map is, for attention."""

import math

import torch
from torch import Tensor

from uieplug.ops.card.graphs import constant


def position_encoding(like: Tensor) -> Tensor:
    """Sines and cosines of the position as a share of the map, so that any size looks alike."""
    _, channels, height, width = like.shape
    if torch.compiler.is_compiling() or type(like) is not Tensor:
        return _encoding(channels, height, width, like.device)
    return constant(_encoding, channels, height, width, like.device, like=like)


def _encoding(channels: int, height: int, width: int, device: torch.device) -> Tensor:
    count = channels // 4
    frequencies = math.pi * 16 ** (torch.arange(count, device=device) / count)

    def waves(length: int) -> Tensor:
        angles = (torch.arange(length, device=device)[:, None] + 0.5) / length * frequencies
        return torch.cat([angles.sin(), angles.cos()], dim=1)

    rows, columns = (
        waves(height)[:, None].expand(-1, width, -1),
        waves(width).expand(height, -1, -1),
    )
    return torch.cat([rows, columns], dim=2)[None].permute(0, 3, 1, 2)
