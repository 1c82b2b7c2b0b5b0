"""The parameters, MACs and time of a network that runs through torch."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from torch import nn

from uieplug.correction.operators.arrays import Floats
from uieplug.models.conventions import Adapted
from uieplug.models.onnx import OnnxNetwork
from uieplug.ops.card.graphs import without_replay
from uieplug.pipeline.networks.needs import ModuleNetwork
from uieplug.profiling.arithmetic import counting_macs
from uieplug.profiling.meters import MOST_OF_IT, Part, clock

log = logging.getLogger(__name__)

Spent = dict[nn.Module, float]


def cost(network: ModuleNetwork, seen: Floats) -> tuple[int | None, int | None]:
    method = network.method
    if isinstance(network.module, OnnxNetwork):
        try:
            from uieplug.profiling.onnx_counts import count

            return count(network.module, *map(method.padded, seen.shape[1:]))
        except Exception as error:  # its errors share no base, and the network runs all the same
            log.warning("cannot count %s: %s", method.weights, str(error).partition("\n")[0])
            return None, None
    with counting_macs() as counted:
        network(seen)
        macs = counted()
    if (module := _torch_module(network)) is None:
        return None if method.weights else 0, macs or None
    return _parameters(module), macs


def parts(network: ModuleNetwork, seen: Floats) -> list[Part]:
    if (module := _torch_module(network)) is None:
        return []
    run = partial(network, seen)
    times = spent_in(module, run, partial(clock, network.device))
    with counting_macs() as count:
        macs = spent_in(module, run, count)
    return [
        Part(name, _parameters(part), int(total(part, macs)), total(part, times))
        for name, part in main_parts(module)
    ]


def _torch_module(network: ModuleNetwork) -> nn.Module | None:
    """Without our own wrapping. None for a function."""
    inner = network.module.network if isinstance(network.module, Adapted) else network.module
    return inner if isinstance(inner, nn.Module) else None


def _parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def spent_in(network: nn.Module, run: Callable[[], object], meter: Callable[[], float]) -> Spent:
    """How far `meter` advances inside each module during `run`."""
    spent: Spent = defaultdict(float)

    def enter(module: nn.Module, _: object) -> None:
        spent[module] -= meter()

    def leave(module: nn.Module, *_: object) -> None:
        spent[module] += meter()

    with ExitStack() as hooks, without_replay():
        for module in network.modules():
            hooks.enter_context(module.register_forward_pre_hook(enter))
            hooks.enter_context(module.register_forward_hook(leave))
        run()
    return dict(spent)


def total(module: nn.Module, spent: Spent) -> float:
    """A list of modules is never called itself, so it stands for its members."""
    return (
        spent[module]
        if module in spent
        else sum(total(child, spent) for child in module.children())
    )


def main_parts(network: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """The network's children, and in place of one that is nearly the whole of it, that one's."""

    def size(module: nn.Module) -> int:
        return sum(1 for _ in module.modules())

    for name, child in network.named_children():
        if size(child) > max(1, MOST_OF_IT * size(network)):
            yield from ((f"{name}.{inner}", part) for inner, part in main_parts(child))
        else:
            yield name, child
