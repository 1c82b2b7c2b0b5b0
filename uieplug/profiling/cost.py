"""What a method costs wherever it runs: its parameters, and its MACs for one picture."""

import logging

from torch import nn

from uieplug.correction.operators.arrays import Floats
from uieplug.models.conventions import Adapted
from uieplug.models.onnx import OnnxNetwork
from uieplug.pipeline import Enhancer
from uieplug.pipeline.networks.loading import load_module
from uieplug.pipeline.networks.needs import ModuleNetwork
from uieplug.profiling.arithmetic import counting_macs

log = logging.getLogger(__name__)


def with_modules(enhancer: Enhancer) -> ModuleNetwork:
    """A plan has no modules to count, so for one the same weights are loaded into torch."""
    network = enhancer.network
    return network if isinstance(network, ModuleNetwork) else load_module(enhancer.method, "cpu")


def torch_module(network: ModuleNetwork) -> nn.Module | None:
    """Without our own wrapping. None for a function, or for what runs outside torch."""
    inner = network.module.network if isinstance(network.module, Adapted) else network.module
    return inner if isinstance(inner, nn.Module) else None


def cost(network: ModuleNetwork, seen: Floats) -> tuple[int | None, int | None]:
    """The parameters, and the MACs for the planes that it sees. None is for unknown."""
    method = network.method
    if isinstance(network.module, OnnxNetwork):
        try:
            from uieplug.profiling.onnx_counts import count

            return count(network.module, *map(method.padded, seen.shape[1:]))
        except Exception as error:  # its errors share no base, and the network runs all the same
            log.warning("cannot count %s: %s", method.weights, str(error).partition("\n")[0])
            return None, None
    macs, module = 0, torch_module(network)
    if method.spec.arrays == "torch":
        with counting_macs() as counted:
            network(seen)
            macs = counted()
    if module is None:
        return None if method.weights else 0, macs or None
    return sum(parameter.numel() for parameter in module.parameters()), macs
