"""From a Scene's coarse map of open water to each pixel's share of it.

The map gives the water's own colour at each place, and a pixel near it is water as far as it has
that colour. So the water reaches right up to a diver's outline, and passes round a small fish.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.maps import CELL, blurred, fade, greatest_around, pooled, spread
from uieplug.correction.operators import fit_grid, shrink
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grid import stretched
from uieplug.correction.preview import Preview
from uieplug.correction.scene import Scene

CLEAR = 0.3  # how far colours vary in clear water, against its brightness
SLOPE_SCALE = 0.4  # the fit's limit on gains is for colours; a share of water must be steeper
OVERSHOOT = 0.06, 0.16  # a share this near to 0 or to 1 counts as that
MOST_CELLS = 48  # a side


@dataclass(frozen=True, eq=False)
class WaterOutline:
    values: Floats
    """(3, h, w): a small copy of the picture."""
    colours: Floats
    """The same in sRGB."""
    share: Floats
    """(h, w): how much of each pixel is open water."""

    @classmethod
    def of(cls, preview: Preview, space: Space | None, scene: Scene) -> Self:
        """The Scene may be that of a frame shortly before."""
        cells = [min(side, MOST_CELLS) for side in scene.water.shape]
        size = CELL * cells[0], CELL * cells[1]
        values = shrink(np.dstack(tuple(preview.planes)), *size)
        colours = space.to_srgb(values) if space else values.clip(0, 1)
        water, overlay = stretched(np.stack([scene.water, scene.overlay]), *cells)
        means = pooled(colours)
        # Haze brings a diver's colour near the water's, so differences are judged by the clarity.
        variety = math.sqrt(means.var((1, 2)).sum()) / (0.25 + float(_brightness(means).mean()))
        clarity = min(max(variety / CLEAR, 0.25), 1)

        sure = fade(water, 0.85, 0.5) * (1 - overlay)
        # What has swum in since the Scene was found must not pass for the water's colour.
        sure *= 0.02 + fade(apart(means, local_colour(means, sure, 3)) / clarity, 0.15, 0.4)
        nearness = blurred(greatest_around(water))  # the map stops short of outlines
        local = np.concatenate([local_colour(means, sure, 0.7), nearness[None]])
        local = stretched(local, *size)
        is_near = fade(local[3], 0.9, 0.5)
        return cls(
            values, colours, is_near * fade(apart(colours, local[:3]) / clarity, 0.035, 0.35)
        )

    def grid(self) -> Floats:
        """As `Grading.water`."""
        return following_edges(self.values, self.share)


def following_edges(values: Floats, share: Floats) -> Floats:
    """(4, h, w): a small picture's shares as local functions of its colours, for any size."""
    if not share.any():
        return np.zeros((4, 1, 1), np.float32)
    grid = fit_grid(values, np.stack([SLOPE_SCALE * share] * 3))[:4] / SLOPE_SCALE
    # A pixel on an outline is no water, but its water's side at full size is. So the offsets
    # come from its surroundings, and all is a little steeper.
    around = blurred(blurred(np.concatenate([values, share[None]])))
    grid[3] = around[3] - (grid[:3] * around[:3]).sum(0) - OVERSHOOT[0]
    return grid / (1 - sum(OVERSHOOT))


def local_colour(means: Floats, sure: Floats, cells: float) -> Floats:
    return np.divide(spread(means * sure, cells), spread(sure, cells) + 1e-30)


def apart(colours: Floats, water: Floats) -> Floats:
    """Water varies in brightness, so the square of a difference in hue counts twice."""
    way = colours - water
    in_brightness = np.square(_dot(way, water)) / (_dot(water, water) + 1e-6)
    distance = np.sqrt((2 * _dot(way, way) - in_brightness).clip(min=0))
    return np.divide(distance, 0.25 + _brightness(water))


def _brightness(colours: Floats) -> Floats:
    return np.maximum(colours[1], colours[2])


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.einsum("c...,c...", one, other))
