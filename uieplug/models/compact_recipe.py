"""How both `compact` networks are trained."""

import math
from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from uieplug.losses import added_purple, l1_ssim
from uieplug.models.looks import LOOKS
from uieplug.plugin import Batch, Recipe, Source, Update
from uieplug.plugin.options import Options, unknown

WARM_UP = 0.03


class CompactRecipe(Recipe):
    """Learns the references as they are or, given a `look`, targets that are made from them."""

    defaults: ClassVar[Options] = {
        "steps": 3000,
        "rate": 2e-3,
        "clip_norm": 1.0,
        "size": 128,
        "min_crop": 0.4,
        "flip": True,
        "look": "reference",
        # The rest apply only to the other looks.
        "trust": 0.7,  # the reference's share of a target
        "boldness": 1.0,  # of the vivid look
        "purple": 2.0,  # the weight of the penalty on purple that the target lacks
        "share_again": 0.1,  # of samples that show a finished picture, to be left alone
    }

    def __init__(self, network: nn.Module, settings: Options) -> None:
        super().__init__(network, settings)
        looks = {"reference": None, **LOOKS}
        if settings["look"] not in looks:
            raise unknown("look", settings["look"], looks)
        self.look = looks[settings["look"]]

    @property
    def needs_reference(self) -> bool:
        return self.look is None

    def make_optimisers(self) -> list[Optimizer]:
        return [AdamW(self.network.parameters(), self.settings["rate"], (0.9, 0.99), fused=True)]

    def rate_factor(self, progress: float) -> float:
        return min(1, 0.05 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2

    def step(self, batch: Batch, update: Update) -> Mapping[str, Tensor]:
        raw, target = self._restyle(batch)
        result = self.network(raw)
        loss = l1_ssim(result, target, stride=4)
        if self.look:
            loss = loss + self.settings["purple"] * added_purple(result, target)
        update(loss, self.optimisers[0])
        return {"loss": loss}

    @torch.no_grad()
    def _restyle(self, batch: Batch) -> tuple[Tensor, Tensor]:
        raw, reference = batch.raw, batch.reference
        if self.look is None:
            return raw, reference
        source = batch.source.view(-1, 1, 1, 1)
        paired = source == Source.PAIRED
        real = paired | (source == Source.UNPAIRED)

        def draw(low: float, high: float) -> Tensor:
            return raw.new_empty(source.shape).uniform_(low, high)

        # The few real photos stand in for deeper and murkier dives as well.
        gains = torch.cat([draw(0.2, 1), draw(0.75, 1.2), draw(0.4, 1.3)], dim=1)
        floors = torch.cat([draw(0, 0.2), draw(0, 0.02), draw(0, 0.1)], dim=1)
        deepened = real & (draw(0, 1) < 0.3)
        raw = torch.where(deepened, (raw * gains - floors).clamp(0, 1), raw)
        styled = self.look(
            raw, reference, paired * self.settings["trust"], self.settings["boldness"]
        )
        target = torch.where(real, styled, reference)
        veil = raw.mean((2, 3), keepdim=True).lerp(draw(0.3, 0.7), draw(0, 0.7))
        raw = torch.where(
            real & ~deepened & (draw(0, 1) < 0.3), raw.lerp(veil, draw(0.1, 0.6)), raw
        )

        again = real & (draw(0, 1) < self.settings["share_again"])
        return torch.where(again, target, raw), target
