"""Multi-scale feature fusion decoding: equations 7 to 9."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uieplug import ops
from uieplug.models.mcfr.blocks import BasicBlock
from uieplug.models.unet import TwoBlocks

FUSED_LEVEL = 1  # all levels meet at this one's size


class FAM(nn.Module):
    """Feature alignment: a common width, then a common size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.unify = ops.Conv(inputs, outputs, patch=1)

    def forward(self, x: Tensor, size: Sequence[int]) -> Tensor:
        return ops.resize(self.unify(x), size)


class FIM(nn.Module):
    """Feature integration: one level's skip from the fused map, made at the smaller size."""

    def __init__(self, inputs: int, outputs: int, level: int) -> None:
        super().__init__()
        self.level = level
        self.adjust = ops.Conv(inputs, outputs)
        self.blocks = TwoBlocks(BasicBlock, outputs, outputs)

    def forward(self, x: Tensor, size: Sequence[int]) -> Tensor:
        x = self.blocks(self.adjust(ops.resize(x, size) if self.level > FUSED_LEVEL else x))
        return ops.resize(x, size) if self.level < FUSED_LEVEL else x


class MFFD(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        common = widths[0]
        self.align = nn.ModuleList(FAM(width, common) for width in widths)
        self.fuse = ops.Conv(len(widths) * common, common)
        self.integrate = nn.ModuleList(FIM(common, width, i) for i, width in enumerate(widths))

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        size = levels[FUSED_LEVEL].shape[2:]
        stages = [fam(x, size) for fam, x in zip(self.align, levels, strict=True)]
        fused = self.fuse(torch.cat(stages, dim=1))
        return [fim(fused, x.shape[2:]) for fim, x in zip(self.integrate, levels, strict=True)]
