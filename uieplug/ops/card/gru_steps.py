"""The ConvGRU as fused steps round cuDNN's products, which run on tensor cores.

z's and r's convolutions are stacked, and every bias is left to the gates. A gate's two convolutions
have no activation between them, so they can also be composed into one 3×3. That doubles the
arithmetic and halves the launches, which a large card may prefer.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.native import channels_last, launch, new_map


class StackedGates(NamedTuple):
    zr: list[Tensor]
    """The weights of the convolutions that give z and r, in their order."""
    q: list[Tensor]
    biases: Tensor
    """As csrc/cuda/kernels.inc says."""


def stack(weights: list[Tensor], composed: bool) -> StackedGates:
    """From each gate's four tensors in turn."""
    rows, row_biases, columns, column_biases = (
        torch.stack(weights[i::4]).float() for i in range(4)
    )
    biases = (columns[..., 0] * row_biases[:, None, :, None]).sum(2).mT.contiguous()
    biases[:, 1] += column_biases
    layers = [rows, columns]
    if composed:
        layers = [torch.einsum("gomy,gmix->goiyx", columns[..., 0], rows[..., 0, :])]
    zr, q = (
        [channels_last(layer[gates].flatten(0, 1).to(weights[0].dtype)) for layer in layers]
        for gates in (slice(2), slice(2, 3))
    )
    return StackedGates(zr, q, biases)


def update(h: Tensor, x: Tensor, gates: StackedGates) -> Tensor:
    h, out = channels_last(h), new_map(h, *h.shape)
    joined = channels_last(torch.cat([x, h], dim=1))
    zr = _convolve(joined, gates.zr)
    launch("gru_reset_joined", zr, h, h.shape, gates.biases, joined)
    launch("gru_blend_joined", zr, _convolve(joined, gates.q), h, h.shape, gates.biases, out)
    return out


def _convolve(x: Tensor, layers: list[Tensor]) -> Tensor:
    for weight in layers:
        _, inputs, height, width = weight.shape
        x = F.conv2d(x, weight, padding=(height // 2, width // 2), groups=x.shape[1] // inputs)
    return channels_last(x)
