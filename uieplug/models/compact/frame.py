"""What a `compact` network puts around its backbone."""

from typing import Any

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.models.compact.heads import CELL, Head, SceneHead


class Balanced(nn.Module):
    """The network amends the colour balance, through smooth local colour matrices.

    The matrices act on both the raw and the balanced colours, so they can also undo the balance.
    """

    replayable = True

    def __init__(
        self, balance: nn.Module, backbone: nn.Module, head: Head, width: int, stride: int
    ) -> None:
        super().__init__()
        self.balance, self.stem = balance, ops.Conv(6, width, patch=stride)
        self.backbone = backbone
        self.gather = ops.Conv(width, width, patch=CELL // stride)
        self.head = head

    def forward(self, picture: Tensor) -> Tensor:
        balanced, both, fine = self._features(picture)
        return self._result(picture, balanced, both, self.head(self.gather(fine), both))

    def _features(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        balanced = self.balance(picture)
        both = torch.cat([picture, balanced], dim=1).sub_(0.5)
        return balanced, both, self.backbone(self.stem(both))

    def _result(self, picture: Tensor, balanced: Tensor, both: Tensor, matrices: Tensor) -> Tensor:
        change = ops.mix_colours(both, ops.keep_grey(matrices, picture, CELL))
        if not self.training:
            return change.add_(balanced).clamp_(0, 1)
        # A clipped pixel must still be able to come back.
        result = balanced + change
        return result + (result.clamp(0, 1) - result).detach()


class Seeing(Balanced):
    """Also finds the Scene, in the same pass."""

    head: SceneHead

    def forward(self, picture: Tensor, *, maps: bool = False) -> Any:
        """`maps` is for training: a wrapper for several processes passes on only this call."""
        both = self.with_maps(picture)
        return both if maps else both[0]

    def with_maps(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The result, and (N, 3, H / 8, W / 8) maps as `SceneHead` gives them."""
        balanced, both, fine = self._features(picture)
        matrices, maps = self.head.with_maps(fine, self.gather(fine), both)
        return self._result(picture, balanced, both, matrices), maps
