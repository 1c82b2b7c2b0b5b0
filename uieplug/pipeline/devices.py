"""Where a method runs, and what happens when it does not fit there."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from uieplug.errors import BackendError, TooLargeError, UsageError
from uieplug.extras import require
from uieplug.values import frozen

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

_OUT_OF_MEMORY = (
    "allocate memory",
    "out of memory",
    "bad_alloc",
    "Insufficient memory",
    "not enough memory",
)


@frozen()
class Machine:
    """How an Edit is carried out, which changes its result by no more than rounding."""

    device: str = "auto"
    backend: str = "auto"
    threads: int | None = None
    """For the whole process."""


def choose_device(name: str) -> "torch.device":
    """For torch. It takes a card only once something has run on it."""
    require("a GPU" if name.startswith("cuda") else "this", "torch")
    import torch

    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        if fault := card_fault("cuda"):
            log.warning("using the CPU, since the GPU does not work: %s", fault)
        return torch.device("cpu" if fault else "cuda")
    if not re.fullmatch(r"(cpu|cuda)(:\d+)?", name):
        raise UsageError(f"unknown device {name!r}; choose from auto, cpu, cuda")
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise BackendError("PyTorch sees no CUDA device; `uieplug doctor` says more")
    if name.startswith("cuda") and (fault := card_fault(name)):
        raise BackendError(f"{name} does not work: {fault}; --device cpu does without it")
    return torch.device(name)


def card_fault(name: str) -> str | None:
    """Why a trial fails. PyTorch also sees cards that are full, or too old for its kernels."""
    import torch

    try:
        ones = torch.ones(1, 2, 4, 4, device=name)
        total = torch.conv2d(ones @ ones, ones).item()
    except Exception as error:
        return str(error).strip().partition("\n")[0]
    return None if total == 128 else f"a trial sum came to {total}, not 128"


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(text in str(error) for text in _OUT_OF_MEMORY)


@contextmanager
def explaining_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error) and not isinstance(error, TooLargeError):
            raise TooLargeError(f"out of memory; {advice}") from error
        raise
