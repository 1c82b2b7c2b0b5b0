"""Shallow-UWnet: three blocks, each of which is handed the picture again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.plugin import load_checkpoint
from uieplug_zoo.common import PerceptualRecipe, bounded, same_conv


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.conv1 = same_conv(64, 64, bias=False), same_conv(64, 61, bias=False)

    def forward(self, x: Tensor, picture: Tensor) -> Tensor:
        for _ in range(2):  # with the same weights
            x = F.dropout2d(self.conv(x), 0.2, self.training).relu()
        return torch.cat([self.conv1(x).relu(), picture], dim=1)


class ShallowUWnet(nn.Module):
    replayable = True

    def __init__(self) -> None:
        super().__init__()
        self.input, self.output = same_conv(3, 64, bias=False), same_conv(64, 3, bias=False)
        self.blocks = nn.ModuleList(Block() for _ in range(3))

    def forward(self, picture: Tensor) -> Tensor:
        x = self.input(picture).relu()
        for block in self.blocks:
            x = block(x, picture)
        return bounded(self.output(x), self)


def from_checkpoint(path: Path) -> nn.Module:
    load_checkpoint(network := ShallowUWnet(), path)
    return network


class Training(PerceptualRecipe):
    defaults: ClassVar[Mapping[str, Any]] = {
        "steps": 100_000,
        "batch_size": 1,
        "features": "vgg19_bn",
    }
    feature_options: ClassVar[Mapping[str, Any]] = {
        "activated": False,
        "normalise": False,
        "distance": F.l1_loss,
    }

    def loss(self, result: Tensor, reference: Tensor) -> Tensor:
        return F.mse_loss(result, reference) + self.feature_loss(result, reference)
