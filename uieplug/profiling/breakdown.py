"""Where in a network the time or the arithmetic goes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from torch import nn

Spent = dict[nn.Module, float]


def spent_in(network: nn.Module, run: Callable[[], object], meter: Callable[[], float]) -> Spent:
    """How far `meter` advances inside each module during `run`."""
    spent: Spent = defaultdict(float)

    def enter(module: nn.Module, _: object) -> None:
        spent[module] -= meter()

    def leave(module: nn.Module, *_: object) -> None:
        spent[module] += meter()

    with ExitStack() as hooks:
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
        if size(child) > max(1, 0.7 * size(network)):
            yield from ((f"{name}.{inner}", part) for inner, part in main_parts(child))
        else:
            yield name, child
