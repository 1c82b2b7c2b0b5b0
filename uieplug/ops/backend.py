"""Whether a native kernel or its PyTorch twin runs."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from uieplug.ops import native
from uieplug.ops.card import driver
from uieplug.ops.card.tuning import TWIN, Way, fastest, needs_gradients
from uieplug.runtime.backend import choice, decline, has_kernels

CUDA_REALS = (torch.float32, torch.float16, torch.bfloat16)


def backend_in_use(device: torch.device) -> str:
    """Resolves the current choice to "native" or "torch"."""
    return "native" if _wants_kernels() and has_kernels(device.type) else "torch"


def _wants_kernels() -> bool:
    return not (choice.backend == "plain" or is_transformed())


def is_transformed() -> bool:
    """Whether a compiler, an exporter, `torch.func` or forward-mode autograd is at work.

    They get the twins, which they can see into.
    """
    return (
        torch.compiler.is_compiling()
        or torch._C._is_tracing()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
    )


def is_recorded(*tensors: Tensor) -> bool:
    """Whether autograd or a dispatch mode must see the call."""
    return (
        torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    ) or is_in_torch_dispatch_mode()


def is_observed(*tensors: Tensor) -> bool:
    """The same, or whether autocast must."""
    return is_recorded(*tensors) or torch._C._is_any_autocast_enabled()


def is_cpu_float(x: Tensor) -> bool:
    """Whether a kernel that exists for float32 on the CPU alone can take `x`."""
    return (
        _wants_kernels()
        and native.device_type(x) == "cpu"
        and x.dtype is torch.float32
        and has_kernels("cpu")
    )


def is_cpu_inference(x: Tensor, *others: Tensor, has_weights: bool = False) -> bool:
    """The same, for a float32 kernel that has no backward pass."""
    trains = has_weights and torch.is_grad_enabled()
    return not trains and is_cpu_float(x) and not is_observed(x, *others)


def is_card_real(x: Tensor) -> bool:
    """Whether a kernel that exists for a card alone can take `x`."""
    return (
        _wants_kernels()
        and native.device_type(x) == "cuda"
        and x.dtype in CUDA_REALS
        and x.numel() > 0
        and has_kernels("cuda")
    )


def product_type(x: Tensor) -> torch.dtype:
    """The type in which a convolution would take `x`, which autocast may lower."""
    where = x.device.type
    return torch.get_autocast_dtype(where) if torch.is_autocast_enabled(where) else x.dtype


@dataclass(eq=False)
class Kernel:
    """An operator's twin, and our own ways to compute it. The CPU has only the first of those."""

    name: str
    twin: Way
    ways: dict[str, Way]
    cpu: Collection[torch.dtype] = ()
    cuda: Collection[torch.dtype] = CUDA_REALS
    chosen: dict[Hashable, str] = field(default_factory=dict)
    """The way that has won for each kind of call on a card."""

    def takes(self, x: Tensor) -> bool:
        if not _wants_kernels() or x.numel() == 0:
            return False
        device = native.device_type(x)
        if not has_kernels(device):
            return False
        if x.dtype not in (self.cpu if device == "cpu" else self.cuda):
            return decline(f"{self.name} has no {device} kernel for {x.dtype}")
        return True

    def run(self, x: Tensor, *others: Any, variant: Hashable = None) -> Tensor:
        """For an `x` that it takes. `variant` is whatever else could change the choice."""
        if native.device_type(x) == "cpu":
            return next(iter(self.ways.values()))(x, *others)
        # Sizes within a factor of two count as one, or a folder of many would race at each picture.
        kind = x.device, x.dtype, x.shape[1:-2], x.numel().bit_length(), x.stride(1) == 1
        key = *kind, needs_gradients((x, *others)), choice.backend, variant
        way = self.chosen.get(key) or self._choose(key, (x, *others))
        return self.ways.get(way, self.twin)(x, *others)

    def _choose(self, key: Hashable, arguments: tuple[Any, ...]) -> str:
        ways = self.ways if choice.backend == "native" else self.ways | {TWIN: self.twin}
        if is_in_torch_dispatch_mode() or driver.is_capturing():  # a race has to read its results
            return TWIN if TWIN in ways else next(iter(ways))
        return self.chosen.setdefault(key, fastest(self.name, ways, arguments))
