"""At an operator's first use on a card, its ways race PyTorch's, and the fastest right one is kept.

Cards, drivers and cuDNN's versions vary far more than we can test, in speed and in what works.
"""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from uieplug.ops.card import driver

log = logging.getLogger(__name__)

Way = Callable[..., Tensor]

TWIN = "PyTorch"
ROUNDS = 3


def needs_gradients(arguments: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in arguments)


def fastest(name: str, ways: Mapping[str, Way], arguments: Sequence[Any]) -> str:
    """If TWIN is among the ways, the rest must agree with it."""
    x = arguments[0]
    trials = {way: partial(_trial, run, arguments) for way, run in ways.items()}
    if TWIN in trials:
        try:
            expected = trials[TWIN]()
        except torch.OutOfMemoryError:
            return next(iter(ways))  # ours need less
        if not all(result.float().isfinite().all() for result in expected):
            return TWIN  # there is nothing to compare with
        for way in ways:
            if way != TWIN and (fault := _fault(trials[way], expected)):
                warnings.warn(f"not using {name} ({way}) on {x.device}: {fault}", stacklevel=2)
                del trials[way]
    if len(trials) == 1 or torch.are_deterministic_algorithms_enabled():
        return next(iter(trials))

    rounds = [[driver.seconds(run, x.device) for run in trials.values()] for _ in range(ROUNDS)]
    times = dict(zip(trials, map(min, *rounds), strict=True))
    figures = ", ".join(f"{way} {1e6 * time:.1f} µs" for way, time in times.items())
    log.debug("%s on %s of %s: %s", name, tuple(x.shape), x.dtype, figures)
    return min(times, key=times.__getitem__)


def _trial(run: Way, arguments: Sequence[Any]) -> list[Tensor]:
    """The result and any gradients, apart from the caller's autograd graph."""
    if not needs_gradients(arguments):
        return [run(*arguments)]
    leaves = [x.detach().requires_grad_(x.requires_grad) for x in arguments]
    # A caller's own hooks, as in activation checkpointing, must not count what is saved here.
    with torch.autograd.graph.saved_tensors_hooks(Tensor.detach, Tensor.detach):
        result = run(*leaves)
    wanted, seen = [x for x in leaves if x.requires_grad], result.detach()
    # Under the result itself a norm's gradients would all but cancel, and float16 would overflow.
    with torch.autocast(result.device.type, enabled=False):
        return [seen, *torch.autograd.grad(result, wanted, seen.sin() / 16)]


def _fault(trial: Callable[[], list[Tensor]], expected: list[Tensor]) -> str | None:
    try:
        results = trial()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    # cuDNN rounds float32 to TF32, which has as many digits as float16.
    tolerance = 0.08 if results[0].dtype is torch.bfloat16 else 0.02
    for actual, wanted in zip(results, expected, strict=True):
        distance, size = _rms(actual.float() - wanted.float()), _rms(wanted.float())
        if not distance <= tolerance * size + 1e-4:
            return "its result differs from PyTorch's"
    return None


def _rms(x: Tensor) -> float:
    return float(x.square().mean().sqrt())
