"""The Grade's dehaze: far things get some of the colour and contrast of near ones.

A colour here is blue + i red, of the Opponents. A hue is a colour for each unit of `_room`.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from uieplug.correction.grade.outlines import apart, following_edges, local_colour
from uieplug.correction.maps import fade, spread
from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.scene import Scene
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.pyramid import doubled, halved
from uieplug.finishing.samples import Opponents
from uieplug.finishing.stage import Stage, grid_settings, laid_over
from uieplug.finishing.tones import with_gains

NEAR, FAR = -0.6, 0.7  # from the things' mean distance, in its standard deviations
LEAST_DEPTH = 0.15  # a flatter scene, such as a seabed from above, has less to even out
CLEARED, FOGGED = 0.85, 0.5  # how much of its way a far colour goes at 1, and at -1
OWN_COLOUR = 2.5  # what is more than so many times the cast is the thing's own, as on a blue fin
LEAST_CONTRAST, MOST_CONTRAST = 0.6, 1.8
LOCAL = 0.8  # about one level for the whole picture, more contrast would blacken dark haze
SOFTER = 0.3  # or a codec's blocks in smooth haze would be followed like outlines
TO_OPPONENTS = np.array([LUMA, [0, 0, 1] - LUMA, [1, 0, 0] - LUMA], np.float32)
TO_RGB = np.linalg.inv(TO_OPPONENTS)


class Haze(NamedTuple):
    goal: complex
    """The hue that far things move towards."""
    cast: complex
    """The colour that sets them apart from it, or 0 if all colours move alike."""
    share: float
    """How much of the way they go."""
    contrast: float
    grid: Floats
    """(5, h, w). Four planes give how far a pixel is from its brightness, blue, red and 1, with 0
    for near things and water. The last is the brightness about which the contrast is raised."""


class Dehaze(Stage[Haze]):
    """The goal is never warmer than grey, and no colour reaches it. So none turns brown or pink."""

    control, margin, needs_scene = "dehaze", 16, True

    def measured(self, whole: WholePicture) -> Haze:
        assert whole.scene is not None
        colours, (things, far) = whole.small(*whole.water.shape), _things_and_far(whole.scene)
        planes = np.einsum("oc,chw->ohw", TO_OPPONENTS, colours)
        near_ones, far_ones = (_Shade.of(planes, things * each**2) for each in (1 - far, far))
        if self.amount > 0:
            goal, cast, share = _clearing(near_ones, far_ones)
        else:
            goal, cast, share = _Shade.of(planes, whole.water + 0.01 * things * far).hue, 0j, FOGGED
        lacking = 4 * math.log(near_ones.spread / far_ones.spread)
        contrast = self.amount * min(max(lacking, LEAST_CONTRAST), MOST_CONTRAST)
        grid = following_edges(SOFTER * colours, far * (1 - _like_water(colours, whole.water)))
        slopes = np.einsum("co,chw->ohw", SOFTER * TO_RGB, grid[:3])
        middle = far_ones.level + LOCAL * (spread(planes[0], 1.5) - far_ones.level)
        grid = whole.no_finer(np.stack(np.broadcast_arrays(*slopes, grid[3], middle)))
        return Haze(goal, cast, abs(self.amount) * share, contrast, grid)

    def settings(self, measured: Haze, window: Window) -> Floats:
        colours = np.array(measured[:2], np.complex64).view(np.float32)
        return np.concatenate([colours, measured[2:4], grid_settings(measured.grid, window)])

    def twin(self, picture: Opponents, measured: Haze, window: Window) -> Opponents:
        luma, blue, red, is_subsampled = picture
        goal, cast, share, contrast, grid = measured
        level = halved(luma) if is_subsampled else luma
        cells = laid_over(grid, window, is_subsampled)
        far = (cells[0] * level + cells[1] * blue + cells[2] * red + cells[3]).clip(0, 1)
        way = blue + 1j * red - goal * _room(level)
        if cast:
            length = np.sqrt(way.real**2 + way.imag**2 + 1e-6)
            is_cast = (1.5 * (way * cast.conjugate()).real / (abs(cast) * length)).clip(0, 1)
            way *= is_cast * (OWN_COLOUR * abs(cast) / length).clip(max=1)
        way *= share * far
        far, middle = (doubled(x, luma) if is_subsampled else x for x in (far, cells[4]))
        above = far * (luma.clip(0, 1) - middle)
        cleared = picture._replace(blue=blue - way.real, red=red - way.imag)
        return with_gains(cleared, np.square(1 + 0.5 * contrast * above))


class _Shade(NamedTuple):
    level: float
    spread: float
    """Of brightness."""
    hue: complex

    @classmethod
    def of(cls, planes: Floats, weights: Floats) -> Self:
        terms = np.stack([*planes, planes[0] ** 2, _room(planes[0])])
        means = np.einsum("chw,hw", terms, weights) / (weights.sum() + 1e-9)
        level, blue, red, square, room = means.tolist()
        deviation = math.sqrt(max(square - level**2, 0))
        return cls(level, deviation + 0.01, complex(blue, red) / (room + 0.01))


def _clearing(near: _Shade, far: _Shade) -> tuple[complex, complex, float]:
    """Haze's goal, cast and share. Water takes red away, so only what lacks red has a cast."""
    goal = near.hue * _unit(-near.hue.imag / (abs(near.hue) + 1e-6))
    way = far.hue - goal
    needed = ((far.hue - near.hue) * way.conjugate()).real / (abs(way) ** 2 + 1e-4)
    share = CLEARED * _unit(2 * needed) * _unit(0.5 - 10 * far.hue.imag)
    return goal, way * min(far.level, 1 - far.level), share


def _things_and_far(scene: Scene) -> tuple[Floats, Floats]:
    """Both from 0 to 1."""
    things = (1 - scene.water) * (1 - scene.overlay) + 1e-4
    # The Scene has no distances for water, so those of the nearest things reach into it.
    distance = spread(things * scene.distance, 0.5) / spread(things, 0.5)
    distance -= (things * distance).sum() / things.sum()
    distance /= max(math.sqrt((things * distance**2).sum() / things.sum()), LEAST_DEPTH)
    return things, ((distance - NEAR) / (FAR - NEAR)).clip(0, 1) * (1 - scene.overlay)


def _like_water(colours: Floats, water: Floats) -> Floats:
    """What is near open water and has its colour counts as water by degrees. With a sharper
    border, a grey halo would surround a wreck, and a grey band mark where the seabed fades."""
    own = local_colour(colours, fade(water, 0.85, 0.5) + 1e-4, 1.5)
    is_near = np.maximum(fade(water, 1, 0.6), (spread(water, 2.5) / 0.6).clip(max=1))
    return np.multiply(is_near, fade(apart(colours, own), 0.1, 0.7))


def _room(luma: Floats) -> Floats:
    """For colour, of which black and white have none."""
    return np.minimum(luma, 1 - luma).clip(min=0)


def _unit(value: float) -> float:
    return min(max(value, 0), 1)
