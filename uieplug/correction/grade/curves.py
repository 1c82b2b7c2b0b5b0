"""What each of a Grade's controls does, as curves for sRGB and as a table for other spaces."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

import numpy as np

from uieplug.correction import srgb
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA, GradeCurves
from uieplug.correction.operators.grade_table import GradeTable, table_points

if TYPE_CHECKING:
    from uieplug.correction.grade import Grade

WARMTH, TINT = np.array([0.32, -0.07, -0.27]), np.array([0.18, -0.085, 0.2])
"""Each channel's gain at 1. Grey keeps its brightness; over 0.5 in all would fold highlights."""
FURTHEST, FURTHER = 3.0, 2.0
"""So from 1 to their limit they multiply the odds x / (1 - x) instead, by so many times those."""
SHOULDER = 1.5  # the higher, the later and sharper the bend that keeps exposure from burning
MIDDLE_GREY, CONTRAST = 0.46, 1.6
# The colours of open water from dark to bright, at 1 and at -1.
DEEP_BLUE = (0, 0, 0), (2, 48, 116), (6, 108, 190), (70, 176, 236), (255, 255, 255)
LAGOON = (0, 0, 0), (4, 76, 82), (16, 148, 148), (90, 214, 206), (255, 255, 255)
DEEPER = 0.04  # of white: how much darker the middle tones of blue water get


class Space(Hashable, Protocol):
    """What a Grade needs of a colour space other than sRGB."""

    def to_light(self, planes: Floats) -> Floats: ...

    def to_srgb(self, planes: Floats) -> Floats: ...

    def change_towards(self, planes: Floats, light: Floats, goal: Floats) -> Floats: ...


@lru_cache(maxsize=8)
def mapping_of(grade: "Grade", space: Space | None) -> GradeCurves | GradeTable:
    """For values in `space`, where None is sRGB."""
    curves = GradeCurves(
        grade.water_blue,
        _ramps(DEEP_BLUE, DEEPER) if grade.water_blue > 0 else _ramps(LAGOON, 0),
        *_balance(np.array([grade.warmth, grade.tint])),
        *_exposure(grade.exposure),
        CONTRAST * grade.contrast,
        MIDDLE_GREY,
        grade.saturation,
    )
    if space is None:
        return curves
    dry = _change_in(space, curves, water=0)
    return GradeTable(dry, _change_in(space, curves, water=1) - dry if grade.water_blue else None)


def neutralising(colour: Sequence[float]) -> tuple[float, float]:
    """The warmth and tint that bring all three channels nearest to one level."""
    values, best = np.array(colour), np.zeros(2)
    # Near white or black, a level or two of noise would ask for a strong cast everywhere else.
    most = FURTHEST * min(1, (1 - values.min()) / 0.3, values.max() / 0.15) ** 2
    steps = np.indices((21, 21)).reshape(2, -1).T / 10 - 1
    for reach in most / 4.0 ** np.arange(5):
        tried = (best + reach * steps).clip(-most, most)
        gains, further = _balance(tried)
        x = values + gains * values * (1 - values**2)
        best = tried[(x * (1 + further) / (1 + further * x)).var(1).argmin()]
    warmth, tint = best.round(3).tolist()
    return warmth, tint


def _balance(controls: Floats) -> tuple[Floats, Floats]:
    """From (..., 2) warmths and tints, as `gains` and `further`."""
    near = controls.clip(-1, 1)
    return near @ [WARMTH, TINT], np.expm1(FURTHER * (controls - near) @ [WARMTH, TINT])


def _exposure(stops: float) -> tuple[Floats, float]:
    """A plain gain of light in the shadows and middle tones, as `odds` and `top`."""
    if not stops:
        return np.zeros(4), 1.0
    values, gain = np.array([0.12, 0.36, 0.64, 0.9, 1]), 2.0**stops
    light = srgb.to_linear(values)
    if stops > 0:  # it bends, so that white stays white
        light = gain * light / (1 + (gain**SHOULDER - 1) * light**SHOULDER) ** (1 / SHOULDER)
    else:  # white falls by only two thirds of the stops, or the sun would become a grey disc
        light = gain * light * (1 + (gain ** (-1 / 3) - 1) * light**2)
    results = srgb.from_linear(light)
    x, y = values[:-1], results[:-1] / results[-1]
    return np.polyfit(x, y / (1 - y) * (1 - x) / x - 1, 3), float(results[-1])


def _ramps(colours: Sequence[tuple[int, int, int]], darker: float) -> Floats:
    steps = np.array(colours) / 255
    levels = steps @ LUMA
    return np.polyfit(levels + 4 * darker * levels * (1 - levels), steps, 4).T


def _change_in(space: Space, curves: GradeCurves, water: float) -> Floats:
    points = table_points()
    light = space.to_light(points)
    # A highlight above white changes as its own colour does at white, in proportion.
    rise = light.max(0).clip(min=1)
    seen = light.clip(min=0) / rise
    result = srgb.to_linear(curves.graded(srgb.from_linear(seen), water))
    # What lies outside sRGB stays there, as far as the colour stays colourful and its own.
    kept = ((np.ptp(result, axis=0) + 1e-6) / (np.ptp(seen, axis=0) + 1e-6)).clip(max=1)
    outside = light.clip(max=0) * kept * (1 - water * abs(curves.water_blue))
    return space.change_towards(points, light, result * rise + outside)
