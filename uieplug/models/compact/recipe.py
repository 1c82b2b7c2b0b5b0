"""How both `compact` networks are trained."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from uieplug.losses import added_purple, added_red, l1_ssim, rms
from uieplug.models.compact import dives
from uieplug.models.compact.looks import LOOKS
from uieplug.models.compact.muon import Muon
from uieplug.plugin import Batch, Recipe, Source, Update
from uieplug.plugin.options import Options, unknown

WARM_UP = 0.03
OPTIMISERS: dict[str, Callable[..., Optimizer]] = {
    "adamw": partial(AdamW, fused=True),
    "muon": Muon,
}


class CompactRecipe(Recipe):
    """Learns the references as they are or, given a `look`, targets that are made from them."""

    defaults: ClassVar[Options] = {
        "steps": 3000,
        "rate": 2e-3,
        "optimiser": "adamw",
        "clip_norm": 1.0,
        "size": 128,
        "min_crop": 0.4,
        "flip": True,
        "look": "reference",
        # The rest apply only to the other looks.
        "trust": 0.7,  # the reference's share of a target
        "fidelity": 0.0,  # the share of the reference as it is, without the look
        "boldness": 1.0,  # of the vivid look
        "purple": 2.0,  # the weight of the penalty on purple that the target lacks
        "red": 0.0,  # and on such red, in real photos
        "share_processed": 0.0,  # of simulated samples that get a camera's contrast and colour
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
        name, rate = self.settings["optimiser"], self.settings["rate"]
        if name not in OPTIMISERS:
            raise unknown("optimiser", name, OPTIMISERS)
        return [OPTIMISERS[name](self.network.parameters(), rate, (0.9, 0.99))]

    def rate_factor(self, progress: float) -> float:
        return min(1, 0.05 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2

    def step(self, batch: Batch, update: Update) -> Mapping[str, Tensor]:
        if self.look and self.settings["share_processed"]:
            batch = self._process_some(batch)
        real = (batch.source == Source.PAIRED) | (batch.source == Source.UNPAIRED)
        raw, target = self._restyle(batch, real)
        result = self.network(raw)
        loss = l1_ssim(result, target, stride=4)
        if self.look:
            # L1 alone shrugs at a large error in a small area, which is what a blotch is.
            loss = loss + rms(result, target)
            loss = loss + self.settings["purple"] * added_purple(result, target)
            only_real = real.view(-1, 1, 1, 1)
            loss = loss + self.settings["red"] * added_red(result * only_real, target * only_real)
        update(loss, self.optimisers[0])
        return {"loss": loss}

    def _process_some(self, batch: Batch) -> Batch:
        """No reference fits what a camera has processed, so those samples become unpaired ones.

        Without them, a network undoes the water model wherever a scene resembles the clean
        photos, and paints a wreck maroon.
        """
        raw, reference, source = batch
        chosen = torch.rand(len(raw), device=raw.device) < self.settings["share_processed"]
        chosen &= source == Source.SIMULATED
        raw = torch.where(chosen.view(-1, 1, 1, 1), dives.processed(raw), raw)
        return Batch(raw, reference, source.masked_fill(chosen, Source.UNPAIRED))

    @torch.no_grad()
    def _restyle(self, batch: Batch, real: Tensor) -> tuple[Tensor, Tensor]:
        if self.look is None:
            return batch.raw, batch.reference
        paired = batch.source == Source.PAIRED
        raw, target = batch.raw.clone(), batch.reference.clone()
        if real.any():
            with torch.autocast(raw.device.type, enabled=False):
                scenes = dives.other_waters(raw[real])
                # A reference speaks only for the photo that it was made from.
                same = (scenes == raw[real]).flatten(1).all(1)
                vouched = (paired[real] & same).view(-1, 1, 1, 1)
                trust = vouched * self.settings["trust"]
                styled = self.look(scenes, target[real], trust, self.settings["boldness"])
                styled = styled.lerp(target[real], vouched * self.settings["fidelity"])
                raw[real] = dives.other_cameras(scenes, styled, self.settings["share_again"])
                target[real] = styled
        return raw, target
