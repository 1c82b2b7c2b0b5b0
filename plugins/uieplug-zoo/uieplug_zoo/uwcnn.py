"""UWCNN: three blocks of three layers, each block seeing all that came before."""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.losses import ssim
from uieplug.plugin import Recipe
from uieplug_zoo.common import bounded, same_conv


class UWCNN(nn.Module):
    replayable = True

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            same_conv(n, 16) for seen in (3, 51, 99) for n in (seen, 16, 16)
        )
        self.last = same_conv(147, 3)

    def forward(self, picture: Tensor) -> Tensor:
        seen = signed = 2 * picture - 1
        for first in (0, 3, 6):
            features = [seen]
            for index in range(first, first + 3):
                features.append(self.layers[index](features[-1]).relu())
            seen = torch.cat(features if first else [*features[1:], signed], dim=1)
        return bounded((signed + self.last(seen) + 1) / 2, self)


class Training(Recipe):
    defaults: ClassVar[Mapping[str, Any]] = {"steps": 20_000, "batch_size": 16}

    def loss(self, result: Tensor, reference: Tensor) -> Tensor:
        return F.mse_loss(2 * result, 2 * reference) + 1 - ssim(result, reference)  # on [-1, 1]
