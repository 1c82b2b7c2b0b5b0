"""The race at first use."""

from collections import Counter

import pytest
import torch
from torch.utils.checkpoint import checkpoint

from tests.ops import twins
from uieplug import ops
from uieplug.ops.backend import Kernel
from uieplug.ops.card import driver
from uieplug.ops.card.tuning import TWIN


@pytest.fixture
def clock(card, monkeypatch):
    """Its ways double their input, and take the time that they are told to, forwards and back."""

    class Clock:
        now, calls = 0, Counter()

        def way(self, name, forwards, backwards=0, factor=2):
            def run(x):
                self.calls[name] += 1
                self.spend(forwards(x) if callable(forwards) else forwards)
                result = factor * x
                if result.requires_grad:
                    result.register_hook(lambda _: self.spend(backwards))
                return result

            return run

        def spend(self, time):
            self.now += time

        def seconds(self, run, device):
            start, _ = self.now, run()
            return self.now - start

    monkeypatch.setattr(driver, "seconds", (clock := Clock()).seconds)
    return clock


def winner(kernel, x):
    torch.testing.assert_close(kernel.run(x), 2 * x, equal_nan=True)
    return list(kernel.chosen.values())[-1]


def test_each_size_takes_its_fastest_way_and_races_once(card, clock):
    ways = {
        "a": clock.way("a", lambda x: x.numel()),
        "b": clock.way("b", lambda x: 50 + x.numel() / 2),
    }
    kernel = Kernel("double", clock.way(TWIN, 400), ways)
    maps = [torch.ones(1, 2, side, side, device=card) for side in (3, 10, 30)]
    assert [winner(kernel, x) for x in maps] == ["a", "b", TWIN]
    clock.calls.clear()
    for x in (*maps, torch.ones(1, 2, 11, 9, device=card)):
        kernel.run(x)
    assert clock.calls == {"a": 1, "b": 2, TWIN: 1}
    with ops.use_backend("native"):
        assert winner(kernel, maps[2]) == "b"


def test_training_counts_the_backward_pass_and_leaves_no_gradient(card, clock):
    kernel = Kernel("double", clock.way(TWIN, 5, 5), {"ours": clock.way("ours", 1, 20)})
    x = torch.ones(1, 2, 3, 3, device=card)
    assert winner(kernel, x) == "ours"
    assert winner(kernel, x.requires_grad_()) == TWIN and x.grad is None


class WrongBackwards(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)
    backward = staticmethod(lambda ctx, grad: grad)


def fails(x):
    raise RuntimeError("no kernel image is available")


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (lambda x: 2.1 * x, "differs"),
        (lambda x: torch.nan * x, "differs"),
        (WrongBackwards.apply, "differs"),
        (fails, "no kernel image"),
    ],
)
def test_a_wrong_way_is_dropped_however_fast(card, clock, wrong, cause):
    kernel = Kernel("double", clock.way(TWIN, 9), {"wrong": wrong, "right": clock.way("right", 5)})
    with pytest.warns(UserWarning, match=rf"not using double \(wrong\).*{cause}"):
        assert winner(kernel, torch.ones(1, 2, 3, 3, device=card, requires_grad=True)) == "right"


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_compared(card, clock):
    def too_large(x):
        raise torch.OutOfMemoryError

    x, ways = torch.ones(1, 2, 3, 3, device=card), {"ours": clock.way("ours", 1)}
    assert winner(Kernel("double", clock.way(TWIN, 9), ways), torch.nan * x) == TWIN
    assert winner(Kernel("double", too_large, ways), x) == "ours"


def test_determinism_leaves_the_clock_out(card, clock):
    kernel = Kernel("double", clock.way(TWIN, 1), {"ours": clock.way("ours", 9)})
    torch.set_deterministic_debug_mode("error")
    try:
        assert winner(kernel, torch.ones(1, 2, 3, 3, device=card)) == "ours"
    finally:
        torch.set_deterministic_debug_mode("default")


def test_the_real_clock_tells_little_work_from_much(card):
    def laborious(x):
        return sum(x / 16 for _ in range(32))

    x = torch.ones(1, 2, 3, 3, device=card)
    assert winner(Kernel("double", laborious, {"ours": lambda x: 2 * x}), x) == "ours"
    assert winner(Kernel("double", lambda x: 2 * x, {"ours": laborious}), x) == TWIN


@pytest.mark.filterwarnings("error")
def test_a_race_inside_activation_checkpointing(exact_card):
    inputs = [tensor.to(exact_card) for tensor in twins.norm_inputs(1, 4, 3, 5)]
    actual = twins.with_gradients(
        lambda *x: checkpoint(twins.norm, *x, use_reentrant=False), inputs
    )
    assert ops.norm.NORM.chosen
    with ops.use_backend("plain"):
        for ours, theirs in zip(actual, twins.with_gradients(twins.norm, inputs), strict=True):
            twins.assert_near(ours, theirs.cpu(), 1e-4)
