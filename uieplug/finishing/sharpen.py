"""Restoring the detail that a lens, a port and the water have blurred."""

import numpy as np

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.pyramid import around
from uieplug.finishing.samples import Opponents
from uieplug.finishing.stage import Stage, grid_settings, laid_over

MOST = 4.0  # the gain on the finest detail, at an amount of 1
BINOMIAL = np.outer([1, 2, 1], [1, 2, 1]).astype(np.float32) / 16
ABOVE_NOISE, IN_WATER = 4.0, 6.0
"""Nine pixels of pure noise seldom span more than so many times its deviation. In open water
they must span some times more to count as detail, and what spans twice as much counts wholly."""


class Sharpen(Stage[Floats]):
    """An unsharp mask on brightness. No pixel passes its neighbours, so an edge gets no halo."""

    control, margin, needs_scene = "sharpen", 1, True

    def measured(self, whole: WholePicture) -> Floats:
        """(1, h, w): one over the least span that is detail."""
        noise = np.sqrt(whole.luma_noise[:2] @ [1, 2])
        return whole.no_finer(
            1 / (ABOVE_NOISE * noise * (1 + (IN_WATER - 1) * whole.water[None] ** 2))
        )

    def settings(self, measured: Floats, window: Window) -> Floats:
        return np.append(self.amount, grid_settings(measured, window))

    def twin(self, picture: Opponents, measured: Floats, window: Window) -> Opponents:
        luma, near = picture.luma, around(picture.luma)
        low, high = near.min((0, 1)), near.max((0, 1))
        share = ((high - low) * laid_over(measured, window)[0] - 1).clip(0, 1)
        detail = luma - np.einsum("ij,ij...", BINOMIAL, near)
        return picture._replace(luma=(luma + MOST * self.amount * share * detail).clip(low, high))
