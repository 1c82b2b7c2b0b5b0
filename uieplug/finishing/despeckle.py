"""Taking out backscatter and marine snow: each speck is covered with the ground around it."""

import math
from typing import NamedTuple

import numpy as np

from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Opponents
from uieplug.finishing.specks import KNOTS, specks_in
from uieplug.finishing.stage import Stage

BIAS, CAUTION = -1.3, 4.0
"""The network's log-odds gain this at an amount of 1, and lose so much for each factor of e less.
So a small amount takes out the plainest specks wholly, rather than all of them in part."""
GRAIN = 1.5  # how much of the finest detail stays under a patch, in units of the noise


class Patches(NamedTuple):
    grain: float
    """The most of it that stays."""
    specks: Floats

    def within(self, window: Window) -> Floats:
        """The specks that touch it, placed from its corner."""
        x, y, radius = (
            self.specks[:, 0] - window.left,
            self.specks[:, 1] - window.top,
            self.specks[:, 2],
        )
        beyond = np.maximum.reduce([-x, -y, x - window.width, y - window.height])
        return np.column_stack([x, y, self.specks[:, 2:]])[beyond < radius]


class Despeckle(Stage[Patches]):
    control, margin, needs_scene = "despeckle", 1, True

    def measured(self, whole: WholePicture) -> Patches:
        specks = specks_in(whole.samples, whole.water, BIAS + CAUTION * math.log(self.amount))
        assert whole.scene is not None
        if (is_text := whole.scene.overlaid(*whole.water.shape)) is not None:  # and its points
            cells = specks[:, 1::-1] / whole.samples.size * is_text.shape
            rows, columns = cells.astype(int).clip(0, np.subtract(is_text.shape, 1)).T
            specks = specks[~is_text[rows, columns]]
        return Patches(GRAIN * math.sqrt(whole.luma_noise[0]), specks)

    def settings(self, measured: Patches, window: Window) -> Floats:
        specks = measured.within(window)
        return np.concatenate([[measured.grain, len(specks)], specks.ravel()])

    def twin(self, picture: Opponents, measured: Patches, window: Window) -> Opponents:
        wide = np.pad(picture.luma, ((0, 0), (1, 1)), "edge")
        detail = 0.8 * picture.luma - 0.4 * (wide[:, :-2] + wide[:, 2:])
        grain = detail.clip(-measured.grain, measured.grain)
        luma, blue, red = (plane.copy() for plane in picture[:3])
        for speck in measured.within(window):
            (x, y, radius, feather, cover), grounds = speck[:5], speck[5:14].reshape(3, 3)
            for plane, (value, per_column, per_row) in zip((luma, blue, red), grounds, strict=True):
                step = 2 if picture.is_subsampled and plane is not luma else 1
                rows, down = _span(y, radius, step, plane.shape[0])
                columns, across = _span(x, radius, step, plane.shape[1])
                away, part = np.hypot(across, down[:, None]), plane[rows, columns]
                added = part - (value + per_column * across + per_row * down[:, None])
                if plane is luma:
                    most = np.interp(away, np.linspace(0, radius, KNOTS), speck[15:])
                    added = (added - grain[rows, columns]).clip(speck[14], most)
                part -= cover * ((radius - away) / feather).clip(0, 1) * added
        return Opponents(luma, blue, red, picture.is_subsampled)


def _span(middle: float, radius: float, step: int, side: int) -> tuple[slice, Floats]:
    """The samples that may lie within a speck, and their way from its middle."""
    first, last = (
        min(max(int(at // step), 0), side) for at in (middle - radius, middle + radius + step)
    )
    places = step * np.arange(first, last, dtype=np.float32) + np.float32(step - 1) / 2
    return slice(first, last), places - middle
