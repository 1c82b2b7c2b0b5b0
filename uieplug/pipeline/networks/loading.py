"""Loading a method's network: as a plan on the CPU's kernels, on NumPy arrays, or into torch."""

import re
from typing import Any

import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.errors import FileError, PluginError
from uieplug.extras import require
from uieplug.pipeline.devices import choose_device
from uieplug.pipeline.method import Method
from uieplug.pipeline.networks.needs import ModuleNetwork, Network, wrong_shape
from uieplug.runtime import native
from uieplug.runtime.backend import choice
from uieplug.runtime.plan import PlanError
from uieplug.runtime.runner import Runner


def load_network(method: Method, device: str, *, untrained_ok: bool = False) -> Network:
    """For the current backend."""
    if re.fullmatch(r"auto|cpu(:\d+)?", device):
        if runner := method.runner():
            return PlannedNetwork(method, runner)
    elif method.spec.arrays == "numpy":
        choose_device(device)  # a device that is not there is an error, whatever the method
    return load_module(method, device, untrained_ok=untrained_ok)


def load_module(method: Method, device: str, *, untrained_ok: bool = False) -> ModuleNetwork:
    """What the method's factory makes, even if it has a plan."""
    if method.spec.arrays == "numpy":
        return NumpyNetwork(method, untrained_ok=untrained_ok)
    require(_why_torch(method, device), "torch")
    from uieplug.pipeline.networks.torch_network import TorchNetwork

    return TorchNetwork(method, device, untrained_ok=untrained_ok)


def _why_torch(method: Method, device: str) -> str:
    if device.startswith("cuda"):
        return "a GPU"
    if choice.backend == "plain":
        return f"{method.label} on the plain backend"
    if "cpu" in native.missing:
        return f"there are no native kernels ({native.missing['cpu']}), so {method.label}"
    return method.label


class PlannedNetwork(Network):
    backend = "native"

    def __init__(self, method: Method, runner: Runner) -> None:
        self.method, self.runner = method, runner
        self.finds_scene = runner.plan.maps is not None
        # A user's damaged file is refused now, and not once for each picture.
        if method.weights and all(
            method.weights != p.weights for p in method.spec.presets.values()
        ):
            self(np.zeros((3, 1, 1), np.float32))

    def warm_up(self) -> None:
        self.runner.pack_weights(self.method.padded(1))

    def run(self, batch: Floats) -> Floats:
        (picture,) = batch
        return self.run_with_maps(picture)[0][None]

    def run_with_maps(self, picture: Floats) -> tuple[Floats, Any]:
        try:
            return self.runner.with_maps(picture)
        except PlanError as error:
            cause = str(error).partition("\n")[0][:200]
            if self.method.weights:
                raise FileError(f"{self.method.weights} has a damaged plan: {cause}") from error
            raise PluginError(f"its plan cannot run: {cause}") from error


class NumpyNetwork(ModuleNetwork):
    backend = "numpy"

    def run(self, batch: Floats) -> Floats:
        return np.stack([self._enhance(np.dstack(tuple(planes))) for planes in batch])

    def _enhance(self, picture: Floats) -> Floats:
        (height, width, _), scale = picture.shape, self.method.scale
        result = self.module(picture)
        if not (isinstance(result, np.ndarray) and result.dtype.kind == "f"):
            kind = result.dtype if isinstance(result, np.ndarray) else type(result).__name__
            raise PluginError(f"it returned {kind}, not a float array")
        if result.shape != (height * scale, width * scale, 3):
            raise wrong_shape(result.shape, picture.shape, scale)
        return np.ascontiguousarray(np.moveaxis(result, 2, 0), np.float32)
