"""Time and memory."""

import ctypes
import gc
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

SECONDS_OF_WARM_UP, SECONDS_OF_TIMING = 0.2, 1.0
FEWEST_RUNS, MOST_RUNS = 5, 200
FLOPS_A_MAC = 2  # a multiplication and an addition
MOST_OF_IT = 0.7  # a part with more than this share of a network is shown as its own parts


@dataclass
class Part:
    """One row of a network's breakdown."""

    name: str
    parameters: int = 0
    macs: int = 0
    ms: float = 0.0


def clock(device: str) -> float:
    """Milliseconds, once the device has finished all that it was given."""
    if device == "cuda":
        import torch

        torch.cuda.synchronize()
    return 1000 * time.perf_counter()


def time_runs(run: Callable[[], object], device: str, runs: int | None) -> list[float]:
    """Milliseconds for each run after the warm-up; by default as many as fit in a second."""

    def repeat(fewest: int, most: int, seconds: float) -> list[float]:
        times: list[float] = []
        while len(times) < fewest or (len(times) < most and sum(times) < 1000 * seconds):
            start = clock(device)
            run()
            times.append(clock(device) - start)
        return times

    repeat(1, MOST_RUNS, SECONDS_OF_WARM_UP)
    return repeat(runs or FEWEST_RUNS, runs or MOST_RUNS, SECONDS_OF_TIMING)


def extra_memory(run: Callable[[], object], device: str) -> int:
    """The most bytes that one run holds on the device, beyond what was held before it."""
    gc.collect()
    if device == "cuda":
        import torch

        from uieplug.ops.card.graphs import without_replay

        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        with without_replay():
            run()
        return torch.cuda.max_memory_allocated() - held

    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)  # or glibc would reuse what earlier runs freed
    process, finished = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.0005):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = run()
        readings.append(process.memory_info().rss)
        del result
    finally:
        finished.set()
        watcher.join()
    return max(readings) - readings[0]
