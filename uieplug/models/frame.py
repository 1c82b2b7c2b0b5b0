"""What goes before and after a backbone to make it an enhancer."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.errors import UsageError
from uieplug.ops.balance import MAX_GAIN, TAIL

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
) -> nn.Module:
    if width < 4 or width % 4:
        raise UsageError(f"width must be a positive multiple of 4, not {width}")
    if stride not in ((1, 2, 4) if balance else (1,)):
        raise UsageError(f"stride must be 1, or 2 or 4 behind the balance, not {stride}")
    if not balance:
        return Direct(make_backbone(3), width)
    return Balanced(Balance(balance_tail, balance_max_gain), make_backbone(width), width, stride)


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

    CELL = 8  # pixels a side that share one matrix

    def __init__(self, balance: Balance, backbone: nn.Module, width: int, stride: int) -> None:
        super().__init__()
        self.balance, self.stem = balance, ops.Conv(6, width, patch=stride)
        self.backbone = backbone
        self.gather = ops.Conv(width, width, patch=self.CELL // stride)
        self.head = MatrixHead(width)

    def forward(self, picture: Tensor) -> Tensor:
        balanced = self.balance(picture)
        both = torch.cat([picture, balanced], dim=1) - 0.5
        features = self.gather(self.backbone(self.stem(both)))
        matrices = self.head(features, ops.cell_means(both, self.CELL))
        result = balanced + ops.mix_colours(both, matrices.to(both.dtype))
        clipped = result.clamp(0, 1)
        # In training, a clipped pixel must still be able to come back.
        return result + (clipped - result).detach() if self.training else clipped


class MatrixHead(nn.Module):
    """Predicts each cell's 3×7 matrix. It starts at zero, where the result is the balance's.

    The backbone's norms remove the very cast that is to be corrected, so the head is also given
    the cells' colours and their statistics over the picture.
    """

    HIDDEN, SCENE, TERMS = 32, 96, 21
    undo: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.describe = ops.Conv(width + 6, self.HIDDEN, patch=1, activation="silu")
        self.scene = nn.Sequential(
            nn.Linear(self.HIDDEN + 4 * 6, self.SCENE),
            nn.SiLU(),
            nn.Linear(self.SCENE, self.SCENE),
            nn.SiLU(),
            nn.Linear(self.SCENE, 2 * self.HIDDEN),
        )
        self.refine = ops.Conv(self.HIDDEN, self.HIDDEN, patch=1, activation="silu")
        self.predict = ops.Conv(self.HIDDEN, self.TERMS + 1, patch=1)
        for parameter in self.predict.parameters():
            nn.init.zeros_(parameter)
        # One more output moves straight from the balanced colours back to the raw ones.
        undo = torch.cat([torch.eye(3), -torch.eye(3), torch.zeros(3, 1)], dim=1)
        self.register_buffer("undo", undo.view(1, -1, 1, 1), persistent=False)

    def forward(self, features: Tensor, colours: Tensor) -> Tensor:
        cells = self.describe(features, 4 * colours)
        values = colours.flatten(2)
        mean = values.mean(2, keepdim=True)
        spread = ((values - mean).square().mean(2) + 1e-5).log() / 2 + 2
        summary = [cells.mean((2, 3)), 4 * mean[..., 0], spread, values.amin(2), values.amax(2)]
        scale, shift = self.scene(torch.cat(summary, dim=1))[..., None, None].chunk(2, dim=1)
        terms = self.predict(self.refine(torch.addcmul(shift, cells, 1 + scale)))
        return torch.addcmul(terms[:, :-1] / 4, terms[:, -1:], self.undo)
