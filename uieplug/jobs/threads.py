"""Sharing the cores between stages that run at the same time."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2
import torch

T = TypeVar("T")


@contextmanager
def compute_threads(count: int) -> Iterator[None]:
    """Idle OpenMP threads spin, so each stage gets no more of them than it can keep busy."""
    before = torch.get_num_threads(), cv2.getNumThreads()
    torch.set_num_threads(max(1, count))
    cv2.setNumThreads(max(1, count))
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        cv2.setNumThreads(before[1])


def ahead(items: Iterator[T], depth: int) -> Generator[T, None, None]:
    """The same items, which another thread makes up to `depth` in advance. None must not be one."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
