from functools import partial
from typing import Any

from torch import Tensor, nn

from uieplug import ops
from uieplug.models.mcfr.blocks import AFAE, KFSA, RDAM, BasicBlock, MakeKFSA
from uieplug.models.mcfr.mffd import MFFD
from uieplug.models.unet import Encoder, UNetDecoder, level_widths
from uieplug.models.wrappers import framed


class MCFRNet(nn.Module):
    """Encoder, AFAE on each level, RDAM on the deepest, and a decoder whose skips MFFD makes."""

    def __init__(
        self, inputs: int, *, width: int, kfsa: MakeKFSA, afae: bool, rdam: bool, mffd: bool
    ) -> None:
        super().__init__()
        widths = level_widths(width)
        self.encoder = Encoder(BasicBlock, inputs, widths)
        self.afae = nn.ModuleList(AFAE(c, kfsa) if afae else nn.Identity() for c in widths)
        self.rdam = RDAM(widths[-1], kfsa) if rdam else nn.Identity()
        self.mffd = MFFD(widths) if mffd else nn.Identity()
        self.join = ops.Conv(2 * widths[-1], widths[-1], patch=1, activation="silu")
        self.decoder = UNetDecoder(BasicBlock, widths[-1], widths[:-1])

    def forward(self, x: Tensor) -> Tensor:
        levels = [afae(level) for afae, level in zip(self.afae, self.encoder(x), strict=True)]
        *skips, deepest = self.mffd(levels)
        return self.decoder(self.join(self.rdam(levels[-1]), deepest), skips)


def build(
    *, width: int, head_size: int, key_grid: int, afae: bool, rdam: bool, mffd: bool, **frame: Any
) -> nn.Module:
    kfsa = partial(KFSA, head_size=head_size, key_grid=key_grid)
    backbone = partial(MCFRNet, width=width, kfsa=kfsa, afae=afae, rdam=rdam, mffd=mffd)
    return framed(backbone, width, **frame)
