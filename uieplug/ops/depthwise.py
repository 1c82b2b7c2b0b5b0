"""A depthwise convolution for small maps."""

import torch
from torch import Tensor, nn

from uieplug.ops import native
from uieplug.ops.backend import is_cpu_inference
from uieplug.ops.frozen import Freezable
from uieplug.ops.library import expect, expect_map


class Depthwise(nn.Conv2d, Freezable):
    """Zero-padded, with a filter whose sides are odd."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        padding = height // 2, width // 2
        super().__init__(channels, channels, (height, width), padding=padding, groups=channels)

    def forward(self, input: Tensor) -> Tensor:
        if not is_cpu_inference(input, has_weights=True):
            return super().forward(input)
        expect_map("input", input, self.in_channels)
        out, x = native.new_map(input, *input.shape), native.channels_last(input)
        taps = self.derived(self._taps)
        native.launch("depthwise", x, x.shape, taps, self.bias, *self.kernel_size, out)
        return out

    def _taps(self) -> Tensor:
        expect("the weight", self.weight, self.weight.shape, torch.empty(0, dtype=torch.float32))
        return self.weight.flatten(1).T.contiguous()
