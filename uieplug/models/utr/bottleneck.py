"""The Transformer, and its fusion with the convolutional features."""

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.models.unet import attention


class TransformerLayer(nn.Module):
    def __init__(self, channels: int, head_size: int, key_grid: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(
            ops.ChannelNorm(channels), attention(channels, head_size, key_grid)
        )
        self.feed_forward = nn.Sequential(
            ops.ChannelNorm(channels),
            ops.Conv(channels, 2 * channels, patch=1, activation="silu"),
            ops.Conv(2 * channels, channels, patch=1),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attend(x)
        return x + self.feed_forward(x)


class Transformer(nn.Module):
    """Learns one position for each cell of the key grid, and stretches them to any other size."""

    def __init__(self, channels: int, layers: int, head_size: int, key_grid: int) -> None:
        super().__init__()
        stack = [TransformerLayer(channels, head_size, key_grid) for _ in range(layers)]
        self.positions = nn.Parameter(0.02 * torch.randn(1, channels, key_grid, key_grid))
        self.layers = nn.Sequential(*stack, ops.ChannelNorm(channels))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x + ops.resize(self.positions, x.shape[2:]))


class AxialFusion(nn.Module):
    """Gated addition of the attended features, with a gate that looks along each axis."""

    REACH = 7

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.join = ops.Conv(2 * channels, channels, patch=1, activation="silu")
        self.down = ops.Depthwise(channels, self.REACH, 1)
        self.across = ops.Depthwise(channels, 1, self.REACH)

    def forward(self, local: Tensor, attended: Tensor) -> Tensor:
        gate = self.across(self.down(self.join(local, attended))).sigmoid()
        return torch.addcmul(local, gate, attended)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = ops.Conv(channels, channels, batch_norm=True, activation="relu")
        self.second = ops.Conv(channels, channels, batch_norm=True)

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.second(self.first(x))).relu_()


class GlobalContext(nn.Module):
    def __init__(self, channels: int, layers: int, head_size: int, key_grid: int) -> None:
        super().__init__()
        self.transformer = Transformer(channels, layers, head_size, key_grid)
        self.fusion = AxialFusion(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.fusion(x, self.transformer(x))
