"""What a plan's steps may be. Each checks all that its kernels rely on, and adds their calls.

A layer takes the program, its input maps, and its settings as keywords. `name` is the prefix of its
tensors. The torch modules of the same names in `uieplug.ops` say what each one computes.
"""

import math

import numpy as np

from uieplug.runtime.folding import fold_batch_norm
from uieplug.runtime.glue import join
from uieplug.runtime.native import ACTIVATIONS
from uieplug.runtime.plan import require
from uieplug.runtime.program import Map, PackedWeights, Program, layer, whole


def dims(x: Map) -> tuple[int, ...]:
    return 1, *x.shape


def strides(x: Map) -> tuple[int, ...]:
    return x.size, *(step // x.itemsize for step in x.strides)


def _folded(weights: PackedWeights, weight: Map, norm: str, epsilon: float) -> tuple[Map, Map]:
    parts = "weight", "bias", "running_mean", "running_var"
    scale, shift, mean, variance = (weights.get(f"{norm}.{part}", len(weight)) for part in parts)
    return fold_batch_norm(weight, scale, shift, mean, variance, float(epsilon))


@layer
def conv(
    p: Program,
    x: Map,
    more: Map | None,
    addend: Map | None,
    *,
    name: str,
    patch: int | None,
    activation: str,
    epsilon: float | None,
) -> Map:
    """`epsilon` is the batch norm's, if there is one."""
    weights, side = p.weights, 3 if patch is None else whole(patch, 1, 64)
    weight = weights.get(
        f"{name}.conv.weight", None, len(x) + (0 if more is None else len(more)), side, side
    )

    def pack() -> tuple[Map, Map | None]:
        whole_weight, bias = weight, None
        if epsilon is not None:
            whole_weight, bias = _folded(weights, weight, f"{name}.norm", epsilon)
        elif f"{name}.conv.bias" in weights.tensors:
            bias = weights.get(f"{name}.conv.bias", len(weight))
        return (weights.packed_matrix if patch else weights.packed_filter)(whole_weight), bias

    packed, bias = weights.once(("conv", name, patch, epsilon), pack)
    out = p.new(len(weight), x.shape[1] // (patch or 1), x.shape[2] // (patch or 1))
    finish = len(out), ACTIVATIONS.index(activation), out
    if patch:
        x = x if more is None else join(p, x, more)
        require(addend is None or addend.shape == out.shape, "an addend has the wrong shape")
        addend = None if addend is None else p.channels_last(addend)
        p.call("patch_conv", x, dims(x), strides(x), patch, packed, bias, addend, *finish)
    else:
        require(addend is None and (more is None or more.shape[1:] == x.shape[1:]), "maps differ")
        second = (None, 0) if more is None else (p.channels_last(more), len(more))
        p.call("conv3x3", p.channels_last(x), dims(x), *second, packed, bias, *finish)
    return out


def _packed_linear(weights: PackedWeights, name: str, outputs: int | None, inputs: int) -> Map:
    weight = weights.get(f"{name}.weight", outputs, inputs)
    return weights.once(("linear", name), lambda: weights.packed_matrix(weight))


@layer
def linear(p: Program, x: Map, *, name: str) -> Map:
    bias = p.weights.get(f"{name}.bias", None)
    packed, out = _packed_linear(p.weights, name, len(bias), len(x)), p.new(len(bias), *x.shape[1:])
    p.call("patch_conv", x, dims(x), strides(x), 1, packed, bias, None, len(out), 0, out)
    return out


@layer
def norm_prelu(p: Program, x: Map, *, name: str, epsilon: float) -> Map:
    parameters = (p.weights.get(f"{name}.{part}", len(x)) for part in ("weight", "bias", "slope"))
    moments, out = p.new(len(x), 1, 2), p.new(*x.shape)
    p.call("norm_prelu", p.channels_last(x), dims(x), *parameters, epsilon, moments, out)
    return out


@layer
def channel_norm(p: Program, x: Map, *, name: str, epsilon: float) -> Map:
    weight, bias = (p.weights.get(f"{name}.{part}", len(x)) for part in ("weight", "bias"))
    out = p.new(*x.shape)
    p.call("layer_norm", p.channels_last(x), x[0].size, len(x), weight, bias, epsilon, out)
    return out


@layer
def attention(p: Program, x: Map, *, name: str, heads: int, key_grid: int) -> Map:
    c, h, w = x.shape
    require(c % whole(heads, 1, c) == 0, "the channels cannot be split into its heads")
    matrices = (
        _packed_linear(p.weights, f"{name}.{part}", outputs, c)
        for part, outputs in (("query", c), ("key_value", 2 * c), ("out", c))
    )
    biases = (p.weights.get(f"{name}.{part}.bias", c) for part in ("query", "out"))
    grid, out = (min(side, whole(key_grid, 1, 256)) for side in (h, w)), p.new(c, h, w)
    p.call("pooled_attention", p.channels_last(x), dims(x), *matrices, *biases, heads, *grid, out)
    return out


@layer
def kernel_fusion(p: Program, x: Map, *, name: str, epsilon: float) -> Map:
    weights, c = p.weights, len(x)
    small = weights.get(f"{name}.small.weight", c, 1, 3, 3)
    large = weights.get(f"{name}.large.weight", c, 1, 5, 5)
    mix = weights.get(f"{name}.mix.weight", c, 2 * c, 1, 1)
    folded = weights.once(("mix", name), lambda: _folded(weights, mix, f"{name}.norm", epsilon))
    out = p.new(*x.shape)
    p.call("kfsa_fuse", x, dims(x), strides(x), small, large, *folded, c, out)
    return out


@layer
def depthwise(p: Program, x: Map, *, name: str) -> Map:
    weight = p.weights.get(f"{name}.weight", len(x), 1, None, None)
    taps, bias = weight.reshape(len(x), -1).T.copy(), p.weights.get(f"{name}.bias", len(x))
    out = p.new(*x.shape)
    p.call("depthwise", p.channels_last(x), dims(x), taps, bias, *weight.shape[2:], out)
    return out


@layer
def gru(p: Program, h: Map, x: Map, *, name: str) -> Map:
    require(h.shape == x.shape, "the state and the input differ in shape")
    c = len(h)
    shapes = {"row.weight": (c, 2 * c, 1, 3), "row.bias": (c,)}
    shapes |= {"column.weight": (c, c, 3, 1), "column.bias": (c,)}
    gates = (
        [p.weights.get(f"{name}.{gate}.{part}", *shape) for part, shape in shapes.items()]
        for gate in ("update", "reset", "candidate")
    )
    scratch, out = p.new(c, 3, h[0].size), p.new(*h.shape)
    p.call("gru_update", p.channels_last(h), p.channels_last(x), dims(h), *gates, scratch, out)
    return out


@layer
def resize(p: Program, x: Map, like: Map) -> Map:
    if x.shape[1:] == like.shape[1:]:
        return x
    out = p.new(len(x), *like.shape[1:])
    p.call("resize", p.channels_last(x), dims(x), *like.shape[1:], out)
    return out


@layer
def max_pool(p: Program, x: Map) -> Map:
    out = p.new(len(x), (x.shape[1] + 1) // 2, (x.shape[2] + 1) // 2)
    p.call("max_pool", p.channels_last(x), dims(x), out)
    return out


@layer
def position_encoding(p: Program, like: Map) -> Map:
    c, h, w = like.shape
    require(c % 4 == 0, "positions need a multiple of four channels")

    def waves(length: int) -> Map:
        frequencies = math.pi * 16 ** (np.arange(c // 4) / (c // 4))
        angles = (np.arange(length)[:, None] + 0.5) / length * frequencies
        return np.hstack([np.sin(angles), np.cos(angles)])

    out = p.constant(c, h, w)
    out[: c // 2], out[c // 2 :] = waves(h).T[:, :, None], waves(w).T[:, None]
    return out


@layer
def colour_balance(p: Program, picture: Map, *, tail: float, max_gain: float) -> Map:
    require(len(picture) == 3 and 0 <= tail < 0.5 and max_gain >= 1, "it cannot balance that")
    out = p.new(*picture.shape, planar=True)
    p.call("colour_balance", p.planar(picture), dims(picture), tail, max_gain, out)
    return out


@layer
def haze_cues(p: Program, both: Map, *, cell: int) -> tuple[Map, Map, Map]:
    require(len(both) == 6, "cues need six planes")
    h, w = (-(-side // whole(cell, 1, 256)) for side in both.shape[1:])
    statistics = [p.new(6, h, w, planar=True) for _ in range(3)]
    p.call("cell_statistics", p.planar(both), dims(both), cell, *statistics)
    out = p.new(15, h, w), p.new(60, 1, 1), p.new(12, 1, 1)
    p.call("haze_cues", *statistics, (1, 6, h, w), *out)
    return out


@layer
def haze_matrices(p: Program, terms: Map, moments: Map) -> Map:
    require(len(terms) == 22 and moments.shape == (12, 1, 1), "matrices need 22 terms")
    out = p.new(21, *terms.shape[1:], planar=True)
    p.call("haze_matrices", p.channels_last(terms), dims(terms), moments, out)
    return out


@layer
def keep_grey(p: Program, matrices: Map, picture: Map, *, step: int) -> Map:
    require(len(matrices) % 3 == 0 and len(picture) == 3, "it needs three rows and three colours")
    out = p.new(*matrices.shape, planar=True)
    sample = p.planar(picture), dims(picture), whole(step, 1, 256)
    p.call("keep_grey", p.planar(matrices), matrices.size // 3, *sample, out)
    return out


@layer
def mix_colours(p: Program, pictures: Map, grid: Map) -> Map:
    c, h, w = pictures.shape
    fits = len(grid) == 3 * (c + 1) and grid.shape[1] <= h and grid.shape[2] <= w
    require(fits, "the matrices do not fit the picture")
    out = p.new(3, h, w, planar=True)
    p.call("mix_colours", p.planar(pictures), dims(pictures), p.planar(grid), *grid.shape[1:], out)
    return out
