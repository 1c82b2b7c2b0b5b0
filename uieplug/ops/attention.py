"""Multi-head self-attention over a feature map, at a cost linear in its area."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops import native
from uieplug.ops.backend import Kernel, is_card_real, is_cpu_inference, is_recorded, is_transformed
from uieplug.ops.frozen import Freezable
from uieplug.ops.library import expect, expect_map, twin_gradients
from uieplug.ops.resample import adaptive_mean

QUERIES_A_PART = 1024


class PooledAttention(Freezable):
    """Every position asks; keys and values are averaged down to `key_grid` a side if larger."""

    def __init__(self, channels: int, heads: int, key_grid: int) -> None:
        super().__init__()
        if channels % heads:
            raise ValueError(f"{channels} channels cannot be split into {heads} heads")
        self.channels, self.heads, self.key_grid = channels, heads, key_grid
        self.query = nn.Linear(channels, channels)
        # A bias on the keys would shift all of a query's scores alike, so there is none.
        self.key_value = nn.Linear(channels, 2 * channels, bias=False)
        self.out = nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        expect_map("x", x, self.channels)
        n, c, h, w = x.shape
        grid = torch.sym_min(h, self.key_grid), torch.sym_min(w, self.key_grid)
        if is_cpu_inference(x, has_weights=True):
            out, weights = native.new_map(x, n, c, h, w), self.derived(self._packed)
            x = native.channels_last(x)
            native.launch("pooled_attention", x, x.shape, *weights, self.heads, *grid, out)
            return out

        def split(projection: nn.Linear, features: Tensor) -> Tensor:
            tokens = projection(features.flatten(2).mT)
            return tokens.unflatten(2, (-1, c // self.heads)).transpose(1, 2)

        keys, values = split(self.key_value, adaptive_mean(x, *grid)).chunk(2, dim=1)
        mixed = _attend(split(self.query, x), keys, values)
        return self.out(mixed.transpose(1, 2).reshape(n, h, w, c)).permute(0, 3, 1, 2)

    def _packed(self) -> tuple[Tensor, ...]:
        expect("the bias", self.out.bias, (self.channels,), torch.empty(0, dtype=torch.float32))
        layers = self.query, self.key_value, self.out
        return (
            *(native.pack_matrix(layer.weight) for layer in layers),
            self.query.bias,
            self.out.bias,
        )


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """PyTorch's fused attention has only a first derivative."""
    inputs = queries, keys, values
    if torch.compiler.is_compiling() or torch._C._is_tracing():
        return F.scaled_dot_product_attention(*inputs)
    if is_transformed():
        return _twin(*inputs)
    is_long = queries.shape[2] >= 2 * QUERIES_A_PART
    attend = (
        ATTEND.run if is_long and is_card_real(queries) and is_recorded(*inputs) else ATTEND.twin
    )
    return _TwiceDifferentiable.apply(attend(*inputs), *inputs)


def _attend_in_parts(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Runs of queries as a batch, for training on a card.

    PyTorch's backward pass shares out the keys, and a few hundred keep only a few cores busy.
    """
    n, _, count, _ = queries.shape
    parts = math.gcd(count, 2 ** (count // (2 * QUERIES_A_PART)).bit_length())
    runs = queries.unflatten(2, (parts, -1)).transpose(1, 2).flatten(0, 1)
    keys, values = (x.repeat_interleave(parts, dim=0) for x in (keys, values))
    mixed = F.scaled_dot_product_attention(runs, keys, values)
    return mixed.unflatten(0, (n, parts)).transpose(1, 2).flatten(2, 3)


def _twin(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return (queries @ keys.mT * queries.shape[-1] ** -0.5).softmax(-1) @ values


class _TwiceDifferentiable(torch.autograd.Function):
    """Hands a gradient to the fused result, or takes the twin's where that must have a graph."""

    @staticmethod
    def forward(ctx: Any, fused: Tensor, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        return fused.view_as(fused)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            return None, *twin_gradients(_twin, ctx.saved_tensors, grad)
        return grad, None, None, None


ATTEND = Kernel("attention", F.scaled_dot_product_attention, {"in parts": _attend_in_parts})
