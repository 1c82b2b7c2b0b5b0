"""The norms: MCFR-Net's instance norm with PReLU, and UTR's layer norm."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops.backend import is_cpu_float, is_observed
from uieplug.ops.library import define, expect, expect_map, link_backward
from uieplug.ops.native import channels_last, launch, new_map

EPSILON = 1e-5


class NormPReLU(nn.Module):
    """Each channel has its own scale, shift and negative slope."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.slope = nn.Parameter(torch.full((channels,), 0.25))

    def forward(self, x: Tensor) -> Tensor:
        weight, bias, slope = self.weight, self.bias, self.slope
        if is_cpu_float(x):
            run = _operator if is_observed(x, weight, bias, slope) else _run
            return run(x, weight, bias, slope)[0]
        return _twin(x, weight, bias, slope)


class ChannelNorm(nn.LayerNorm):
    """Layer norm with each position of a map as a token."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _twin(x: Tensor, weight: Tensor, bias: Tensor, slope: Tensor) -> Tensor:
    # A group for each channel is instance norm, and far faster on channels-last maps.
    return F.prelu(torch.group_norm(x, x.shape[1], weight, bias, EPSILON), slope)


def _allocate(x: Tensor, *parameters: Tensor) -> tuple[Tensor, Tensor]:
    expect_map("x", x)
    n, c, h, w = x.shape
    for parameter in parameters:
        expect("each parameter", parameter, (c,), x)
    return new_map(x, n, c, h, w), x.new_empty((n, 2, c))


def _run(x: Tensor, *parameters: Tensor) -> tuple[Tensor, Tensor]:
    out, moments = _allocate(x, *parameters)
    dense = map(Tensor.contiguous, parameters)
    launch("norm_prelu", channels_last(x), x.shape, *dense, EPSILON, moments, out)
    return out, moments


def _allocate_gradients(grad: Tensor, x: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    expect("grad", grad, x.shape, x)
    return new_map(x, *x.shape), x.new_empty((x.shape[0], 3, x.shape[1]))


def _run_backward(grad: Tensor, x: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    grad_x, sums = _allocate_gradients(grad, x)
    maps, dense = (channels_last(grad), channels_last(x)), map(Tensor.contiguous, rest)
    launch("norm_prelu_backward", *maps, x.shape, *dense, sums, grad_x)
    return grad_x, sums


def _differentiate(grad: Tensor, *saved: Tensor) -> tuple[Tensor, ...]:
    grad_x, sums = _backward_operator(grad, *saved)
    return grad_x, *sums.sum(0)


_ARGUMENTS = "Tensor x, Tensor weight, Tensor bias, Tensor slope"
_operator = define(f"norm_prelu({_ARGUMENTS}) -> (Tensor, Tensor)", _run, _allocate)
_backward_operator = define(
    f"norm_prelu_backward(Tensor grad, {_ARGUMENTS}, Tensor moments) -> (Tensor, Tensor)",
    _run_backward,
    _allocate_gradients,
)
link_backward(_operator, _differentiate, _twin, extras=1)
