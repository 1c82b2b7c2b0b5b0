"""The basic block, and the three modules built on attention."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.models.unet import attention

MakeKFSA = Callable[[int], nn.Module]


class BasicBlock(nn.Module):
    """Convolution, instance norm, PReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv, self.norm = ops.Conv(inputs, outputs, bias=False), ops.NormPReLU(outputs)

    def forward(self, x: Tensor, more: Tensor | None = None) -> Tensor:
        return self.norm(self.conv(x, more))


class KFSA(nn.Module):
    """Kernel fusion self-attention: equations 1 to 4."""

    def __init__(self, channels: int, head_size: int, key_grid: int) -> None:
        super().__init__()
        self.fuse = ops.KernelFusion(channels)
        self.project = ops.Conv(channels, channels, patch=1)
        self.attend = attention(channels, head_size, key_grid)

    def forward(self, x: Tensor) -> Tensor:
        return self.attend(self.project(self.fuse(x), addend=ops.position_encoding(x)))


class AFAE(nn.Module):
    """Adaptive feature aggregation enhancement: one untouched branch and three through KFSA."""

    def __init__(self, channels: int, kfsa: MakeKFSA) -> None:
        super().__init__()
        inner = max(channels // 2, 16)
        self.enter = ops.Conv(channels, inner, patch=1, batch_norm=True, activation="silu")
        self.branches = nn.ModuleList(kfsa(inner) for _ in range(3))
        self.merge = ops.Conv(4 * inner, channels, patch=1, activation="silu")

    def forward(self, x: Tensor) -> Tensor:
        x = self.enter(x)
        return self.merge(torch.cat([x, *(branch(x) for branch in self.branches)], dim=1))


class RDAM(nn.Module):
    """Residual dual attention: equations 5 and 6."""

    def __init__(self, channels: int, kfsa: MakeKFSA) -> None:
        super().__init__()
        self.first, self.second = kfsa(channels), kfsa(channels)

    def forward(self, x: Tensor) -> Tensor:
        enhanced = self.first(x)
        return self.second(enhanced + x) + enhanced
