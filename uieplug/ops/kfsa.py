"""KFSA's fusion: MCFR-Net's equations 1 to 3."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops.activation import bias_activation
from uieplug.ops.backend import Kernel, is_card_real, is_observed, is_recorded, product_type
from uieplug.ops.frozen import Freezable, fold_batch_norm
from uieplug.ops.library import define, expect, expect_map, link_backward
from uieplug.ops.native import channels_last, launch, new_map


def kfsa_fuse(x: Tensor, w3: Tensor, w5: Tensor, w1: Tensor, bias: Tensor) -> Tensor:
    """relu(conv1x1(cat[dw3x3(x), dw5x5(x)]) + bias), with zero padding.

    x is (N, C, H, W) with any strides, w3 (C, 1, 3, 3), w5 (C, 1, 5, 5), w1 (K, 2C, 1, 1) and
    bias (K,). The result is (N, K, H, W).
    """
    expect_map("x", x)
    inputs = x, w3, w5, w1, bias
    if is_card_real(x) and not is_recorded(*inputs):
        if product_type(w1) is not w1.dtype or product_type(x) is not x.dtype:
            x, w3, w5, w1, bias = (tensor.to(product_type(x)) for tensor in inputs)
    elif is_observed(*inputs) or x.dtype is not torch.float32 or not FUSE.takes(x):
        return F.conv2d(depthwise_pair(x, w3, w5), w1, bias).relu_()
    outputs = w1.shape[0]
    _check_filters(x, w3, w5)
    expect("w1", w1, (outputs, 2 * x.shape[1], 1, 1), x)
    expect("bias", bias, (outputs,), x)
    return FUSE.run(x, w3, w5, w1, bias, variant=outputs)


def depthwise_pair(x: Tensor, w3: Tensor, w5: Tensor) -> Tensor:
    """cat[dw3x3(x), dw5x5(x)]: as much of the fusion as training allows before batch norm."""
    if not PAIR.takes(x):
        return _pair_twin(x, w3, w5)
    if torch.is_autocast_enabled(x.device.type):
        w3, w5 = w3.to(x.dtype), w5.to(x.dtype)
    return PAIR.run(x, w3, w5)


class KernelFusion(Freezable):
    """The fusion with its batch norm, which is folded into the 1×1 weights outside training."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.small = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.large = nn.Conv2d(channels, channels, 5, padding=2, groups=channels, bias=False)
        self.mix = nn.Conv2d(2 * channels, channels, 1, bias=False)
        self.norm = nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return self.norm(
                self.mix(depthwise_pair(x, self.small.weight, self.large.weight))
            ).relu()
        return kfsa_fuse(x, *self.derived(self._folded))

    def _folded(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.small.weight, self.large.weight, *fold_batch_norm(self.mix.weight, self.norm)


def _check_filters(x: Tensor, w3: Tensor, w5: Tensor) -> None:
    expect("w3", w3, (x.shape[1], 1, 3, 3), x)
    expect("w5", w5, (x.shape[1], 1, 5, 5), x)


def _fuse_twin(x: Tensor, w3: Tensor, w5: Tensor, w1: Tensor, bias: Tensor) -> Tensor:
    return F.conv2d(_pair_twin(x, w3, w5), w1, bias).relu_()


def _fuse_whole(x: Tensor, w3: Tensor, w5: Tensor, w1: Tensor, bias: Tensor) -> Tensor:
    n, _, h, w = x.shape
    out = new_map(x, n, w1.shape[0], h, w)
    weights = w3.contiguous(), w5.contiguous(), w1.contiguous(), bias.contiguous()
    launch("kfsa_fuse", x, x.shape, x.stride(), *weights, w1.shape[0], out)
    return out


def _fuse_in_steps(x: Tensor, w3: Tensor, w5: Tensor, w1: Tensor, bias: Tensor) -> Tensor:
    """In a wide layer the 1×1 is most of the work, and cuDNN has tensor cores for it."""
    return bias_activation(F.conv2d(_run_pair(x, w3, w5), w1), bias, None, "relu")


def _fused_pair(*inputs: Tensor) -> Tensor:
    return (_pair_operator if is_observed(*inputs) else _run_pair)(*inputs)


def _pair_twin(x: Tensor, w3: Tensor, w5: Tensor) -> Tensor:
    c = x.shape[1]
    return torch.cat(
        [F.conv2d(x, w3, padding=1, groups=c), F.conv2d(x, w5, padding=2, groups=c)], 1
    )


def _allocate_pair(x: Tensor, w3: Tensor, w5: Tensor) -> Tensor:
    expect_map("x", x)
    _check_filters(x, w3, w5)
    n, c, h, w = x.shape
    return new_map(x, n, 2 * c, h, w)


def _run_pair(x: Tensor, w3: Tensor, w5: Tensor) -> Tensor:
    out = _allocate_pair(x, w3, w5)
    launch("depthwise_pair", channels_last(x), x.shape, w3.contiguous(), w5.contiguous(), out)
    return out


def _allocate_gradients(grad: Tensor, x: Tensor, w3: Tensor, w5: Tensor) -> tuple[Tensor, ...]:
    return new_map(x, *x.shape), w3.new_empty(w3.shape), w5.new_empty(w5.shape)


def _run_pair_backward(grad: Tensor, x: Tensor, w3: Tensor, w5: Tensor) -> tuple[Tensor, ...]:
    n, c, h, w = x.shape
    expect("grad", grad, (n, 2 * c, h, w), x)
    grad_x, grad_w3, grad_w5 = _allocate_gradients(grad, x, w3, w5)
    parts = min(16, n * h) if x.is_cpu else min(512, 1 + n * h * w // 128)
    sums = x.new_empty((parts, 9 + 25, c), dtype=torch.promote_types(x.dtype, torch.float32))
    inputs = channels_last(grad), channels_last(x), x.shape, w3.contiguous(), w5.contiguous()
    launch("depthwise_pair_backward", *inputs, grad_x, sums, parts)
    taps = sums.sum(0).T
    grad_w3.view(c, 9).copy_(taps[:, :9])
    grad_w5.view(c, 25).copy_(taps[:, 9:])
    return grad_x, grad_w3, grad_w5


_pair_operator = define(
    "depthwise_pair(Tensor x, Tensor w3, Tensor w5) -> Tensor", _run_pair, _allocate_pair
)
link_backward(
    _pair_operator,
    define(
        "depthwise_pair_backward(Tensor grad, Tensor x, Tensor w3, Tensor w5)"
        " -> (Tensor, Tensor, Tensor)",
        _run_pair_backward,
        _allocate_gradients,
    ),
    _pair_twin,
)

FUSE = Kernel(
    "kfsa_fuse", _fuse_twin, {"whole": _fuse_whole, "steps": _fuse_in_steps}, cpu=(torch.float32,)
)
PAIR = Kernel(
    "depthwise_pair", _pair_twin, {"fused": _fused_pair}, cpu=(torch.float32, torch.float64)
)
