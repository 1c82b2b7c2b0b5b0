"""The norms: MCFR-Net's instance norm with PReLU, and UTR's layer norm."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops import native
from uieplug.ops.backend import Kernel, is_card_real, is_cpu_float, is_observed
from uieplug.ops.frozen import Freezable
from uieplug.ops.library import define, expect, expect_map, link_backward
from uieplug.ops.native import channels_last, launch, new_map

EPSILON = 1e-5
PIXELS_A_PART, MOST_PARTS = 128, 128


class NormPReLU(Freezable):
    """Each channel has its own scale, shift and negative slope."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.slope = nn.Parameter(torch.full((channels,), 0.25))

    def forward(self, x: Tensor) -> Tensor:
        if is_card_real(x):
            return NORM.run(x, *self.derived(self._in_float32))
        return (_fused if is_cpu_float(x) else _twin)(x, self.weight, self.bias, self.slope)

    def _in_float32(self) -> tuple[Tensor, ...]:
        return self.weight.float(), self.bias.float(), self.slope.float()


class ChannelNorm(nn.LayerNorm):
    """Layer norm with each position of a map as a token."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _twin(x: Tensor, weight: Tensor, bias: Tensor, slope: Tensor) -> Tensor:
    # A group for each channel is instance norm, and far faster on channels-last maps.
    return F.prelu(torch.group_norm(x, x.shape[1], weight, bias, EPSILON), slope)


def _twin_in_float32(x: Tensor, *parameters: Tensor) -> Tensor:
    """The kernels' parameters are float32, whatever x is. Autocast widens a norm's input too."""
    return _twin(x.float(), *parameters).to(x.dtype)


def _fused(*inputs: Tensor) -> Tensor:
    return (_operator if is_observed(*inputs) else _run)(*inputs)[0]


def _partial_sums(x: Tensor) -> tuple[Tensor, int] | tuple[()]:
    """A card adds up an image in parts, or a few channels would leave most of it idle."""
    if native.device_type(x) == "cpu":
        return ()
    n, c, h, w = x.shape
    parts = min(MOST_PARTS, -(-h * w // PIXELS_A_PART))
    return x.new_empty((n, parts, 3, c), dtype=torch.float32), parts


def _allocate(x: Tensor, *parameters: Tensor) -> tuple[Tensor, Tensor]:
    expect_map("x", x)
    n, c, h, w = x.shape
    moments = x.new_empty((n, 2, c), dtype=torch.float32)
    for parameter in parameters:
        expect("each parameter", parameter, (c,), moments)
    return new_map(x, n, c, h, w), moments


def _run(x: Tensor, *parameters: Tensor) -> tuple[Tensor, Tensor]:
    out, moments = _allocate(x, *parameters)
    dense = map(Tensor.contiguous, parameters)
    launch(
        "norm_prelu", channels_last(x), x.shape, *dense, EPSILON, moments, out, *_partial_sums(x)
    )
    return out, moments


def _allocate_gradients(grad: Tensor, x: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    expect("grad", grad, x.shape, x)
    return new_map(x, *x.shape), x.new_empty((x.shape[0], 3, x.shape[1]), dtype=torch.float32)


def _run_backward(grad: Tensor, x: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
    grad_x, sums = _allocate_gradients(grad, x)
    maps, dense = (channels_last(grad), channels_last(x)), map(Tensor.contiguous, rest)
    launch("norm_prelu_backward", *maps, x.shape, *dense, sums, grad_x, *_partial_sums(x))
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
link_backward(_operator, _differentiate, _twin_in_float32, extras=1)

NORM = Kernel("norm_prelu", _twin_in_float32, {"fused": _fused})
