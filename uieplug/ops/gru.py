"""The separable ConvGRU: UTR's equations 2 to 5."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops import gates
from uieplug.ops.backend import Kernel, is_card_real, is_observed, is_recorded, product_type
from uieplug.ops.card import gru_steps
from uieplug.ops.frozen import Freezable
from uieplug.ops.library import expect, expect_map
from uieplug.ops.native import channels_last, launch, new_map

GateWeights = Sequence[Tensor]
"""The 1×3 convolution's weight and bias, then the 3×1's."""


class Gate(nn.Module):
    """A dense 1×3 convolution from 2C channels to C, then a dense 3×1."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.row = nn.Conv2d(2 * channels, channels, (1, 3), padding=(0, 1))
        self.column = nn.Conv2d(channels, channels, (3, 1), padding=(1, 0))

    def weights(self) -> GateWeights:
        row, column = self.row, self.column
        assert row.bias is not None and column.bias is not None
        return row.weight, row.bias, column.weight, column.bias


class SeparableConvGRU(Freezable):
    """Updates the state h from the input x; both are (N, channels, H, W)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.update, self.reset, self.candidate = Gate(channels), Gate(channels), Gate(channels)

    def forward(self, h: Tensor, x: Tensor) -> Tensor:
        expect_map("h", h, self.channels)
        if x.shape != h.shape:
            raise ValueError(f"x must have h's shape {tuple(h.shape)}, not {tuple(x.shape)}")
        weights = self.weights()
        if is_card_real(h) and not is_recorded(h, x, *weights):
            h, x = h.to(product_type(h)), x.to(product_type(x))
        elif is_observed(h, x, *weights) or h.dtype is not torch.float32 or not UPDATE.takes(h):
            return _convolutions(h, x, self, gates.gru_reset, gates.gru_blend)
        expect("x", x, h.shape, h)
        return UPDATE.run(h, x, self, variant=self.is_frozen)

    def weights(self) -> list[Tensor]:
        return [*self.update.weights(), *self.reset.weights(), *self.candidate.weights()]

    def _checked(self, dtype: torch.dtype, device: torch.device) -> list[Tensor]:
        c, like = self.channels, torch.empty(0, dtype=dtype, device=device)
        weights = [weight.to(product_type(weight)).contiguous() for weight in self.weights()]
        shapes = (c, 2 * c, 1, 3), (c,), (c, c, 3, 1), (c,)
        for weight, shape in zip(weights, 3 * shapes, strict=True):
            expect("each gate's weight", weight, shape, like)
        return weights

    def _stacked(
        self, dtype: torch.dtype, device: torch.device, composed: bool
    ) -> gru_steps.StackedGates:
        return gru_steps.stack(self._checked(dtype, device), composed)


def _convolutions(
    h: Tensor,
    x: Tensor,
    gru: SeparableConvGRU,
    reset: Callable[..., Tensor] = gates.RESET.twin,
    blend: Callable[..., Tensor] = gates.BLEND.twin,
) -> Tensor:
    """The twin. In training it is given fused gates."""

    def separable(joined: Tensor, gate: Gate) -> Tensor:
        row, row_bias, column, column_bias = gate.weights()
        rows = F.conv2d(joined, row, row_bias, padding=(0, 1))
        return F.conv2d(rows, column, column_bias, padding=(1, 0))

    joined = torch.cat([x, h], dim=1)
    z, r = separable(joined, gru.update), separable(joined, gru.reset)
    h = h.to(z.dtype)  # under autocast
    return blend(z, separable(torch.cat([x, reset(r, h)], dim=1), gru.candidate), h)


def _whole(h: Tensor, x: Tensor, gru: SeparableConvGRU) -> Tensor:
    weights = gru.derived(gru._checked, h.dtype, h.device)
    each_gate = weights[:4], weights[4:8], weights[8:]
    out, scratch = new_map(h, *h.shape), h.new_empty(3 * h.numel())
    launch("gru_update", channels_last(h), channels_last(x), h.shape, *each_gate, scratch, out)
    return out


def _in_steps(h: Tensor, x: Tensor, gru: SeparableConvGRU, *, composed: bool) -> Tensor:
    return gru_steps.update(h, x, gru.derived(gru._stacked, h.dtype, h.device, composed))


UPDATE = Kernel(
    "gru_update",
    _convolutions,
    {
        "whole": _whole,
        "separable": partial(_in_steps, composed=False),
        "composed": partial(_in_steps, composed=True),
    },
    cpu=(torch.float32,),
)
