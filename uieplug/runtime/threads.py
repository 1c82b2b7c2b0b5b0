"""How many threads the kernels, OpenCV and torch use. Once imported, torch keeps the count."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from uieplug.errors import UsageError

_chosen: int | None = None


def count() -> int:
    if ask_torch := getattr(sys.modules.get("torch"), "get_num_threads", None):
        return ask_torch()
    if _chosen:
        return _chosen
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(int(wanted), cores) if wanted.isdecimal() and int(wanted) else cores


def use(threads: int | None) -> None:
    """For the whole process. None leaves the count as it is, which at first is all cores."""
    global _chosen
    if threads is not None:
        if threads < 1:
            raise UsageError(f"threads must be at least 1, not {threads}")
        _chosen = threads
        tell_libraries()


def tell_libraries() -> None:
    """Those that are imported. Whoever imports one later calls this again."""
    for module, setter in (("torch", "set_num_threads"), ("cv2", "setNumThreads")):
        if _chosen and (tell := getattr(sys.modules.get(module), setter, None)):
            tell(_chosen)


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Idle OpenMP threads spin, so a stage gets no more of them than it can keep busy."""
    before = count()
    use(max(1, threads))
    try:
        yield
    finally:
        use(before)
