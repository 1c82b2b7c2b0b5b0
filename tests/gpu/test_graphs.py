"""Replaying inference as a graph."""

import copy
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import uieplug
from tests.ops import twins
from uieplug import ops
from uieplug.ops.card import driver, graphs
from uieplug.ops.card.graphs import CALLS_BEFORE_CAPTURE, MOST_GRAPHS, Replayer, without_replay
from uieplug.pipeline.method import Method
from uieplug.pipeline.networks.torch_network import TorchNetwork
from uieplug.profiling.cost import parts_of

pytestmark = pytest.mark.filterwarnings("error:not using")


@pytest.fixture(autouse=True)
def _inference():
    with torch.no_grad():
        yield


class Squaring:
    calls = 0

    def __call__(self, x):
        self.calls += 1
        return x * x, x + 1


def test_a_shape_that_repeats_runs_no_python_and_keeps_its_results_apart(card):
    replayer, function, inputs = Replayer(), Squaring(), torch.randn(9, 4, device=card)
    results = [replayer(function, x) for x in inputs]
    assert function.calls == CALLS_BEFORE_CAPTURE + 2  # the warm-up, and the capture
    for x, result in zip(inputs, results, strict=True):
        torch.testing.assert_close(result, function(x))
    assert replayer.captured and not copy.deepcopy(replayer).captured


@pytest.mark.parametrize(
    ("surroundings", "size"),
    [
        (without_replay, 4),
        (lambda: ops.use_backend("plain"), 4),
        (torch.enable_grad, 4),
        (nullcontext, graphs.LARGEST_INPUT + 1),
    ],
)
def test_what_is_not_replayed(card, surroundings, size):
    replayer, function = Replayer(), Squaring()
    with surroundings():
        for _ in range(5):
            replayer(function, torch.ones(size, device=card))
    assert function.calls == 5 and not replayer.captured


def test_many_shapes_in_turn_are_not_captured_over_and_over(card):
    replayer, function = Replayer(), Squaring()
    inputs = [torch.randn(length + 1, device=card) for length in range(MOST_GRAPHS + 1)]
    for x in inputs * 10:
        assert torch.equal(replayer(function, x)[0], x * x)
    assert function.calls == MOST_GRAPHS * (CALLS_BEFORE_CAPTURE + 2) + 10
    for _ in range(12):  # but one that takes over gets its graph
        replayer(function, inputs[-1])
    calls = function.calls
    assert torch.equal(replayer(function, inputs[-1])[1], inputs[-1] + 1)
    assert function.calls == calls and len(replayer.captured) == MOST_GRAPHS


def test_threads_take_turns(card):
    replayer, function, inputs = Replayer(), Squaring(), torch.randn(60, 1000, device=card)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(torch.no_grad()(lambda x: replayer(function, x)[0]), inputs)
    assert torch.equal(torch.stack([*results]), inputs * inputs) and replayer.captured


def test_a_graph_keeps_the_constants_that_it_reads(card):
    def function(x):
        seen.append(weakref.ref(encoding := ops.position_encoding(x)))
        return x + encoding

    replayer, seen, x = Replayer(), [], torch.randn(1, 4, 3, 5, device=card)
    results = [replayer(function, x) for _ in range(3)]
    graphs._remembered.cache_clear()
    assert torch.equal(replayer(function, x), results[0])
    (captured,) = replayer.captured.values()
    captured.graph = None  # the emulated one holds them too
    gc.collect()
    assert seen[-1]() is not None


def test_inside_someone_elses_graph(exact_card):
    """On a card it is captured on a side stream, and fails if a kernel strays from that."""
    fusion, gru, norm = ops.KernelFusion(4), ops.SeparableConvGRU(4), ops.NormPReLU(4)
    for layer in fusion, gru, norm:
        ops.freeze(layer.to(exact_card))
    x, grid = torch.randn(1, 4, 9, 7).to(exact_card), torch.randn(12, 2, 3).to(exact_card)

    def chain():
        state = norm(gru(ops.position_encoding(x), fusion(x)))
        return ops.apply_correction(state[0, :3].permute(1, 2, 0), grid)

    with ops.use_backend("native"):
        graph, captured = driver.capture(chain, x.device)
        graphs._remembered.cache_clear()
        x.normal_()
        graph.replay()
        twins.assert_near(captured, chain().cpu(), 1e-5)


def pictures(card, count):
    side = 256 if card == "cuda" else 32
    return np.random.default_rng(0).random((count, 3, side, side), np.float32) ** 2


@pytest.mark.parametrize("name", ["mcfr", "utr"])
@pytest.mark.parametrize("preset", ["compact", "paper"])
def test_a_network_replays_what_pytorch_gives(card, paper, name, preset):
    method = paper(name) if preset == "paper" else Method.choose(name, None, None, {})
    network = TorchNetwork(method, card, untrained_ok=True)
    run = network.with_maps if network.finds_scene else lambda picture: [network(picture)]
    for picture in pictures(card, CALLS_BEFORE_CAPTURE + 2):
        with ops.use_backend("plain"):
            expected = run(picture)
        # The emulated kernels would lose every race.
        with ops.use_backend("auto" if card == "cuda" else "native"):
            for actual, wanted in zip(run(picture), expected, strict=True):
                assert abs(actual - wanted).max() < (0.1 if card == "cuda" else 1e-3) * wanted.std()
    assert len(network._replayer.captured) == 1


def test_a_replayed_network_can_still_be_profiled(card):
    network = TorchNetwork(Method.choose("utr", None, None, {}), card)
    for picture in pictures(card, CALLS_BEFORE_CAPTURE + 1):
        network(picture)
    assert network._replayer.captured
    assert sum(part.ms for part in parts_of(network, picture)) > 0


COUNTING = """
import torch
class Net(torch.nn.Module):
    calls, replayable = 0, {}
    def forward(self, x):
        self.calls += 1
        return x / 2
"""


@pytest.mark.parametrize("replayable", [False, True])
def test_a_users_network_is_replayed_only_if_it_says_so(card, tmp_path, replayable):
    (file := tmp_path / f"counting_{replayable}.py").write_text(COUNTING.format(replayable))
    network = uieplug.load(f"{file}:Net", needs_weights=False, device=card).network
    own = network.module.network
    own.calls = 0
    for picture in pictures(card, 9):
        assert np.array_equal(network(picture), picture / 2)
    assert own.calls == (CALLS_BEFORE_CAPTURE + 2 if replayable else 9)
