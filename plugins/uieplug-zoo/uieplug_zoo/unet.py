"""The U-Net of UTR's tables. The paper gives no details, so this is the usual one."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.plugin import Recipe
from uieplug_zoo.common import same_conv

WIDTHS = (64, 128, 256, 512, 1024)


def _block(inputs: int, outputs: int) -> nn.Module:
    units = (
        (same_conv(n, outputs, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())
        for n in (inputs, outputs)
    )
    return nn.Sequential(*(layer for unit in units for layer in unit))


class UNet(nn.Module):
    replayable = True

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(*pair) for pair in pairwise((3, *WIDTHS)))
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(*pair, 2, 2) for pair in pairwise(WIDTHS[::-1])
        )
        self.up = nn.ModuleList(_block(*pair) for pair in pairwise(WIDTHS[::-1]))
        self.head = nn.Conv2d(WIDTHS[0], 3, 1)

    def forward(self, picture: Tensor) -> Tensor:
        levels: list[Tensor] = []
        for block in self.down:
            levels.append(block(F.max_pool2d(levels[-1], 2) if levels else picture))
        x = levels.pop()
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            x = block(torch.cat([levels.pop(), enlarge(x)], dim=1))
        return self.head(x).sigmoid()


class Training(Recipe):
    defaults: ClassVar[Mapping[str, Any]] = {"steps": 50_000}
