"""Loading a method's network: as a plan on the CPU's kernels if that can be, or else into torch."""

import re
from typing import Protocol

import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.errors import FileError, PluginError
from uieplug.pipeline.method import Method
from uieplug.runtime.plan import PlanError
from uieplug.runtime.runner import Runner


class Network(Protocol):
    method: Method
    """With all that the network needs."""
    device: str
    backend: str
    """"native" or "torch"."""

    def __call__(self, picture: Floats) -> Floats:
        """From float32 (3, h, w) of any size, which it leaves as it is, to the same."""


def load_network(method: Method, device: str, *, untrained_ok: bool = False) -> Network:
    """For the current backend."""
    if re.fullmatch(r"auto|cpu(:\d+)?", device) and (runner := method.runner()):
        return PlannedNetwork(method, runner)
    from uieplug.pipeline.torch_network import TorchNetwork

    return TorchNetwork(method, device, untrained_ok=untrained_ok)


class PlannedNetwork:
    device, backend = "cpu", "native"

    def __init__(self, method: Method, runner: Runner) -> None:
        self.method, self._runner = method, runner
        # A user's damaged file is refused now, and not once for each picture.
        if method.weights and all(
            method.weights != p.weights for p in method.spec.presets.values()
        ):
            self(np.zeros((3, 1, 1), np.float32))

    def __call__(self, picture: Floats) -> Floats:
        (_, height, width), multiple = picture.shape, self.method.size_multiple
        below, right = -height % multiple, -width % multiple
        if below or right:
            picture = np.pad(picture, ((0, 0), (0, below), (0, right)), "edge")
        try:
            return self._runner(picture)[:, :height, :width]
        except PlanError as error:
            cause = str(error).partition("\n")[0][:200]
            if self.method.weights:
                raise FileError(f"{self.method.weights} has a damaged plan: {cause}") from error
            raise PluginError(f"{self.method.label}: its plan cannot run: {cause}") from error
