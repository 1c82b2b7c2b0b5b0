"""Whether a native kernel or its PyTorch twin runs."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from uieplug.runtime.backend import choice, decline, has_kernels, use_backend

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


def is_observed(*tensors: Tensor) -> bool:
    """Whether autograd, autocast or a dispatch mode must see the call."""
    return (
        (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors))
        or is_in_torch_dispatch_mode()
        or torch._C._is_any_autocast_enabled()
    )


def is_cpu_float(x: Tensor) -> bool:
    """Whether a kernel that exists for float32 on the CPU alone can take `x`."""
    return _wants_kernels() and x.is_cpu and x.dtype is torch.float32 and has_kernels("cpu")


def is_cpu_inference(x: Tensor, *others: Tensor, has_weights: bool = False) -> bool:
    """The same, for a float32 kernel that has no backward pass."""
    trains = has_weights and torch.is_grad_enabled()
    return not trains and is_cpu_float(x) and not is_observed(x, *others)


@dataclass
class Kernel:
    """An operator that has both CPU and CUDA kernels."""

    name: str
    cpu: Collection[torch.dtype]
    cuda: Collection[torch.dtype]
    sample: Callable[[torch.device, torch.dtype], list[Tensor]]
    """Runs the operator on a small fixed input, on the current backend."""
    _verdicts: dict[tuple[torch.device, torch.dtype], bool] = field(default_factory=dict)

    def takes(self, x: Tensor) -> bool:
        if not _wants_kernels() or x.numel() == 0:
            return False
        device = "cpu" if x.is_cpu else "cuda" if x.is_cuda else x.device.type
        if not has_kernels(device):
            return False
        if x.dtype not in (self.cpu if x.is_cpu else self.cuda):
            return decline(f"{self.name} has no {device} kernel for {x.dtype}")
        return x.is_cpu or choice.backend == "native" or self._is_trusted(x.device, x.dtype)

    def _is_trusted(self, device: torch.device, dtype: torch.dtype) -> bool:
        if (device, dtype) not in self._verdicts:
            if torch.cuda.is_current_stream_capturing() or is_in_torch_dispatch_mode():
                return False  # the check has to read its results
            self._verdicts[device, dtype] = self.agrees_with_twin(device, dtype)
        return self._verdicts[device, dtype]

    def agrees_with_twin(self, device: torch.device, dtype: torch.dtype) -> bool:
        """Warns if not. Cards and drivers vary far more than we can test."""
        tolerance = {torch.float16: 0.01, torch.bfloat16: 0.05, torch.uint8: 0.01}.get(dtype, 1e-3)
        with torch.inference_mode(False), torch.autocast(device.type, enabled=False):
            with use_backend("torch"):
                exact = torch.float32 if dtype.is_floating_point else dtype
                expected = self.sample(torch.device("cpu"), exact)
            try:
                with use_backend("native"):
                    actual = [result.cpu() for result in self.sample(device, dtype)]
            except RuntimeError as error:
                problem = str(error)
            else:
                pairs = [(a.float(), e.float()) for a, e in zip(actual, expected, strict=True)]
                if all((a - e).abs().max() <= tolerance * e.abs().max() for a, e in pairs):
                    return True
                problem = "its result differs from PyTorch's"
        warnings.warn(f"not using the {self.name} kernel on {device}: {problem}", stacklevel=2)
        return False


def sample_tensors(
    device: torch.device, dtype: torch.dtype, *shapes: tuple[int, ...]
) -> list[Tensor]:
    """Fixed values in [-0.5, 0.5] that every float type holds exactly."""
    generator = torch.Generator().manual_seed(0)
    draws = [torch.randint(-8, 9, shape, generator=generator, device="cpu") for shape in shapes]
    return [(draw / 16).to(device, dtype) for draw in draws]


def with_gradients(operator: Callable[..., Tensor], inputs: list[Tensor]) -> list[Tensor]:
    """The operator's result, followed by the gradient of each input."""
    with torch.enable_grad():
        result = operator(*(tensor.requires_grad_() for tensor in inputs))
        return [result.detach(), *torch.autograd.grad(result, inputs, result.detach())]
