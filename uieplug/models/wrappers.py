"""What goes before and after a backbone to make it an enhancer."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.errors import UsageError
from uieplug.models.compact.heads import CELL, HEADS, Head
from uieplug.ops.balance import MAX_GAIN, TAIL
from uieplug.plugin.options import unknown

MakeBackbone = Callable[[int], nn.Module]
"""From its number of input channels to a module that returns `width` channels at the same size."""


def framed(
    make_backbone: MakeBackbone,
    width: int,
    *,
    stride: int,
    balance: bool,
    balance_tail: float,
    balance_max_gain: float,
    head: str,
) -> nn.Module:
    if width < 4 or width % 4:
        raise UsageError(f"width must be a positive multiple of 4, not {width}")
    if stride not in ((1, 2, 4) if balance else (1,)):
        raise UsageError(f"stride must be 1, or 2 or 4 behind the balance, not {stride}")
    if head not in HEADS:
        raise unknown("head", head, HEADS)
    if not balance:
        return Direct(make_backbone(3), width)
    first = Balance(balance_tail, balance_max_gain)
    return Balanced(first, make_backbone(width), HEADS[head](width), width, stride)


class Balance(nn.Module):
    def __init__(self, tail: float = TAIL, max_gain: float = MAX_GAIN) -> None:
        super().__init__()
        self.tail, self.max_gain = tail, max_gain

    def forward(self, picture: Tensor) -> Tensor:
        return ops.colour_balance(picture, self.tail, self.max_gain)


class Direct(nn.Module):
    """As in the papers: the network paints the picture."""

    def __init__(self, backbone: nn.Module, width: int) -> None:
        super().__init__()
        self.backbone, self.head = backbone, ops.Conv(width, 3, patch=1, activation="sigmoid")

    def forward(self, picture: Tensor) -> Tensor:
        return self.head(self.backbone(picture.contiguous(memory_format=torch.channels_last)))


class Balanced(nn.Module):
    """The network amends the colour balance, through smooth local colour matrices.

    The matrices act on both the raw and the balanced colours, so they can also undo the balance.
    """

    def __init__(
        self, balance: Balance, backbone: nn.Module, head: Head, width: int, stride: int
    ) -> None:
        super().__init__()
        self.balance, self.stem = balance, ops.Conv(6, width, patch=stride)
        self.backbone = backbone
        self.gather = ops.Conv(width, width, patch=CELL // stride)
        self.head = head

    def forward(self, picture: Tensor) -> Tensor:
        balanced = self.balance(picture)
        both = torch.cat([picture, balanced], dim=1).sub_(0.5)
        features = self.gather(self.backbone(self.stem(both)))
        change = ops.mix_colours(both, ops.keep_grey(self.head(features, both), picture, CELL))
        if not self.training:
            return change.add_(balanced).clamp_(0, 1)
        # A clipped pixel must still be able to come back.
        result = balanced + change
        return result + (result.clamp(0, 1) - result).detach()
