"""FUnIE-GAN: a small U-Net, trained against a patch discriminator."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from uieplug.plugin import Batch, Update, load_checkpoint
from uieplug_zoo.common import PerceptualRecipe

MOMENTUM = 0.8


class Stage(nn.Module):
    """The authors' checkpoint has each stage's layers under `model`."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.model = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x)


def _halve(inputs: int, outputs: int, *, norm: bool, bias: bool = False) -> list[nn.Module]:
    norms = [nn.BatchNorm2d(outputs, momentum=MOMENTUM)] if norm else []
    return [nn.Conv2d(inputs, outputs, 4, 2, 1, bias=bias), *norms, nn.LeakyReLU(0.2)]


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.BatchNorm2d):
        nn.init.normal_(layer.weight, float(isinstance(layer, nn.BatchNorm2d)), 0.02)


class Generator(nn.Module):
    replayable = True

    def __init__(self) -> None:
        super().__init__()
        for number, pair in enumerate(pairwise((3, 32, 128, 256, 256, 256)), 1):
            self.add_module(f"down{number}", Stage(*_halve(*pair, norm=number in (2, 3, 4))))
        for number, (inputs, outputs) in enumerate(
            ((256, 256), (512, 256), (512, 128), (256, 32)), 1
        ):
            double = nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)
            self.add_module(
                f"up{number}", Stage(double, nn.BatchNorm2d(outputs, momentum=MOMENTUM), nn.ReLU())
            )
        self.final = nn.Sequential(
            nn.Upsample(scale_factor=2),
            nn.ZeroPad2d((1, 0, 1, 0)),
            nn.Conv2d(64, 3, 4, padding=1),
            nn.Tanh(),
        )
        self.apply(_initialise)

    def forward(self, picture: Tensor) -> Tensor:
        levels = [2 * picture - 1]
        for number in range(1, 6):
            levels.append(self.get_submodule(f"down{number}")(levels[-1]))
        x = levels.pop()
        for number in range(1, 5):
            x = torch.cat([self.get_submodule(f"up{number}")(x), levels.pop()], dim=1)
        return (self.final(x) + 1) / 2


class Discriminator(Stage):
    def __init__(self) -> None:
        widths = pairwise((6, 32, 64, 128, 256))
        layers = [
            layer for i, pair in enumerate(widths) for layer in _halve(*pair, norm=i > 0, bias=True)
        ]
        super().__init__(
            *layers, nn.ZeroPad2d((1, 0, 1, 0)), nn.Conv2d(256, 1, 4, padding=1, bias=False)
        )
        self.apply(_initialise)


def from_checkpoint(path: Path) -> nn.Module:
    load_checkpoint(network := Generator(), path)
    return network


class Training(PerceptualRecipe):
    defaults: ClassVar[Mapping[str, Any]] = {"steps": 90_000, "batch_size": 8, "rate": 3e-4}
    feature_options: ClassVar[Mapping[str, Any]] = {"depth": 14, "normalise": False}  # relu5_2

    def make_extras(self) -> dict[str, nn.Module]:
        return {"discriminator": Discriminator(), **super().make_extras()}

    def make_optimisers(self) -> list[Optimizer]:
        rivals = self.network, self.extras["discriminator"]
        return [Adam(rival.parameters(), self.settings["rate"], (0.5, 0.99)) for rival in rivals]

    def step(self, batch: Batch, update: Update) -> dict[str, Tensor]:
        result = self.network(batch.raw)
        raw, real, fake = (2 * picture - 1 for picture in (batch.raw, batch.reference, result))

        def misjudgement(picture: Tensor, verdict: float) -> Tensor:
            return (
                (self.extras["discriminator"](torch.cat([picture, raw], dim=1)) - verdict)
                .square()
                .mean()
            )

        judging = 5 * (misjudgement(real, 1) + misjudgement(fake.detach(), 0))
        update(judging, self.optimisers[1])
        forging = (
            misjudgement(fake, 1) + 7 * F.l1_loss(fake, real) + 3 * self.feature_loss(fake, real)
        )
        update(forging, self.optimisers[0])
        return {"generator": forging, "discriminator": judging}
