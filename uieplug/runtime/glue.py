"""The steps between a plan's layers, which in torch are its own small operators."""

import math

import numpy as np

from uieplug.runtime.native import ACTIVATIONS
from uieplug.runtime.plan import require
from uieplug.runtime.program import Map, Program, is_channels_last, layer, whole

UNCHANGED = 0, -math.inf, math.inf  # the activation, and the bounds


@layer
def number(p: Program, *, value: float) -> float:
    return float(value)


@layer
def part(p: Program, parts: tuple[Map, ...], *, index: int) -> Map:
    require(type(parts) is tuple, "only a step with several results has parts")
    return parts[whole(index, 0, len(parts) - 1)]


@layer
def parameter(p: Program, *, name: str) -> Map:
    found = p.weights.get(name, 1, None, None, None)[0]
    out = p.constant(*found.shape)
    out[:] = found
    return out


@layer
def multiply_add(
    p: Program,
    a: Map | float,
    b: Map | float | None = None,
    c: Map | float | None = None,
    *,
    activation: str = "none",
    low: float = -math.inf,
    high: float = math.inf,
) -> Map:
    """a + b·c, a + b or a, activated and clamped. A number or a vector stands for a whole map."""
    require(a is not None and (b is not None or c is None), "a term is missing")
    maps = [x for x in (a, b, c) if isinstance(x, np.ndarray)]
    shape = max(maps, key=np.size).shape
    planar = not any(x.shape != shape or is_channels_last(x) for x in maps)
    out = p.new(*shape, planar=planar)
    columns = shape[2] if planar else shape[0]

    def with_step(x: Map | float | None) -> tuple[Map | None, int]:
        if not isinstance(x, np.ndarray):
            return None if x is None else np.full(columns, float(x), np.float32), 0
        if x.shape == shape:
            return x if planar else p.channels_last(x), columns
        require(x.shape == (columns, 1, 1), "maps differ in shape")
        return x, 0

    sizes, finish = (out.size // columns, columns), (ACTIVATIONS.index(activation), low, high)
    p.call(
        "multiply_add", *with_step(a), *with_step(b), *with_step(c), *sizes, *finish, out, columns
    )
    return out


@layer
def join(p: Program, *maps: Map) -> Map:
    """Along the channels."""
    _, height, width = maps[0].shape
    require(all(x.shape[1:] == (height, width) for x in maps), "maps differ in size")
    planar = not any(map(is_channels_last, maps))
    out, first = p.new(sum(map(len, maps)), height, width, planar=planar), 0
    for x in maps:
        columns, step = (width, width) if planar else (len(x), len(out))
        source = (x if planar else p.channels_last(x)), columns, None, 0, None, 0
        p.call("multiply_add", *source, x.size // columns, columns, *UNCHANGED, out[first:], step)
        first += len(x)
    return out


@layer
def halves(p: Program, x: Map) -> tuple[Map, ...]:
    require(len(x) % 2 == 0, "an odd number of channels has no halves")
    return tuple(np.split(p.planar(x), 2))


@layer
def mean_and_max(p: Program, x: Map) -> tuple[Map, Map]:
    """Of each channel."""
    out = p.new(len(x), 1, 1), p.new(len(x), 1, 1)
    p.call("mean_and_max", p.channels_last(x), x[0].size, len(x), *out)
    return out
