from functools import partial
from typing import Any

from torch import Tensor, nn

from uieplug import ops
from uieplug.errors import UsageError
from uieplug.models.plugin import FRAME
from uieplug.models.unet import Encoder, UNetDecoder, level_widths
from uieplug.models.utr.bottleneck import GlobalContext, ResidualBlock
from uieplug.models.utr.rmsfm import RMSFM
from uieplug.models.wrappers import framed

conv_block = partial(ops.Conv, batch_norm=True, activation="relu")


class UTR(nn.Module):
    """A U-Net whose bottleneck gains global context and R-MSFM's displacement map."""

    def __init__(
        self,
        inputs: int,
        *,
        width: int,
        transformer: bool,
        layers: int,
        head_size: int,
        key_grid: int,
        rmsfm: bool,
        iterations: int,
    ) -> None:
        super().__init__()
        if layers < 1 or not 1 <= iterations <= 256:
            raise UsageError("layers must be at least 1, and iterations from 1 to 256")
        widths = level_widths(width)
        self.encoder = Encoder(conv_block, inputs, widths)
        self.context = (
            GlobalContext(widths[-1], layers, head_size, key_grid) if transformer else nn.Identity()
        )
        self.residual = ResidualBlock(widths[-1])
        self.rmsfm = RMSFM(widths, iterations) if rmsfm else None
        self.decoder = UNetDecoder(conv_block, widths[-1], widths)

    def forward(self, x: Tensor) -> Tensor:
        levels = self.encoder(x)
        x = self.residual(self.context(ops.max_pool(levels[-1])))
        if self.rmsfm is not None:
            x = x + self.rmsfm(levels)
        return self.decoder(x, levels)


def build(*, width: int, **options: Any) -> nn.Module:
    frame = {name: options.pop(name) for name in FRAME}
    return framed(partial(UTR, width=width, **options), width, **frame)
