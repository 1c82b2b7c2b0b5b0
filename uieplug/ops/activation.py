"""What follows a convolution's product: its bias, an addend and its activation."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.backend import Kernel
from uieplug.ops.library import expect
from uieplug.ops.native import channels_last, launch, new_map
from uieplug.runtime.native import ACTIVATIONS as KERNELS_ACTIVATIONS

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu_,
    "silu": F.silu,
    "tanh": torch.tanh_,
    "sigmoid": torch.sigmoid_,
}


def bias_activation(x: Tensor, bias: Tensor, addend: Tensor | None, activation: str) -> Tensor:
    """In one pass on a card, where PyTorch takes one for each. There is no backward kernel."""
    expect("the bias", bias, (x.shape[1],), x)
    if addend is not None:
        expect("addend", addend, (1, *x.shape[1:]), x)
        addend = channels_last(addend)
    out, code = new_map(x, *x.shape), KERNELS_ACTIVATIONS.index(activation)
    launch("bias_activation", channels_last(x), x.shape, bias.contiguous(), addend, code, out)
    return out


def _twin(x: Tensor, bias: Tensor, addend: Tensor | None, activation: str) -> Tensor:
    x = x + bias.view(-1, 1, 1)
    return ACTIVATIONS[activation](x if addend is None else x.add_(addend))


EPILOGUE = Kernel("bias_activation", _twin, {"fused": bias_activation})
