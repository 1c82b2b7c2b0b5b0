"""Runs a plan on the CPU's kernels."""

import threading
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uieplug.runtime import glue, layers, native, threads  # noqa: F401 - they fill LAYERS
from uieplug.runtime.plan import Plan, PlanError, Step, require
from uieplug.runtime.program import LAYERS, Map, PackedWeights, Program

MOST_THREADS = 8  # a preview's maps are too small for more
MOST_PROGRAMS_KEPT, MOST_FLOATS_KEPT = 64, 1 << 25
MISFITS = ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError


class Runner:
    """Call it on a float32 (3, H, W) picture, from any thread, for another of the same shape.

    The first call at a size checks the plan against the tensors and that size, before anything
    runs; it raises PlanError if they do not fit. Later calls reuse that work, and its memory.
    """

    def __init__(self, plan: Plan, tensors: Mapping[str, NDArray[Any]]) -> None:
        self.plan, self.tensors = plan, tensors
        self._weights: dict[ModuleType, PackedWeights] = {}
        self._idle: list[tuple[object, Program]] = []
        self._lock = threading.Lock()

    def __call__(self, picture: Map) -> Map:
        return self.with_maps(picture)[0]

    def with_maps(self, picture: Map) -> tuple[Map, Map | None]:
        """The result, and the Scene's maps if the plan gives them."""
        _, height, width = picture.shape
        key = native.kernels["cpu"], height, width, threads.count()
        with self._lock:
            places = [place for place, (known, _) in enumerate(self._idle) if known == key]
            program = self._idle.pop(places[-1])[1] if places else self._program(height, width)
        result = program.run(picture)
        with self._lock:
            self._idle.append((key, program))
            del self._idle[:-MOST_PROGRAMS_KEPT]
            while sum(idle.floats for _, idle in self._idle) > MOST_FLOATS_KEPT:
                del self._idle[0]
        return result

    def pack_weights(self, side: int) -> None:
        """Most of a first call's extra work. Any `side` that the plan takes will do."""
        with self._lock:
            if not self._weights:
                self._program(side, side)

    def _program(self, height: int, width: int) -> Program:
        program = self.new_program(height, width)
        for _ in self.lay_out(program):
            pass
        return program

    def new_program(self, height: int, width: int) -> Program:
        """An empty one, for the kernels and threads that are now in use."""
        kernels = native.kernels["cpu"]
        weights = self._weights.setdefault(kernels, PackedWeights(self.tensors, kernels))
        return Program(weights, height, width, min(threads.count(), MOST_THREADS))

    def lay_out(self, program: Program) -> Iterator[tuple[Step, Any]]:
        """Adds each step's calls to the program, and yields the step with what it will make."""
        steps = self.plan.steps
        last_use = {i: number for number, step in enumerate(steps, 1) for i in step.inputs}
        last_use[self.plan.maps] = len(steps) + 1
        live: dict[int, Any] = {0: program.picture}
        try:
            for number, step in enumerate(steps, 1):
                inputs = (None if i is None else live[i] for i in step.inputs)
                with np.errstate(all="ignore"):  # absurd weights show in the result
                    made = LAYERS[step.layer](program, *inputs, **step.settings)
                live = {i: x for i, x in live.items() if last_use.get(i, 0) > number}
                live[number] = made
                program.keep_only(live.values())
                yield step, made
            program.result = program.planar(live[len(steps)])
            if self.plan.maps:
                program.maps = program.planar(live[self.plan.maps])
                require(len(program.maps) == 3, "a Scene has three maps")
        except MISFITS as error:
            raise PlanError(f"step {max(live) + 1}: {error}") from error
        require(program.result.shape == program.picture.shape, "its result is not a picture")
