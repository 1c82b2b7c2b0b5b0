"""A method that runs through torch: a plugin, a file without a plan, or anything on a GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.correction.operators.arrays import Floats
from uieplug.errors import PluginError
from uieplug.models.compact.frame import Seeing
from uieplug.ops.card.graphs import Replayer
from uieplug.pipeline.devices import choose_device
from uieplug.pipeline.method import Method, Module
from uieplug.pipeline.networks.needs import ModuleNetwork


class TorchNetwork(ModuleNetwork):
    def __init__(self, method: Method, device: str, *, untrained_ok: bool = False) -> None:
        super().__init__(method, untrained_ok=untrained_ok)
        self._device = choose_device(device)
        self.device, self.backend = self._device.type, ops.backend_in_use(self._device)
        if isinstance(self.module, nn.Module):
            ops.freeze(self.module.to(self._device))
        self.finds_scene = isinstance(self.module, Seeing)
        self._replayer = Replayer()

    def run_with_maps(self, picture: Floats) -> tuple[Floats, Floats]:
        results, maps = self.run_batch_with_maps(picture[None])
        return results[0], maps[0]

    def run_batch_with_maps(self, batch: Floats) -> tuple[Floats, Floats]:
        assert isinstance(self.module, Seeing)
        with_maps = self._replayed(self.module.with_maps)
        with torch.no_grad():
            results, maps = with_maps(torch.tensor(batch, device=self._device))
        return results.numpy(force=True), maps.numpy(force=True)

    def run(self, batch: Floats) -> Floats:
        return run_module(self._replayed(self.module), self._device, batch)

    def _replayed(self, function: Callable[[Tensor], Any]) -> Callable[[Tensor], Any]:
        """Only if the module says so: a graph would silently freeze any state that Python keeps."""
        is_replayable = getattr(self.module, "replayable", False)
        return partial(self._replayer, function) if is_replayable else function


def run_module(module: Module, device: torch.device, batch: Floats) -> Floats:
    with torch.no_grad():
        result = module(torch.from_numpy(batch.copy()).to(device))  # a plugin may work in place
    if not (isinstance(result, Tensor) and result.is_floating_point()):
        kind = result.dtype if isinstance(result, Tensor) else type(result).__name__
        raise PluginError(f"it returned {kind}, not a float tensor")
    return result.float().numpy(force=True)
