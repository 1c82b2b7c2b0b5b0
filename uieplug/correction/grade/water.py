"""Finding a picture's open water, before any correction.

Colour alone cannot: sand may be just as teal. Open water is also smooth over a wide area. Such
places give the water's own colour nearby, and a pixel is water as far as it has that colour. So
the water reaches right up to a diver's outline.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.grade.maps import CELL, blurred, distances, fade, pooled, quantile, spread
from uieplug.correction.operators import fit_grid, shrink
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grid import stretched
from uieplug.correction.preview import Preview
from uieplug.correction.temporal.motion import LEVEL, Motion

CELLS = 1000  # in a picture
ROUGH_OVER_NOISE, ROUGH = 2.5, (0.35 * LEVEL, 0.7 * LEVEL)
"""A cell is rough at this many times the water's own noise, but within these bounds."""
CLEAR = 0.3  # how far colours vary in clear water, against its brightness
SOFTEST_SHAPE = 0.037  # how far a cell must lie from its neighbours to be rough
SLOPE_SCALE = 0.4  # the fit's limit on gains is for colours; a share of water must be steeper
OVERSHOOT = 0.06, 0.16  # a share this near to 0 or to 1 counts as that
SECONDS_REMEMBERED = 0.4  # and half that while the camera moves


def open_water(preview: Preview, space: Space | None) -> Floats:
    """As `Grading.water`."""
    picture = SmallPicture.of(preview, space)
    return picture.grid(picture.places())


class WaterWatcher:
    """`open_water` for one stream's frames, in order.

    Outlines follow each frame. The smooth places, which a codec's noise would make flicker, are
    remembered for a moment.
    """

    def __init__(self, space: Space | None) -> None:
        self._space = space
        self._places: Floats = np.empty(0)

    def __call__(self, preview: Preview, motion: Motion) -> Floats:
        picture = SmallPicture.of(preview, self._space)
        places = picture.places()
        if not motion.starts_shot:
            kept = math.exp(-motion.step * min(motion.pace, 2) / SECONDS_REMEMBERED)
            # The water's colour is this frame's wherever it is known, or it would lag behind a pan.
            colours = places + 0.1 * self._places
            sure = places[3] + kept * (self._places[3] - places[3])
            places = colours * (sure / (colours[3] + 1e-12))
        self._places = places
        return picture.grid(places)


