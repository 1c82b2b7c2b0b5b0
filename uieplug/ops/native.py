"""Calling the kernels on tensors."""

import torch
from torch import Tensor

from uieplug.runtime import native, threads
from uieplug.runtime.native import INSTRUCTION_SETS, kernels, missing, use_instruction_set

__all__ = ["INSTRUCTION_SETS", "kernels", "missing", "use_instruction_set"]

ELEMENT_TYPES = {getattr(torch, name): code for code, name in enumerate(native.ELEMENT_TYPES)}

threads.tell_libraries()
if torch.version.hip:
    missing["cuda"] = "this PyTorch is for AMD cards"
elif _cuda := native.find_module("cuda", "the CUDA toolkit (nvcc)"):
    kernels["cuda"] = _cuda


def device_type(x: Tensor) -> str:
    """Quicker than `x.device.type`. The tests' emulated card replaces this and `_stream`."""
    return "cpu" if x.is_cpu else "cuda" if x.is_cuda else x.device.type


def launch(name: str, x: Tensor, *arguments: object) -> None:
    """Calls a kernel of csrc/*/kernels.inc for the type and device of its first tensor."""
    element = ELEMENT_TYPES[x.dtype]
    if device_type(x) == "cpu":
        getattr(kernels["cpu"], name)((element, torch.get_num_threads(), 0, 0), x, *arguments)
    else:
        getattr(kernels["cuda"], name)((element, 1, *_stream(x)), x, *arguments)


def _stream(x: Tensor) -> tuple[int, int]:
    """x's card, and torch's current stream on it."""
    index = x.get_device()
    return index, torch._C._cuda_getCurrentRawStream(index)  # the public way costs 5 µs more


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def new_map(like: Tensor, n: int, c: int, h: int, w: int) -> Tensor:
    """An uninitialised channels-last map."""
    return like.new_empty_strided((n, c, h, w), (h * w * c, 1, w * c, c))


def new_packed(*depth: int, columns: int) -> Tensor:
    """Room for a packed matrix; see csrc/cpu/kernels/matmul.h."""
    return torch.empty(*depth, native.padded_columns(columns), dtype=torch.float32, device="cpu")


def pack_matrix(weight: Tensor) -> Tensor:
    """Packs the weights of a linear layer or of a convolution whose stride is its size."""
    outputs, inputs = weight.flatten(1).shape
    packed = new_packed(inputs, columns=outputs)
    launch("pack_matrix", weight.contiguous(), outputs, inputs, packed)
    return packed
