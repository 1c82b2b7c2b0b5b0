"""The kernel calls that a plan comes to at one size of picture, and the memory that they use."""

import math
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from uieplug.runtime import native
from uieplug.runtime.plan import require

Map = NDArray[np.float32]
"""(C, H, W), and dense: either planar or channels-last. A vector is (C, 1, 1)."""

P = ParamSpec("P")
T = TypeVar("T")
CACHE_LINE, HUGE_PAGE = 16, 1 << 19  # floats
BLOCK_FLOATS, BLOCK_FLOATS_A_PIXEL = 1 << 22, 64
MOST_CHANNELS = 1 << 14
MOST_SLACK = 4  # a small map in a large block would keep a large map out of it
MOST_FLOATS_A_PIXEL = 1 << 13  # several times what the `paper` presets take


LAYERS: dict[str, Callable[..., Any]] = {}
"""What a step may be: `layers.py` and `glue.py` fill it."""


def layer(function: Callable[P, T]) -> Callable[P, T]:
    LAYERS[function.__name__] = function
    return function


def whole(value: int, least: int, most: int) -> int:
    require(type(value) is int and least <= value <= most, f"{value!r:.20} is out of range")
    return value


class Arena:
    """Hands out aligned memory from large blocks, for which NumPy asks the system for huge pages.

    Faulting in small pages would take longer than the network's first run.
    """

    def __init__(self, block_floats: int) -> None:
        self._block_floats, self._rest = block_floats, np.empty(0, np.float32)

    def take(self, count: int) -> Map:
        if count > len(self._rest):
            block = np.empty(max(count, self._block_floats) + HUGE_PAGE, np.float32)
            self._rest = block[-block.ctypes.data // 4 % HUGE_PAGE :]
        taken, self._rest = self._rest[:count], self._rest[-(-count // CACHE_LINE) * CACHE_LINE :]
        return np.frombuffer(taken.data, np.float32)  # so that its views have it for their base


def is_channels_last(x: Map) -> bool:
    return x.transpose(1, 2, 0).flags.c_contiguous


class PackedWeights:
    """A file's tensors, and what is made from them for one instruction set."""

    def __init__(self, tensors: Mapping[str, NDArray[Any]], kernels: ModuleType) -> None:
        self.tensors, self.kernels = tensors, kernels
        self._made: dict[object, Any] = {}
        self._arena = Arena(BLOCK_FLOATS)

    def get(self, name: str, *shape: int | None) -> Map:
        """None stands for any length."""
        found = self.tensors[name]
        fits = (
            size > 0 and wanted in (None, size)
            for size, wanted in zip(found.shape, shape, strict=True)
        )
        require(all(fits), f"{name} is {found.shape}, not {shape}")
        return self.once(name, lambda: self._as_floats(found))

    def _as_floats(self, tensor: NDArray[Any]) -> Map:
        floats = self._arena.take(tensor.size).reshape(tensor.shape)
        floats[...] = tensor
        return floats

    def once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def packed_matrix(self, weight: Map) -> Map:
        outputs, inputs = len(weight), weight[0].size
        packed = self._arena.take(inputs * native.padded_columns(outputs))
        self.kernels.pack_matrix((0, 1, 0, 0), weight, outputs, inputs, packed)
        return packed

    def packed_filter(self, weight: Map) -> Map:
        outputs, inputs = weight.shape[:2]
        packed = self._arena.take(native.FILTER_PLANES * inputs * native.padded_columns(outputs))
        self.kernels.pack_winograd((0, 1, 0, 0), weight, outputs, inputs, 3, packed)
        return packed


class Program:
    """Layers add their calls to it once; `run` then makes them all, without the GIL."""

    def __init__(self, weights: PackedWeights, height: int, width: int, threads: int) -> None:
        assert native.cpu is not None
        self.weights, self.floats = weights, 0
        self._cpu, self._calls, self._threads = native.cpu, native.cpu.new_calls(), threads
        self._most_floats = MOST_FLOATS_A_PIXEL * height * width + (1 << 24)
        self._arena = Arena(min(BLOCK_FLOATS, BLOCK_FLOATS_A_PIXEL * height * width))
        self._free: list[Map] = []
        self._taken: list[Map] = []
        self.picture = self.result = self.new(3, height, width, planar=True)
        self.maps: Map | None = None

    def run(self, picture: Map) -> tuple[Map, Map | None]:
        self.picture[:] = picture
        self._cpu.run_calls(self._calls)
        return self.result.copy(), None if self.maps is None else self.maps.copy()

    def take_calls(self) -> Callable[[], None]:
        """Those that were added so far, to be run apart from the rest."""
        calls, self._calls = self._calls, self._cpu.new_calls()
        return lambda: self._cpu.run_calls(calls)

    def call(self, kernel: str, *arguments: object) -> None:
        function = getattr(self.weights.kernels, kernel)
        self._cpu.add_call(self._calls, function, ((0, self._threads, 0, 0), *arguments))

    def new(self, channels: int, height: int, width: int, *, planar: bool = False) -> Map:
        """In the smallest free block that fits; of several the last, which may be in the cache."""
        count = math.prod((channels, height, width))
        require(count > 0 and channels <= MOST_CHANNELS, "a map is empty or too wide")
        sizes = {memory.size: index for index, memory in enumerate(self._free)}
        size = min((size for size in sizes if count <= size <= MOST_SLACK * count), default=None)
        self._taken.append(self._allocate(count) if size is None else self._free.pop(sizes[size]))
        memory = self._taken[-1][:count]
        if planar:
            return memory.reshape(channels, height, width)
        return memory.reshape(height, width, channels).transpose(2, 0, 1)

    def constant(self, channels: int, height: int, width: int) -> Map:
        """A channels-last map that the caller fills now, and that nothing overwrites."""
        memory = self._allocate(channels * height * width)
        return memory.reshape(height, width, channels).transpose(2, 0, 1)

    def _allocate(self, count: int) -> Map:
        self.floats += count
        require(self.floats <= self._most_floats, "it takes too much memory")
        return self._arena.take(count)

    def keep_only(self, values: Iterable[Any]) -> None:
        """Gives up the memory of all maps but these, which may come in tuples."""
        parts = (x for value in values for x in (value if type(value) is tuple else [value]))
        needed = {id(x.base) for x in parts if isinstance(x, np.ndarray)}
        self._free += [memory for memory in self._taken if id(memory) not in needed]
        self._taken = [memory for memory in self._taken if id(memory) in needed]

    def planar(self, x: Map) -> Map:
        if x.flags.c_contiguous:
            return x
        out = self.new(*x.shape, planar=True)
        self.call("transpose_matrix", x, x[0].size, len(x), out)
        return out

    def channels_last(self, x: Map) -> Map:
        if is_channels_last(x):
            return x
        out = self.new(*x.shape)
        self.call("transpose_matrix", x, len(x), x[0].size, out)
        return out
