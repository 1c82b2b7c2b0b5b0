"""Keeping folded and packed weights between calls, for networks whose weights are final."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from uieplug.ops import native
from uieplug.runtime import folding

T = TypeVar("T")


class Freezable(nn.Module):
    """A module that derives other tensors from its weights.

    Torch cannot tell of every change to a weight (`.data` hides them), so nothing is kept until
    the network's owner promises, with `freeze`, that there will be none.
    """

    _kept: dict[object, Any] | None = None

    @property
    def is_frozen(self) -> bool:
        return self._kept is not None

    def derived(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        if self._kept is None or torch.compiler.is_compiling():
            return compute(*arguments)
        # Packing depends on the vector width.
        key = compute.__name__, arguments, native.kernels.get("cpu")
        if key not in self._kept:
            self._kept[key] = compute(*arguments)
        return self._kept[key]

    def __getstate__(self) -> dict[str, Any]:
        """A copy packs its weights anew, since it may be on another machine."""
        return super().__getstate__() | {"_kept": None if self._kept is None else {}}


def freeze(network: nn.Module) -> None:
    """Readies a network for inference alone. Its weights and device must not change afterwards."""
    network.eval().requires_grad_(False)
    for module in network.modules():
        if isinstance(module, Freezable):
            module._kept = {}


def thaw(network: nn.Module) -> None:
    """Undoes `freeze`, but for the mode."""
    for parameter in network.parameters():
        parameter.requires_grad_(parameter.is_floating_point())
    for module in network.modules():
        if isinstance(module, Freezable):
            module._kept = None


def fold_batch_norm(weight: Tensor, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    statistics = norm.running_mean, norm.running_var
    return folding.fold_batch_norm(weight, norm.weight, norm.bias, *statistics, norm.eps)
