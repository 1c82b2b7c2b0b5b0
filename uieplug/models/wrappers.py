"""What goes before and after a backbone to make it an enhancer."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.errors import UsageError
from uieplug.models.compact.frame import Balanced, Seeing
from uieplug.models.compact.heads import CELL, HEADS, SceneHead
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
    scene: bool,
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
    if scene and head == "contrast":
        return Seeing(first, make_backbone(width), SceneHead(width, CELL // stride), width, stride)
    return Balanced(first, make_backbone(width), HEADS[head](width), width, stride)


class Balance(nn.Module):
    replayable = True

    def __init__(self, tail: float = TAIL, max_gain: float = MAX_GAIN) -> None:
        super().__init__()
        self.tail, self.max_gain = tail, max_gain

    def forward(self, picture: Tensor) -> Tensor:
        return ops.colour_balance(picture, self.tail, self.max_gain)


class Direct(nn.Module):
    """As in the papers: the network paints the picture."""

    replayable = True

    def __init__(self, backbone: nn.Module, width: int) -> None:
        super().__init__()
        self.backbone, self.head = backbone, ops.Conv(width, 3, patch=1, activation="sigmoid")

    def forward(self, picture: Tensor) -> Tensor:
        return self.head(self.backbone(picture.contiguous(memory_format=torch.channels_last)))
