import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

from tests.runtime.conftest import VARIANTS, arrays_of, stirred
from tests.runtime.fuzz import fuzz
from tests.support import cli, paired_set, psnr, run
from uieplug import ops
from uieplug.errors import FileError
from uieplug.models.state import save_weights
from uieplug.models.tracing import trace
from uieplug.models.weights import Record, read_runner
from uieplug.runtime import native
from uieplug.runtime.plan import Plan, PlanError, Step
from uieplug.runtime.program import PackedWeights, Program
from uieplug.runtime.runner import Runner

RECORD = Record("mcfr", None, {}, None, {})


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_plan_agrees_with_the_twins_on_every_instruction_set(variant):
    network = stirred(variant)
    runner = Runner(Plan.from_json(trace(network).to_json()), arrays_of(network))
    grey = torch.rand(1, 1, 32, 32).repeat(1, 3, 1, 1)
    for picture in (torch.rand(1, 3, 48, 112), torch.rand(1, 3, 32, 32), grey):
        with torch.no_grad(), ops.use_backend("torch"):
            expected = network(picture)[0]
        for name in native.INSTRUCTION_SETS:
            with native.use_instruction_set(name):
                assert psnr(runner(picture[0].numpy()), expected, white=1) > 80


def test_threads_share_a_runner_and_earlier_results_stay():
    network = stirred("utr")
    runner, pictures = Runner(trace(network), arrays_of(network)), torch.rand(12, 3, 32, 48).numpy()
    expected = [runner(picture).copy() for picture in pictures]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(runner, pictures)), expected)


def test_a_map_takes_the_memory_of_a_somewhat_larger_one_that_is_done_with():
    program = Program(PackedWeights({}, native.kernels["cpu"]), 16, 16, 1)
    done = program.new(8, 16, 16)
    program.keep_only([])
    program.new(3, 16, 16)  # the picture's own memory fits better
    tiny, smaller, another = (program.new(channels, 16, 16) for channels in (1, 6, 6))
    assert [np.shares_memory(done, x) for x in (tiny, smaller, another)] == [False, True, False]


class Custom(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    "function",
    [
        torch.sqrt,
        lambda x: x if x.mean() > 0.5 else 1 - x,
        lambda x: x[:, [2, 1, 0]],
        lambda x: x.sub_(0.5) + x,
    ],
    ids=["another operator", "a branch", "an index that is no part", "in place"],
)
def test_a_network_that_a_plan_would_get_wrong_has_none(function):
    assert trace(Custom(function)) is None
    assert trace(Custom(lambda x: (x + 0.1).clamp(0, 1))) is not None


def test_trained_weights_run_where_torch_is_never_imported(tmp_path):
    words = "--steps", 2, "--setting", "size=32", "--option", "width=4", "--out", tmp_path / "run"
    cli("train", "--method", "mcfr", "--data", paired_set(tmp_path / "pairs"), *words)
    code = """
import pathlib, sys, numpy
sys.modules["torch"] = None
from uieplug.models.weights import read_runner
picture = numpy.random.default_rng(0).random((3, 32, 32), "f4") / 2
assert read_runner(pathlib.Path(sys.argv[1]), None)(picture).max() > 0.9
"""
    run(sys.executable, "-c", code, tmp_path / "run/weights.safetensors")


def test_a_plan_is_for_one_revision_and_a_later_format_is_left_to_torch(tmp_path):
    plan = Plan([], revision="2")
    save_weights(tmp_path / "w", {}, RECORD, plan)
    assert read_runner(tmp_path / "w", "2") and not read_runner(tmp_path / "w", "3")
    assert Plan.from_json(json.dumps({"format": 3})) is None


def test_a_damaged_plan_is_refused(tmp_path):
    save_weights(tmp_path / "w", {}, RECORD, Plan([Step("max_pool", [5])]))
    with pytest.raises(FileError, match="damaged plan: step 1 takes what no earlier step gives"):
        read_runner(tmp_path / "w", None)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([Step("max_pool", [0])], "not a picture"),
        ([Step("join", [n, n]) for n in range(40)], "too wide"),
        ([Step("linear", [0], {"name": "small"})], r"small.weight is \(3, 2\)"),
        ([Step("__import__", [])], "step 1"),
    ],
)
def test_a_plan_that_does_not_fit_never_runs(steps, cause):
    tensors = {"small.weight": np.ones((3, 2)), "small.bias": np.ones(3)}
    with pytest.raises(PlanError, match=cause):
        Runner(Plan(steps), tensors)(np.zeros((3, 16, 16), np.float32))


def test_random_damage_is_refused_or_harmless():
    outcomes = fuzz(300)
    assert min(outcomes["ran"], outcomes["refused"]) > 30
