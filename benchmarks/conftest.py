"""Each benchmark is one contender in a race; the summary gives ours against each of the others."""

import os

import cv2
import pytest
import torch

from benchmarks.contenders import backend_of
from benchmarks.results import races, summary

CALLS_A_ROUND_ON_GPU = 10


def pytest_configure(config):
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        raise pytest.UsageError(
            "use `make bench`: without its settings, page faults slow the baselines"
        )


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture
def race(benchmark):
    """Times `run` as one contender. `facts` may give its `macs` or `bytes`."""
    cores = torch.get_num_threads()

    def enter(group, contender, run, *, threads=cores, gpu=False, rounds=None, **facts):
        def on_gpu():
            for _ in range(CALLS_A_ROUND_ON_GPU):
                run()
            torch.cuda.synchronize()

        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
        benchmark.group = group
        benchmark.extra_info.update(
            facts, contender=contender, threads=threads, torch=torch.__version__
        )
        benchmark.extra_info["calls"] = CALLS_A_ROUND_ON_GPU if gpu else 1
        benchmark.extra_info["device"] = torch.cuda.get_device_name() if gpu else "cpu"
        timed = on_gpu if gpu else run
        with torch.no_grad(), backend_of(contender):
            if rounds:
                return benchmark.pedantic(timed, rounds=rounds)
            for _ in range(3):
                timed()
            return benchmark(timed)

    yield enter
    torch.set_num_threads(cores)


def pytest_terminal_summary(terminalreporter, config):
    timed = [
        entry.as_dict(include_data=False) for entry in config._benchmarksession.benchmarks if entry
    ]
    for race in races(timed):
        terminalreporter.write_line(summary(race))
