"""The compiled modules: finding them, and calling into them."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

# torch comes first, so that the kernels share its OpenMP runtime and thread pool.
import torch
from torch import Tensor

from uieplug import forks  # noqa: F401

ELEMENT_TYPES = {
    dtype: code
    for code, dtype in enumerate(
        (torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.uint8, torch.uint16)
    )
}

kernels: dict[str, ModuleType] = {}
"""The kernels in use on each type of device."""

missing: dict[str, str] = {}
"""For each type of device without kernels, the reason and the way out."""


def _import(device: str, tool: str) -> ModuleType | None:
    try:
        return importlib.import_module(f"uieplug.ops._{device}")
    except ModuleNotFoundError:
        missing[device] = f"they were not built; install {tool}, then install uieplug again"
    except ImportError as error:
        missing[device] = f"they failed to load ({error}); install uieplug again"
    return None


_cpu = _import("cpu", "a C++17 compiler")
INSTRUCTION_SETS: dict[str, ModuleType] = _cpu.instruction_sets if _cpu else {}
THREADED: bool = _cpu.threaded if _cpu else False
if INSTRUCTION_SETS:
    kernels["cpu"] = next(iter(INSTRUCTION_SETS.values()))
if torch.version.hip:
    missing["cuda"] = "this PyTorch is for AMD cards"
elif _cuda := _import("cuda", "the CUDA toolkit (nvcc)"):
    kernels["cuda"] = _cuda


@contextmanager
def use_instruction_set(name: str) -> Iterator[None]:
    """Runs the CPU kernels of one of INSTRUCTION_SETS, in the whole process."""
    previous, kernels["cpu"] = kernels["cpu"], INSTRUCTION_SETS[name]
    try:
        yield
    finally:
        kernels["cpu"] = previous


def launch(name: str, x: Tensor, *arguments: object) -> None:
    """Calls a kernel of csrc/*/kernels.inc for the type and device of its first tensor."""
    element = ELEMENT_TYPES[x.dtype]
    if x.is_cpu:
        getattr(kernels["cpu"], name)((element, torch.get_num_threads(), 0, 0), x, *arguments)
    else:
        index = x.get_device()
        stream = torch._C._cuda_getCurrentRawStream(index)  # the public way costs 5 µs more
        getattr(kernels["cuda"], name)((element, 1, index, stream), x, *arguments)


def channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def new_map(like: Tensor, n: int, c: int, h: int, w: int) -> Tensor:
    """An uninitialised channels-last map."""
    return like.new_empty_strided((n, c, h, w), (h * w * c, 1, w * c, c))


def new_packed(*depth: int, columns: int) -> Tensor:
    """Room for a packed matrix; see csrc/cpu/kernels/matmul.h."""
    return torch.empty(*depth, -(-columns // 16) * 16, dtype=torch.float32, device="cpu")


def pack_matrix(weight: Tensor) -> Tensor:
    """Packs the weights of a linear layer or of a convolution whose stride is its size."""
    outputs, inputs = weight.flatten(1).shape
    packed = new_packed(inputs, columns=outputs)
    launch("pack_matrix", weight.contiguous(), outputs, inputs, packed)
    return packed
