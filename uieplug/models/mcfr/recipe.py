from typing import ClassVar

from torch import Tensor

from uieplug.losses import l1_ssim
from uieplug.plugin import Recipe
from uieplug.plugin.options import Options


class McfrRecipe(Recipe):
    """The paper's optimiser, rate, batch and loss. It gives no length: this is 100 epochs."""

    defaults: ClassVar[Options] = {"steps": 80_000, "batch_size": 4, "rate": 2e-4}

    def loss(self, result: Tensor, reference: Tensor) -> Tensor:
        return l1_ssim(result, reference)
