import pytest
import torch

from uieplug.pipeline.method import Method

VARIANTS = {
    "mcfr": ("mcfr", "compact", {"width": 8}),
    "utr": ("utr", "compact", {"width": 12, "iterations": 4}),
    "mcfr-paper": ("mcfr", "paper", {"width": 4}),
    "utr-paper": ("utr", "paper", {"width": 4, "layers": 1}),
}


def stirred(variant):
    """A small network in which no tensor is left at zero or one."""
    name, preset, options = VARIANTS[variant]
    network = Method.choose(name, preset, None, options, shipped=False).build(untrained_ok=True)
    for tensor in network.state_dict().values():
        if tensor.is_floating_point():
            tensor += 0.05 * torch.randn_like(tensor)
    return network.eval()


def arrays_of(network):
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


@pytest.fixture(autouse=True)
def _needs_kernels(cpu_kernels):
    pass
