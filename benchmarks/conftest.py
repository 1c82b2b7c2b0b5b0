"""Each benchmark is a race; the summary gives ours against each of the others."""

import json
import os
from dataclasses import asdict
from functools import partial
from pathlib import Path

import cv2
import pytest
import torch

from benchmarks.results import EMULATED, Race, take_turns
from tests.gpu.card import IS_REAL, IS_REHEARSAL, WHY_NOT_REAL

CALLS_A_TIME_ON_GPU = 10
RACES = []


def pytest_addoption(parser):
    parser.addoption("--results", type=Path, help="a JSON file for `python -m benchmarks.page`")


def pytest_configure(config):
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        raise pytest.UsageError(
            "use `make bench`: without its settings, page faults slow the baselines"
        )


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (IS_REAL or IS_REHEARSAL):
        pytest.fail(WHY_NOT_REAL)


def until_the_gpu_is_done(run):
    for _ in range(CALLS_A_TIME_ON_GPU):
        run()
    torch.cuda.synchronize()


@pytest.fixture
def record(request):
    """Keeps each contender's seconds."""
    device = "cpu"
    if request.node.get_closest_marker("gpu"):
        device = torch.cuda.get_device_name() if IS_REAL else EMULATED

    def keep(name, seconds, **facts):
        facts |= {"threads": torch.get_num_threads(), "torch": torch.__version__, "device": device}
        RACES.append(Race(name, request.node.nodeid.partition("::")[0], facts, seconds))

    return keep


@pytest.fixture
def race(request, record):
    """Times `contenders`, functions by name. `facts` may give their `macs` or `bytes`.

    `calls` is how many times each of them does the work.
    """
    cores, for_gpu = torch.get_num_threads(), request.node.get_closest_marker("gpu")

    def hold(name, contenders, *, threads=cores, rounds=None, calls=1, **facts):
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
        if for_gpu and IS_REAL:
            contenders = {k: partial(until_the_gpu_is_done, run) for k, run in contenders.items()}
            calls *= CALLS_A_TIME_ON_GPU
        times = take_turns(contenders, 1 if IS_REHEARSAL else rounds)
        record(name, {k: time / calls for k, time in times.items()}, **facts)

    yield hold
    torch.set_num_threads(cores)


def pytest_terminal_summary(terminalreporter, config):
    for race in RACES:
        terminalreporter.write_line(str(race))
    if path := config.getoption("results"):
        path.write_text(json.dumps([asdict(race) for race in RACES], indent=1))
