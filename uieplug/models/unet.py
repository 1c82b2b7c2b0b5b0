"""The U shape that both networks share."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn

from uieplug import ops

Block = Callable[[int, int], nn.Module]
"""From input and output channels to a module that takes one map, or two to be joined."""


def level_widths(width: int) -> list[int]:
    return [width, 2 * width, 4 * width, 8 * width]


class TwoBlocks(nn.Module):
    def __init__(self, block: Block, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = block(inputs, outputs), block(outputs, outputs)

    def forward(self, x: Tensor, more: Tensor | None = None) -> Tensor:
        return self.second(self.first(x, more))


class Encoder(nn.ModuleList):
    """Returns every level's features, finest first; each level is half the size of the last."""

    def __init__(self, block: Block, inputs: int, widths: Sequence[int]) -> None:
        super().__init__(TwoBlocks(block, *pair) for pair in pairwise([inputs, *widths]))

    def forward(self, x: Tensor) -> list[Tensor]:
        levels: list[Tensor] = []
        for stage in self:
            levels.append(stage(ops.max_pool(levels[-1]) if levels else x))
        return levels


class Up(nn.Module):
    def __init__(self, block: Block, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = ops.Conv(inputs, outputs, patch=1, bias=False)
        self.blocks = TwoBlocks(block, 2 * outputs, outputs)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.blocks(ops.resize(self.narrow(x), skip.shape[2:]), skip)


class UNetDecoder(nn.ModuleList):
    """Climbs from a coarse map through the skips, whose `widths` are given finest first."""

    def __init__(self, block: Block, inputs: int, widths: Sequence[int]) -> None:
        super().__init__(Up(block, *pair) for pair in pairwise([inputs, *reversed(widths)]))

    def forward(self, x: Tensor, skips: Sequence[Tensor]) -> Tensor:
        for stage, skip in zip(self, reversed(skips), strict=True):
            x = stage(x, skip)
        return x


def attention(channels: int, head_size: int, key_grid: int) -> ops.PooledAttention:
    if head_size < 1 or key_grid < 1:
        raise ValueError("head_size and key_grid must be at least 1")
    return ops.PooledAttention(channels, max(1, channels // head_size), key_grid)
