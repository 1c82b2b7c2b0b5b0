"""A recipe at work: its steps, in the chosen precision, and its state."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from uieplug.errors import PluginError, UieplugError, UsageError
from uieplug.ops import native
from uieplug.ops.card.tf32 import tf32_products
from uieplug.pipeline.devices import is_out_of_memory
from uieplug.plugin import Batch, Recipe
from uieplug.plugin.failures import explained
from uieplug.training import card
from uieplug.training.average import WeightAverage
from uieplug.training.distributed import ProcessGroup

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


class DivergedError(UieplugError):
    """Training has produced a number that is not finite."""

    def __init__(self, message: str, step: int | None = None) -> None:
        super().__init__(message)
        self.step = step


class Learner:
    def __init__(self, recipe: Recipe, group: ProcessGroup, precision: str, ema: float) -> None:
        self.recipe, self.group, self.precision = recipe, group, PRECISIONS[precision]
        self.network = recipe.network
        self.modules = nn.ModuleDict(
            {"network": self.network, "extras": nn.ModuleDict(recipe.extras)}
        )
        self.modules.to(group.device)
        self._on_card = native.device_type(next(self.network.parameters())) == "cuda"
        if self._on_card:
            card.lay_out_channels_last(self.modules)
            for optimiser in recipe.optimisers:
                card.fuse(optimiser)
        self._unchecked: list[tuple[int, Tensor]] = []  # losses, each with its step
        recipe.network = group.share(recipe.network)
        recipe.extras = {name: group.share(module) for name, module in recipe.extras.items()}
        self.scaler = torch.GradScaler(group.device.type, enabled=precision == "float16")
        self._base_rates = [group["lr"] for group in self._groups()]
        self.average = WeightAverage(self.network, ema) if ema else None

    @property
    def rate(self) -> float:
        return float(self._groups()[0]["lr"])

    def averaged(self) -> AbstractContextManager[None]:
        """Meanwhile the network has the weights that are validated and saved."""
        return self.average.in_place() if self.average else nullcontext()

    def learn(self, batch: Batch, step: int) -> dict[str, Tensor]:
        factor = self.recipe.rate_factor(step / self.recipe.settings["steps"])
        for group, rate in zip(self._groups(), self._base_rates, strict=True):
            group["lr"] = rate * factor
        reduced = self.precision is not torch.float32
        with (
            card.fastest_products() if self._on_card else nullcontext(),
            torch.autocast(self.group.device.type, self.precision if reduced else None, reduced),
        ):
            figures = self._step(batch, step)
        self.scaler.update()
        if self.average:
            self.average.update(step)
        return {name: torch.as_tensor(value).detach() for name, value in figures.items()}

    def check_losses(self) -> None:
        """Raises if any since the last check was not finite. On a card this waits for them."""
        unchecked, self._unchecked = self._unchecked, []
        for step, loss in unchecked:
            if not math.isfinite(loss):
                raise DivergedError("the loss is not finite", step)

    def state_dict(self) -> dict[str, Any]:
        self.check_losses()
        modules = self.modules.state_dict()
        if not all(tensor.isfinite().all() for tensor in modules.values()):
            raise DivergedError("the weights are no longer finite")
        return {
            "modules": modules,
            "optimisers": [optimiser.state_dict() for optimiser in self.recipe.optimisers],
            "scaler": self.scaler.state_dict(),
            "average": self.average and self.average.tensors,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.modules.load_state_dict(state["modules"])
        for optimiser, saved in zip(self.recipe.optimisers, state["optimisers"], strict=True):
            _restore(optimiser, saved)
        self.scaler.load_state_dict(state["scaler"])
        for name, tensor in self.average.tensors.items() if self.average else ():
            tensor.copy_(state["average"][name])

    def _step(self, batch: Batch, step: int) -> Mapping[str, Tensor]:
        try:
            return self.recipe.step(batch, partial(self._update, step))
        except Exception as error:
            if isinstance(error, UieplugError) or is_out_of_memory(error):
                raise
            if "more than 1 value per channel" in str(error):  # a norm at the narrowest level
                raise UsageError("this network needs a larger --batch-size or size") from error
            raise PluginError(f"a step failed: {explained(error)}") from error

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.recipe.optimisers for group in optimiser.param_groups]

    def _update(self, step: int, loss: Tensor, optimiser: Optimizer) -> None:
        with torch.autocast(self.group.device.type, enabled=False):
            optimiser.zero_grad()
            self.scaler.scale(loss).backward()
            # The mean, so that all processes stop together.
            self._unchecked.append((step, self.group.mean(loss)))
            if not self._on_card:
                self.check_losses()
            if limit := self.recipe.settings["clip_norm"]:
                self.scaler.unscale_(optimiser)
                own = [
                    parameter for group in optimiser.param_groups for parameter in group["params"]
                ]
                nn.utils.clip_grad_norm_(own, limit)
            with tf32_products(False):  # Muon's iteration would blow up
                self.scaler.step(optimiser)
        torch.clear_autocast_cache()  # it holds half-precision copies of the old weights


def _restore(optimiser: Optimizer, saved: dict[str, Any]) -> None:
    """The run may have moved between a card and the CPU, where fusing and layouts differ."""
    for ours, theirs in zip(optimiser.param_groups, saved["param_groups"], strict=True):
        theirs.update({"fused": ours["fused"]} if "fused" in ours else {})
    optimiser.load_state_dict(saved)
    for parameter, state in optimiser.state.items():
        for name, value in state.items():
            if isinstance(value, Tensor) and value.ndim == 4 and value.shape == parameter.shape:
                state[name] = torch.empty_like(parameter, dtype=value.dtype).copy_(value)
