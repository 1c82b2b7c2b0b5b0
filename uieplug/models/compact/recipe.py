"""How both `compact` networks are trained."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from uieplug.losses import l1_ssim
from uieplug.models.compact import lessons, penalties
from uieplug.models.compact.frame import Seeing
from uieplug.models.compact.muon import Muon
from uieplug.models.compact.targets import LOOKS
from uieplug.ops.card.tf32 import tf32_products
from uieplug.plugin import Batch, Recipe, Update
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
        "trust": 0.7,  # with a look: the reference's share of a target, where there is one
        "evenness": 0.0,  # with a look: the weight of the penalty on patches of wrong colour
        "caution": 0.0,  # with a look: of further penalties on jumps and on drained water
        "share_nudged": 0.25,  # with a look: of a batch, which is shown again with another cast
        "share_overlaid": 0.22,  # of a batch, which is drawn on, if the network finds the Scene
        "scene_weight": 0.25,
    }

    def __init__(self, network: nn.Module, settings: Options) -> None:
        super().__init__(network, settings)
        looks = {"reference": None, **LOOKS}
        if settings["look"] not in looks:
            raise unknown("look", settings["look"], looks)
        self.look, self.sees = looks[settings["look"]], isinstance(network, Seeing)

    @property
    def needs_reference(self) -> bool:
        return self.look is None

    @property
    def needs_scene(self) -> bool:
        return self.sees or self.look is not None

    def make_optimisers(self) -> list[Optimizer]:
        name, rate = self.settings["optimiser"], self.settings["rate"]
        if name not in OPTIMISERS:
            raise unknown("optimiser", name, OPTIMISERS)
        return [OPTIMISERS[name](self.network.parameters(), rate, (0.9, 0.99))]

    def rate_factor(self, progress: float) -> float:
        return min(1, 0.05 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2

    def step(self, batch: Batch, update: Update) -> Mapping[str, Tensor]:
        lesson, count, settings = self._lesson(batch), len(batch.raw), self.settings
        nudged = math.ceil(count * settings["share_nudged"]) if self.look else 0
        pictures = torch.cat([lesson.raw, (lesson.raw + lesson.nudge)[:nudged].clamp(0, 1)])
        figures = {}
        if self.sees:
            results, maps = self.network(pictures, maps=True)
            figures["scene"] = penalties.scene_error(maps[:count], lesson, batch.source)
        else:
            results = self.network(pictures)
        # Where an overlay is found, the network runs again without it, so such pictures count less.
        weight = (1 - lesson.overlay) * (1 - 0.6 * lesson.overlay.amax((2, 3), keepdim=True))
        result = lesson.target + (results[:count] - lesson.target) * weight
        if self.look is None:
            loss = l1_ssim(result, lesson.target, stride=4)
        else:
            change = results[:nudged] - results[count:]
            caution = 5 * penalties.jumps(change, 1.1) + 0.2 * penalties.drained(result, lesson)
            loss = penalties.look_error(result, lesson) + penalties.jumps(change, 1.5)
            loss = loss + settings["evenness"] * penalties.mottling(result - lesson.target)
            loss = loss + settings["caution"] * caution
        update(loss + settings["scene_weight"] * figures.get("scene", 0), self.optimisers[0])
        return {"loss": loss, **figures}

    @torch.no_grad()
    def _lesson(self, batch: Batch) -> lessons.Lesson:
        with torch.autocast(batch.raw.device.type, enabled=False), tf32_products(False):
            if self.look is None:
                lesson = lessons.as_it_is(batch)
            else:
                lesson = lessons.with_look(batch, self.look, self.settings["trust"])
            return lessons.with_overlays(lesson, self.settings["share_overlaid"] * self.sees)
