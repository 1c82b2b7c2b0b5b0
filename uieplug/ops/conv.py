"""A dense convolution with its batch norm and activation."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.ops import native, winograd
from uieplug.ops.activation import ACTIVATIONS, EPILOGUE
from uieplug.ops.backend import is_card_real, is_cpu_float, is_cpu_inference, is_recorded
from uieplug.ops.frozen import Freezable, fold_batch_norm
from uieplug.ops.library import expect, expect_map
from uieplug.runtime.native import ACTIVATIONS as KERNELS_ACTIVATIONS


class Conv(Freezable):
    """A zero-padded 3×3 convolution or, given `patch`, one whose size and stride are that."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        patch: int | None = None,
        bias: bool = True,
        batch_norm: bool = False,
        activation: str = "none",
    ) -> None:
        super().__init__()
        self.inputs, self.outputs, self.patch, self.activation = inputs, outputs, patch, activation
        self._activation_code = KERNELS_ACTIVATIONS.index(activation)
        size, stride, padding = (patch, patch, 0) if patch else (3, 1, 1)
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding, bias=bias and not batch_norm)
        self.norm = nn.BatchNorm2d(outputs) if batch_norm else None

    def forward(
        self, x: Tensor, more: Tensor | None = None, addend: Tensor | None = None
    ) -> Tensor:
        """`more` is joined behind x's channels; `addend`, (1, K, H, W), precedes the activation."""
        if (
            not self.training
            and is_cpu_inference(x, has_weights=True)
            and (self.patch or addend is None)
        ):
            return self._fused(x, more, addend)
        if more is not None:
            x = torch.cat([x, more], dim=1)
        if self.training:
            x = self._convolve_for_training(x)
            x = x if self.norm is None else self.norm(x)
        else:
            weight, bias = self.derived(self._folded)
            inputs = x, weight, x if addend is None else addend
            if bias is not None and is_card_real(x) and not is_recorded(*inputs, bias):
                return self._on_card(x, weight, bias, addend)
            x = F.conv2d(x, weight, bias, self.conv.stride, self.conv.padding)
        return ACTIVATIONS[self.activation](x if addend is None else x + addend.to(x.dtype))

    def _on_card(self, x: Tensor, weight: Tensor, bias: Tensor, addend: Tensor | None) -> Tensor:
        x = F.conv2d(x, weight, None, self.conv.stride, self.conv.padding)
        addend = None if addend is None else addend.to(x.dtype)
        variant = self.activation, addend is None
        return EPILOGUE.run(x, bias.to(x.dtype), addend, self.activation, variant=variant)

    def _convolve_for_training(self, x: Tensor) -> Tensor:
        # On a small map, transforming the weights at every step costs more than it saves.
        is_large = x.numel() >= 4 * self.inputs * self.outputs
        if self.patch or not (is_large and is_cpu_float(x)) or torch.is_autocast_enabled("cpu"):
            return self.conv(x)
        x, bias = winograd.conv3x3(x, self.conv.weight), self.conv.bias
        return x if bias is None else x + bias.view(-1, 1, 1)

    def _folded(self) -> tuple[Tensor, Tensor | None]:
        weight, bias = self.conv.weight, self.conv.bias
        if self.norm is not None:
            weight, bias = fold_batch_norm(weight, self.norm)
        return weight.to(memory_format=torch.channels_last), bias

    def _packed(self) -> tuple[Tensor, Tensor | None]:
        weight, bias = self._folded()
        expect("the weight", weight, weight.shape, torch.empty(0, dtype=torch.float32))
        return (native.pack_matrix if self.patch else winograd.pack)(weight), bias

    def _fused(self, x: Tensor, more: Tensor | None, addend: Tensor | None) -> Tensor:
        packed, bias = self.derived(self._packed)
        n, c, h, w = x.shape
        extra = self.inputs - c
        if more is None:
            expect_map("x", x, self.inputs)
        else:
            expect("more", more, (n, extra, h, w), x)
            more = native.channels_last(more)

        patch = self.patch or 1
        out = native.new_map(x, n, self.outputs, h // patch, w // patch)
        finish = self.outputs, self._activation_code, out
        if not self.patch:
            x = native.channels_last(x)
            native.launch("conv3x3", x, x.shape, more, extra, packed, bias, *finish)
            return out
        if more is not None:
            x = torch.cat([x, more], dim=1)
        if addend is not None:
            expect("addend", addend, (1, *out.shape[1:]), x)
            addend = native.channels_last(addend)
        native.launch("patch_conv", x, x.shape, x.stride(), patch, packed, bias, addend, *finish)
        return out
