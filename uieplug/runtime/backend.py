"""Whether a native kernel or its plain twin runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from uieplug.errors import BackendError, UsageError
from uieplug.runtime import native

BACKENDS = ("auto", "native", "plain")


class _Choice(threading.local):
    backend = "auto"


choice = _Choice()


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Chooses, for this thread, between kernels and twins.

    "auto" takes a kernel wherever one can run, "native" raises where it cannot, and "plain"
    always takes the twin. "torch" is another name for that.
    """
    name = "plain" if name == "torch" else name
    if name not in BACKENDS:
        raise UsageError(f"unknown backend {name!r}; choose from {', '.join(BACKENDS)}")
    previous, choice.backend = choice.backend, name
    try:
        yield
    finally:
        choice.backend = previous


def takes_kernels() -> bool:
    return choice.backend != "plain" and has_kernels("cpu")


def has_kernels(device: str) -> bool:
    return device in native.kernels or decline(
        f"no native kernels for {device}: {native.missing.get(device, 'none are written for it')}"
    )


def decline(reason: str) -> bool:
    if choice.backend == "native":
        raise BackendError(reason)
    return False
