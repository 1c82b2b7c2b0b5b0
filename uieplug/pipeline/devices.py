"""Where a method runs, and what happens when it does not fit there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch

from uieplug.errors import BackendError, TooLargeError, UsageError

_OUT_OF_MEMORY = ("allocate memory", "out of memory", "bad_alloc", "Insufficient memory")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"(cpu|cuda)(:\d+)?", name):
        raise UsageError(f"unknown device {name!r}; choose from auto, cpu, cuda")
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise BackendError("PyTorch sees no CUDA device; `uieplug doctor` says more")
    return torch.device(name)


def use_threads(count: int | None) -> None:
    """For the whole process. None leaves torch's choice, which is all cores."""
    if count is not None:
        if count < 1:
            raise UsageError(f"threads must be at least 1, not {count}")
        torch.set_num_threads(count)
        cv2.setNumThreads(count)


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
