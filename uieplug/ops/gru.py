"""The separable ConvGRU: UTR's equations 2 to 5."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops.backend import CUDA_REALS, Kernel, is_observed, sample_tensors
from uieplug.ops.gates import gru_blend, gru_reset
from uieplug.ops.library import expect, expect_map
from uieplug.ops.native import channels_last, launch, new_map

WIDEST_FUSED_ON_CUDA = 48  # beyond this, tensor cores win the products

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


class SeparableConvGRU(nn.Module):
    """Updates the state h from the input x; both are (N, channels, H, W)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.update, self.reset, self.candidate = Gate(channels), Gate(channels), Gate(channels)

    def forward(self, h: Tensor, x: Tensor) -> Tensor:
        return gru_update(
            h, x, self.update.weights(), self.reset.weights(), self.candidate.weights()
        )


def gru_update(
    h: Tensor, x: Tensor, update: GateWeights, reset: GateWeights, candidate: GateWeights
) -> Tensor:
    expect_map("h", h, update[0].shape[0])
    if x.shape != h.shape:
        raise ValueError(f"x must have h's shape {tuple(h.shape)}, not {tuple(x.shape)}")
    n, c, height, width = h.shape
    observed = is_observed(h, x, *update, *reset, *candidate)
    if observed or not (fuses_in_one_call(h) and _UPDATE.takes(h)):
        return _convolutions_and_gates(h, x, update, reset, candidate)

    expect("x", x, h.shape, h)
    gates = [[weight.contiguous() for weight in gate] for gate in (update, reset, candidate)]
    for gate in gates:
        for weight, shape in zip(gate, _gate_shapes(c), strict=True):
            expect("each gate's weight", weight, shape, h)
    out, scratch = new_map(h, n, c, height, width), h.new_empty(3 * h.numel())
    launch("gru_update", channels_last(h), channels_last(x), h.shape, *gates, scratch, out)
    return out


def fuses_in_one_call(h: Tensor) -> bool:
    return h.dtype is torch.float32 if h.is_cpu else h.shape[1] <= WIDEST_FUSED_ON_CUDA


def _convolutions_and_gates(
    h: Tensor, x: Tensor, update: GateWeights, reset: GateWeights, candidate: GateWeights
) -> Tensor:
    """The twin; in training, on the native backend, its gates are fused."""

    def separable(joined: Tensor, gate: GateWeights) -> Tensor:
        rows = F.conv2d(joined, gate[0], gate[1], padding=(0, 1))
        return F.conv2d(rows, gate[2], gate[3], padding=(1, 0))

    joined = torch.cat([x, h], dim=1)
    z, r = separable(joined, update), separable(joined, reset)
    h = h.to(z.dtype)  # under autocast
    return gru_blend(z, separable(torch.cat([x, gru_reset(r, h)], dim=1), candidate), h)


def _gate_shapes(c: int) -> list[tuple[int, ...]]:
    return [(c, 2 * c, 1, 3), (c,), (c, c, 3, 1), (c,)]


def _sample(device: torch.device, dtype: torch.dtype) -> list[Tensor]:
    state = (1, 5, 9, 11)
    h, x, *weights = sample_tensors(device, dtype, state, state, *_gate_shapes(5) * 3)
    return [gru_update(h, x, weights[:4], weights[4:8], weights[8:])]


_UPDATE = Kernel("gru_update", cpu=(torch.float32,), cuda=CUDA_REALS, sample=_sample)
