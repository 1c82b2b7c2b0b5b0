"""Replaying inference as a CUDA graph, which spares Python and one launch for each kernel."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode
from torch.utils._pytree import tree_map_only

from uieplug.ops import native
from uieplug.ops.card import driver
from uieplug.runtime.backend import choice

log = logging.getLogger(__name__)

MOST_GRAPHS = 8
CALLS_BEFORE_CAPTURE = 2  # a capture costs about as much as three calls
LARGEST_INPUT = 3 * 16 * 256 * 256  # beyond this launches matter little, and graphs hold gigabytes


class _Thread(threading.local):
    may_replay = True
    constants: dict[Hashable, Tensor] | None = None
    """Those of the graph that is being captured."""


_thread = _Thread()
_one_at_a_time = threading.RLock()  # graphs share memory, and torch allows one capture at a time


@contextmanager
def without_replay() -> Iterator[None]:
    """For whoever watches a network's modules or memory, of which a replay shows nothing."""
    previous, _thread.may_replay = _thread.may_replay, False
    try:
        yield
    finally:
        _thread.may_replay = previous


def constant(make: Callable[..., Tensor], *arguments: Hashable, like: Tensor) -> Tensor:
    """`make(*arguments)`, cached. A graph holds bare addresses, so it must own what it reads."""
    if (owned := _thread.constants) is not None:
        if (make, arguments) not in owned:
            owned[make, arguments] = _remembered(make, *arguments)
        return owned[make, arguments]
    if native.device_type(like) == "cuda" and driver.is_capturing():  # someone else's graph
        return make(*arguments)
    return _remembered(make, *arguments)


@lru_cache(maxsize=10)  # two sizes of MCFR-Net's position encodings
def _remembered(make: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
    return make(*arguments)


@dataclass
class Captured:
    graph: driver.CudaGraph
    input: Tensor
    output: Any
    constants: dict[Hashable, Tensor]


class Replayer:
    """Runs functions of one tensor, from a graph once a shape has come up a few times.

    Their Python code then no longer runs, so what they launch must depend on the shape alone.
    """

    def __init__(self) -> None:
        self.captured: dict[Hashable, Captured] = {}
        self._calls = Counter[Hashable]()
        self._has_failed = False

    def __call__(self, function: Callable[[Tensor], Any], x: Tensor) -> Any:
        if not self._may_replay(x):
            return function(x)
        with _one_at_a_time:
            return self._run(function, x)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy captures its own."""
        return Replayer, ()

    def _run(self, function: Callable[[Tensor], Any], x: Tensor) -> Any:
        key = function, x.shape, x.dtype, choice.backend
        self._calls[key] += 1
        if key not in self.captured and self._deserves_a_graph(key):
            self._capture(key, function, x)
        if not (captured := self.captured.get(key)):
            return function(x)
        captured.input.copy_(x)
        captured.graph.replay()
        result = tree_map_only(Tensor, Tensor.clone, captured.output)
        driver.finish(x.device)  # the next caller may be on another stream
        return result

    def _may_replay(self, x: Tensor) -> bool:
        return (
            native.device_type(x) == "cuda"
            and x.numel() <= LARGEST_INPUT
            and _thread.may_replay
            and choice.backend != "plain"
            and not (torch.is_grad_enabled() or torch._C._is_any_autocast_enabled())
            and not (self._has_failed or is_in_torch_dispatch_mode() or driver.is_capturing())
        )

    def _deserves_a_graph(self, key: Hashable) -> bool:
        if len(self.captured) < MOST_GRAPHS:
            return self._calls[key] > CALLS_BEFORE_CAPTURE
        # By a wide margin, or shapes that come in turn would for ever push each other out.
        return self._calls[key] > 2 * self._calls[self._rarest()]

    def _rarest(self) -> Hashable:
        return min(self.captured, key=self._calls.__getitem__)

    def _capture(self, key: Hashable, function: Callable[[Tensor], Any], x: Tensor) -> None:
        if len(self.captured) == MOST_GRAPHS:
            del self.captured[self._rarest()]
        input, beside = x.clone(), next((each.graph for each in self.captured.values()), None)
        _thread.constants = constants = dict[Hashable, Tensor]()
        try:
            graph, output = driver.capture(lambda: function(input), x.device, beside)
        except RuntimeError as error:
            log.warning("running without CUDA graphs: %s", str(error).partition("\n")[0])
            self._has_failed = True
            self.captured.clear()
        else:
            self.captured[key] = Captured(graph, input, output, constants)
        finally:
            _thread.constants = None
