"""The Grade's shadows and highlights. They are stages because they look at a pixel's surroundings.

A plain curve that lifts shadows must flatten the tones above them. Here a gain is chosen for each
area, so detail within the area keeps its contrast. The gain follows strong edges, as in a guided
filter, or it would leave halos.
"""

from abc import abstractmethod

import numpy as np

from uieplug.correction import preview_size
from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import Window, shrink_plane
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.pyramid import around, doubled, halved
from uieplug.finishing.samples import Opponents
from uieplug.finishing.stage import Stage, grid_settings, laid_over

SIDE = 96  # of a square of the area in which the gains are chosen
SAMPLES = 3  # along each of its cells: with fewer, samples that straddle an edge would leave a halo
EDGE = 0.05  # of white: an area whose brightness varies by less gets one gain
MOST_GAIN = 4.0  # at an amount of 1
GREYS = np.linspace(0, 1, 513, dtype=np.float32)


class _Tones(Stage[Floats]):
    """A gain multiplies the odds x / (1 - x) of a pixel's largest channel, and the other two keep
    their proportions. So hues stay, and nothing passes white."""

    margin = 8

    @staticmethod
    @abstractmethod
    def _log_gain(grey: Floats) -> Floats:
        """At an amount of 1, for sRGB's greys."""

    def measured(self, whole: WholePicture) -> Floats:
        """(2, h, w): the slope and offset that give a pixel's share of the gain from its luma."""
        height, width = preview_size(*whole.samples.size, SIDE, 1)
        luma = whole.small_luma(SAMPLES * height, SAMPLES * width)
        of_greys = (self._gains_at(GREYS, whole.space) - 1) / (MOST_GAIN**self.amount - 1 or 1)
        shares = of_greys.take((luma * (len(GREYS) - 1) + 0.5).astype(np.intp), mode="clip")
        terms = (luma, shares, luma**2, luma * shares)
        level, share, square, product = _mean([shrink_plane(x, height, width) for x in terms])
        slope = (product - level * share) / (square - level**2 + EDGE**2)
        return _mean([slope, share - slope * level])

    def settings(self, measured: Floats, window: Window) -> Floats:
        return np.append(self.amount, grid_settings(measured, window))

    def twin(self, picture: Opponents, measured: Floats, window: Window) -> Opponents:
        slope, offset = laid_over(measured, window)
        shares = (slope * picture.luma + offset).clip(0, 1)
        return with_gains(picture, 1 + (MOST_GAIN**self.amount - 1) * shares)

    def as_a_curve(self, colours: Opponents, space: Space | None) -> Opponents:
        return with_gains(colours, self._gains_at(colours.luma, space))

    def _gains_at(self, luma: Floats, space: Space | None) -> Floats:
        """For the picture's own values, so that another colour space looks as sRGB does."""
        seen = space.to_srgb(np.stack([GREYS] * 3))[1] if space else GREYS
        shown = slice(np.count_nonzero(seen < 0.999) + 1)  # highlights above white stay as they are
        own, seen = GREYS[shown], seen[shown]
        gains = np.exp(self.amount * self._log_gain(seen))
        wanted = np.interp(gains * seen / (1 + (gains - 1) * seen), seen, own)[1:-1]
        own = own[1:-1]
        return np.interp(luma, own, wanted / (1 - wanted) * (1 - own) / own).astype(np.float32)


class Shadows(_Tones):
    control = "shadows"

    @staticmethod
    def _log_gain(grey: Floats) -> Floats:
        return np.asarray(1.35 * np.exp(-((grey / 0.28) ** 1.3)))


class Highlights(_Tones):
    control = "highlights"

    @staticmethod
    def _log_gain(grey: Floats) -> Floats:
        way = ((grey - 0.35) / 0.5).clip(0, 1)
        return 0.8 * way * way * (3 - 2 * way)


def _mean(planes: list[Floats]) -> Floats:
    """Over 3×3 cells."""
    return np.stack([around(plane).mean((0, 1)) for plane in planes])


def with_gains(picture: Opponents, gains: Floats) -> Opponents:
    luma, blue, red, is_subsampled = picture
    above = np.maximum(np.maximum(blue, red), -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1])
    largest = (luma + (doubled(above, luma) if is_subsampled else above)).clip(0, 1)
    factor = gains / (1 + (gains - 1) * largest)
    of_colour = halved(factor) if is_subsampled else factor
    return Opponents(luma * factor, blue * of_colour, red * of_colour, is_subsampled)
