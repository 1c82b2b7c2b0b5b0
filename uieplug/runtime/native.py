"""The compiled modules: finding them, and calling the CPU's kernels on NumPy arrays."""

import importlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uieplug.runtime import threads

ELEMENT_TYPES = ("float32", "float64", "float16", "bfloat16", "uint8", "uint16")
ACTIVATIONS = ("none", "relu", "silu", "tanh", "sigmoid")
FILTER_PLANES = 36  # the most matrices that a packed 3×3 filter has; see winograd.h

kernels: dict[str, ModuleType] = {}
"""The kernels in use on each type of device. `uieplug.ops` adds CUDA's."""

missing: dict[str, str] = {}
"""For each type of device without kernels, the reason and the way out."""


def find_module(device: str, tool: str) -> ModuleType | None:
    try:
        return importlib.import_module(f"uieplug.runtime._{device}")
    except ModuleNotFoundError:
        missing[device] = f"they were not built; install {tool}, then install uieplug again"
        if (report := Path(__file__).with_name(f"_{device}.log")).exists():
            missing[device] = f"they were not built, for the reason in {report}"
            logging.getLogger(__name__).warning("no %s kernels: %s", device, missing[device])
    except ImportError as error:
        missing[device] = f"they failed to load ({error}); install uieplug again"
    return None


cpu = find_module("cpu", "a C++17 compiler")
INSTRUCTION_SETS: dict[str, ModuleType] = cpu.instruction_sets if cpu else {}
if INSTRUCTION_SETS:
    kernels["cpu"] = next(iter(INSTRUCTION_SETS.values()))


@contextmanager
def use_instruction_set(name: str) -> Iterator[None]:
    """Runs the CPU kernels of one of INSTRUCTION_SETS, in the whole process."""
    previous, kernels["cpu"] = kernels["cpu"], INSTRUCTION_SETS[name]
    try:
        yield
    finally:
        kernels["cpu"] = previous


def call(name: str, x: NDArray[Any], *arguments: object) -> None:
    """Calls a kernel of csrc/cpu/kernels.inc for the type of its first array.

    Kernels see bare pointers: the caller checks every array's type, shape and strides.
    """
    getattr(kernels["cpu"], name)((_element(x.dtype), threads.count(), 0, 0), x, *arguments)


@cache  # NumPy works out a type's name anew each time
def _element(dtype: np.dtype[Any]) -> int:
    return ELEMENT_TYPES.index(dtype.name)


def padded_columns(columns: int) -> int:
    """Of a packed matrix; see csrc/cpu/kernels/matmul.h."""
    return -(-columns // 16) * 16
