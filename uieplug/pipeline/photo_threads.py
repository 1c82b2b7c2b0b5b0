"""How many photos are worked on at once, and with how many cores each."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from uieplug.pipeline import Enhancer
from uieplug.runtime import memory, threads

MEMORY_A_THREAD = 500 << 20  # enough for a 50-megapixel photo


@contextmanager
def photo_threads(enhancer: Enhancer, count: int) -> Iterator[tuple[ThreadPoolExecutor, int]]:
    """And their number. A photo on each core: the codecs and kernels all release the GIL."""
    cores = threads.count()
    size = _size(cores, count) if enhancer.sees_preview else 1
    executor = ThreadPoolExecutor(size)
    np.linalg.inv(np.eye(2))  # OpenBLAS takes its buffer now: it ends the process if it cannot
    with threads.limited_to(cores // size), memory.recycling(size if count > 1 else 0):
        try:
            yield executor, size
        finally:
            executor.shutdown(cancel_futures=True)


def _size(cores: int, count: int) -> int:
    if cores == 1 or count <= 1:
        return 1
    import psutil  # one photo does without

    spare = cores // 2  # these work while others wait for the disk
    return max(1, min(cores + spare, count, psutil.virtual_memory().available // MEMORY_A_THREAD))
