from typing import ClassVar

import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from uieplug.losses import FeatureLoss
from uieplug.plugin import Recipe
from uieplug.plugin.options import Options


class UtrRecipe(Recipe):
    """The paper's optimiser, rate, batch and loss. It gives no length: this is 100 EUVP epochs."""

    defaults: ClassVar[Options] = {
        "steps": 71_500,
        "batch_size": 16,
        "rate": 3.2e-3,
        "features": "vgg19",
        "feature_weights": "",
    }

    def make_extras(self) -> dict[str, nn.Module]:
        return {
            "features": FeatureLoss(self.settings["features"], self.settings["feature_weights"])
        }

    def make_optimisers(self) -> list[Optimizer]:
        return [AdamW(self.network.parameters(), self.settings["rate"], betas=(0.9, 0.999))]

    def loss(self, result: Tensor, reference: Tensor) -> Tensor:
        """Equation 6, with both weights at 1."""
        return F.mse_loss(result, reference) + self.extras["features"](result, reference)