@dataclass(frozen=True, eq=False)
class SmallPicture:
    values: Floats
    """(3, h, w), in whole cells."""
    colours: Floats
    """The same in sRGB."""
    means: Floats
    """Of each cell's colours."""
    clarity: float
    """Up to 1. Haze brings a diver's colour near the water's, so differences are judged by this."""

    @classmethod
    def of(cls, preview: Preview, space: Space | None) -> Self:
        _, height, width = preview.planes.shape
        down = min(max(1, round(math.sqrt(CELLS * height / width))), CELLS)
        size = CELL * down, CELL * max(1, round(CELLS / down))
        values = shrink(np.dstack(tuple(preview.planes)), *size)
        colours = space.to_srgb(values) if space else values.clip(0, 1)
        means = pooled(colours)
        variety = math.sqrt(means.var((1, 2)).sum()) / (0.25 + float(_brightness(means).mean()))
        return cls(values, colours, means, min(max(variety / CLEAR, 0.25), 1))

    def places(self) -> Floats:
        """(4, down, across): each cell's colour times how surely it is open water, and that."""
        means = self.means
        possible = _could_be_water(means)
        roughness = self._roughness(possible)
        smooth = fade(roughness, 0.45, 1) * possible
        # From its heart the water goes as far as it can without crossing a shape.
        heart, is_wide = self._heart(smooth)
        way = distances(2 * (1 - heart), (roughness - 0.8).clip(0, 4) + 2 * (1 - possible))
        sure = smooth * fade(way, 0.35, 1.4)
        # Water behind a diver or between rocks has the same colour, and sand is redder.
        around = spread(means * sure, 6) / (spread(sure, 6) + 1e-12)
        sunlit = fade(self._apart_but_for_sun(means, around), 0.11, 0.28)
        sunlit *= fade(blurred(roughness), 0.48, 0.68)
        alike = np.maximum(fade(self._apart(means, around), 0.11, 0.28), sunlit)
        alike *= fade(blurred(blurred(smooth)), 0.35, 0.1)
        sure = np.maximum(sure, smooth * alike) * is_wide
        sure *= fade((_redness(means) - _redness(around)) / self.clarity, 0.03, 0.1)
        return np.concatenate([means * sure, sure[None]])

    def share(self, places: Floats) -> Floats:
        """(h, w): how much of each pixel is open water."""
        wide = spread(places, 3)
        both = blurred(places) + 0.1 * wide
        local = np.concatenate([both[:3] / (both[3] + 1e-12), wide[3:]])
        local = stretched(local, *self.colours.shape[1:])
        water, nearness = local[:3], local[3]
        # Far from any sure place, as within a shoal, only a close match counts.
        apart = self._apart(self.colours, water) + 0.125 * fade(nearness, 0, 0.25)
        return fade(nearness, 0.2, 0) * fade(apart, 0.035, 0.35)

    def grid(self, places: Floats) -> Floats:
        """The share as local functions of colour, which follow edges at any size."""
        if not places[3].any():
            return np.zeros((4, 1, 1), np.float32)
        share = self.share(places)
        grid = fit_grid(self.values, np.stack([SLOPE_SCALE * share] * 3))[:4] / SLOPE_SCALE
        # A pixel on an outline is no water, but its water's side at full size is. So the offsets
        # come from its surroundings, and all is a little steeper.
        around = blurred(blurred(np.concatenate([self.values, share[None]])))
        grid[3] = around[3] - (grid[:3] * around[:3]).sum(0) - OVERSHOOT[0]
        return grid / (1 - sum(OVERSHOOT))

    def _heart(self, smooth: Floats) -> tuple[Floats, float]:
        """The widest smooth places, and how far they are wide enough to be open water at all."""
        # Of two wide places the redder is the nearer, and so is sand.
        means = self.means
        weights, redness = smooth * spread(smooth, 4), _redness(means) / self.clarity
        smooth = smooth * fade(redness - quantile(redness, weights, 0.2), 0.3, 0.6)
        # In green murk the water is the brightest thing, and a dark smooth place alone is a suit.
        brightness = _brightness(means)
        is_suit = fade(brightness / (brightness.mean() + 0.01), 0.9, 1.05)
        is_suit *= fade(means[2] / (means[1] + 0.02), 0.4, 0.6)
        width, without_suits = spread(np.stack([smooth, smooth * (1 - is_suit)]), 4)
        # A plain suit or tank is smooth too, and has water all around, but not its colour.
        usual = np.array([quantile(channel, smooth * weights, 0.5) for channel in means])
        smooth *= fade(self._apart_but_for_sun(means, usual[:, None, None]), 0.085, 0.17)
        heart = smooth * fade(width, 0.9 * width.max(), 0.52 * width.max() - 1e-6)
        return heart, float(fade(without_suits.max(), 0.44, 0.19))

    def _roughness(self, possible: Floats) -> Floats:
        """Each cell's, where 1 is too much for water."""
        means, (red, green, blue) = self.means, self.colours
        light = (red + 2 * green + blue) / 4
        # By the mean of the roots, so that one small fish does not spoil a cell.
        detail = pooled(np.sqrt(abs(light - blurred(light)))) ** 2
        detail /= np.sqrt(0.14 + 0.9 * _brightness(means))
        # The water's own noise sets the scale, so that in haze a faint ripple still counts.
        has_no_say = (possible < 0.5) | (_brightness(means) > 0.9)  # near white there is no noise
        noise = np.sort(blurred(detail) + has_no_say, axis=None)[detail.size // 12]
        detail /= float(np.clip(ROUGH_OVER_NOISE * noise, *ROUGH))
        # A shape that haze has softened shows only from cell to cell.
        return np.maximum(detail, self._apart(means, blurred(means)) / SOFTEST_SHAPE)

    def _apart(self, colours: Floats, water: Floats) -> Floats:
        """Water varies in brightness, so the square of a difference in hue counts twice."""
        way = colours - water
        in_brightness = np.square(_dot(way, water)) / (_dot(water, water) + 1e-6)
        distance = np.sqrt(2 * _dot(way, way) - in_brightness)
        return np.divide(distance, self.clarity * (0.25 + _brightness(water)))

    def _apart_but_for_sun(self, colours: Floats, water: Floats) -> Floats:
        """Water gets brighter towards the surface, and keeps its hue."""
        dimming = (_brightness(water) / (_brightness(colours) + 1e-6)).clip(max=1)
        return self._apart(colours * dimming, water)


def _could_be_water(colours: Floats) -> Floats:
    """What is neither warm nor black."""
    red, green, blue = colours
    cool = np.maximum(0.8 * green + 0.2 * blue, blue)
    return fade(red - cool, 0.005, 0.04) * fade(cool, 0.14, 0.06)


def _brightness(colours: Floats) -> Floats:
    return np.maximum(colours[1], colours[2])


def _redness(colours: Floats) -> Floats:
    return np.divide(colours[0], _brightness(colours) + 0.02)


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.einsum("c...,c...", one, other))
