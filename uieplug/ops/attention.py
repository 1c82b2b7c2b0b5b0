"""Multi-head self-attention over a feature map, at a cost linear in its area."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops import native
from uieplug.ops.backend import is_cpu_inference
from uieplug.ops.frozen import Freezable
from uieplug.ops.library import expect, expect_map
from uieplug.ops.resample import adaptive_mean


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
        mixed = F.scaled_dot_product_attention(split(self.query, x), keys, values)
        return self.out(mixed.transpose(1, 2).reshape(n, h, w, c)).permute(0, 3, 1, 2)

    def _packed(self) -> tuple[Tensor, ...]:
        expect("the bias", self.out.bias, (self.channels,), torch.empty(0, dtype=torch.float32))
        layers = self.query, self.key_value, self.out
        return (
            *(native.pack_matrix(layer.weight) for layer in layers),
            self.query.bias,
            self.out.bias,
        )
