"""SCI: divides by an estimate of the illumination. It trains without references."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from uieplug.plugin import Batch, Recipe, Update, load_checkpoint
from uieplug_zoo.common import same_conv

STAGES = 3
TO_YCBCR = ((0.257, 0.504, 0.098), (-0.148, -0.291, 0.439), (0.439, -0.368, -0.071))


def _normed(inputs: int, outputs: int) -> list[nn.Module]:
    return [same_conv(inputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU()]


class SCI(nn.Module):
    replayable = True

    def __init__(self) -> None:
        super().__init__()
        self.in_conv = nn.Sequential(same_conv(3, 3), nn.ReLU())
        self.conv = nn.Sequential(*_normed(3, 3))
        self.out_conv = nn.Sequential(same_conv(3, 3), nn.Sigmoid())

    def forward(self, picture: Tensor, illumination_only: bool = False) -> Tensor:
        features = self.in_conv(picture)
        illumination = (picture + self.out_conv(features + self.conv(features))).clamp(1e-4, 1)
        return illumination if illumination_only else (picture / illumination).clamp(0, 1)


class Calibrator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Sequential(*_normed(3, 16))
        self.block = nn.Sequential(*_normed(16, 16), *_normed(16, 16))
        self.leave = nn.Sequential(same_conv(16, 3), nn.Sigmoid())

    def forward(self, result: Tensor) -> Tensor:
        features = self.enter(result)
        for _ in range(3):
            features = features + self.block(features)
        return result - self.leave(features)


def from_checkpoint(path: Path) -> nn.Module:
    """The authors' files also hold the calibrator, and `conv` a second time as `blocks.0`."""
    load_checkpoint(network := SCI(), path, strict=False)
    return network


class Training(Recipe):
    defaults: ClassVar[Mapping[str, Any]] = {"batch_size": 1, "rate": 3e-4, "clip_norm": 5.0}

    @property
    def needs_reference(self) -> bool:
        return False

    def make_extras(self) -> dict[str, nn.Module]:
        return {"calibrator": Calibrator()}

    def make_optimisers(self) -> list[Optimizer]:
        parameters = [*self.network.parameters(), *self.extras["calibrator"].parameters()]
        return [Adam(parameters, self.settings["rate"], weight_decay=3e-4)]

    def step(self, batch: Batch, update: Update) -> dict[str, Tensor]:
        x, loss = batch.raw, batch.raw.new_zeros(())
        for stage in range(1, STAGES + 1):
            illumination = self.network(x, illumination_only=True)
            loss = loss + 1.5 * F.mse_loss(illumination, x) + _roughness(illumination, x)
            if stage < STAGES:
                x = batch.raw + self.extras["calibrator"]((batch.raw / illumination).clamp(0, 1))
        update(loss, self.optimisers[0])
        return {"loss": loss}


def _roughness(illumination: Tensor, picture: Tensor) -> Tensor:
    """Over a 5×5 window. Each of the twelve offsets here also stands for its opposite."""
    colours = torch.einsum("ij,njhw->nihw", picture.new_tensor(TO_YCBCR), picture)
    both, (height, width) = torch.cat([illumination, colours], dim=1), picture.shape[2:]
    total = picture.new_zeros(())
    for down, across in (offset for offset in product(range(3), range(-2, 3)) if offset > (0, 0)):
        left, right = max(across, 0), max(-across, 0)
        step = (
            both[..., down:, left : width - right]
            - both[..., : height - down, right : width - left]
        )
        total = (
            total
            + 2 * ((-step[:, 3:].square().sum(1) / 200).exp() * step[:, :3].abs().sum(1)).mean()
        )
    return total
