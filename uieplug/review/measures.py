"""A few figures for each result, from some thousand of its pixels, by which bad ones are found."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from uieplug.correction import Correction, Scene
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.srgb import to_linear
from uieplug.media.framing import Cutout
from uieplug.media.photo.base import Photo
from uieplug.media.photo.spaces import colour_space
from uieplug.media.pixels import white
from uieplug.pipeline.applying import water_in
from uieplug.review.harm import lost_shadows, spoilt_water

SAMPLES = 3000
BLACK, WHITE = 5 / 255, 250 / 255
LEAST_COLOURED = 0.005  # so that one small fish in open water counts
# Sharpness is judged as in a picture of this longer side, in at most so many patches across.
PATCHES, PATCH_SIDE, COARSE = {800: 5, 200: 4}, 24, 3
# From linear sRGB to XYZ as shares of white's, and from their cube roots to L* + 16, a* and b*.
_TO_XYZ = np.array([[0.434, 0.376, 0.19], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]], np.float32)
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


class Measures(NamedTuple):
    """Colours are in CIELAB. docs/review.md defines each."""

    lightness: float
    a: float
    b: float
    contrast: float
    cast: float
    burnt: float
    crushed: float
    sharpness: float | None = None
    """None where there is no detail to judge by."""
    change: float | None = None
    input_lightness: float | None = None
    input_a: float | None = None
    input_b: float | None = None
    lost: float | None = None
    """These five need the input."""
    spoilt: float | None = None
    """It also needs to know the input's open water, and is 0 where there is too little."""
    overlap: float | None = None
    input_overlap: float | None = None
    """A survey adds these two, for some of its photos."""

    @classmethod
    def of(
        cls, before: Floats | None, after: Floats, plane: Pixels, top: float, water: Floats | None
    ) -> Self | None:
        """From the same (3, N) sRGB samples of both, a plane of the result with its white, and
        each sample's share of open water."""
        if not after.size:
            return None
        lab = _lab(after)
        mean = lab.mean(axis=1)
        burnt, crushed = _is_burnt(after), after.max(axis=0) <= BLACK
        if before is not None:  # darkening it brings nothing back
            burnt |= _is_burnt(before)
        figures = [*mean, lab[0].std(), _cast(lab), burnt.mean(), crushed.mean()]
        figures.append(_sharpness(plane, top))
        if before is not None:
            was = _lab(before)
            figures += [255 * np.abs(after - before).mean(), *was.mean(axis=1)]
            figures.append(lost_shadows(was, lab))
            figures.append(None if water is None else spoilt_water(was, lab, water) or 0)
        return cls.from_dict(dict(zip(cls._fields, figures, strict=False)))

    @classmethod
    def from_dict(cls, stored: Any) -> Self | None:
        """None for what is not whole, or not numbers."""
        try:
            known = (name for name in cls._fields if stored.get(name) is not None)
            figures = {name: round(float(stored[name]), 3) for name in known}
            return cls(**figures) if all(map(math.isfinite, figures.values())) else None
        except (AttributeError, TypeError, ValueError, OverflowError):
            return None

    @classmethod
    def typical(cls, several: Sequence[Self]) -> Self | None:
        """Each figure's median."""
        columns = (sorted(x for x in each if x is not None) for each in zip(*several, strict=True))
        medians = (each[len(each) // 2] if each else None for each in columns)
        return cls.from_dict(dict(zip(cls._fields, medians, strict=False)))


def measure_photo(
    before: Photo | None,
    after: Photo,
    known: Correction | Scene | None = None,
    cutout: Cutout | None = None,
) -> Measures | None:
    """`before` is the input's `sampled`, and `known` tells where its open water is.
    `cutout` is the part of the input that the result shows.

    None if nothing of the photo is visible.
    """
    small = sampled(after)
    visible = small.visible()
    shown = np.ones(small.pixels.shape[:2], bool) if visible is None else visible
    result, green = _in_srgb(small)[:, shown], after.pixels[..., 1]
    if before is None:
        return Measures.of(None, result, green, white(green.dtype), None)
    raw = _in_srgb(before)
    # What has changed nothing has spoilt nothing, and need not look for its water.
    is_changed = not np.array_equal(raw[:, shown], result)
    water = water_in(known, raw, cutout)[shown] if known and is_changed else None
    return Measures.of(raw[:, shown], result, green, white(green.dtype), water)


def sampled(photo: Photo, cutout: Cutout | None = None) -> Photo:
    """Single pixels, since averages would hide what is clipped."""
    pixels, masks = samples_of(photo.pixels, cutout), (photo.alpha, photo.coverage)
    alpha, coverage = (None if mask is None else samples_of(mask, cutout) for mask in masks)
    return replace(photo, pixels=pixels, alpha=alpha, coverage=coverage, bands=())


def samples_of(picture: Pixels, cutout: Cutout | None = None) -> Pixels:
    """A copy. They lie at the same places in the picture, or in its cutout, whatever its size."""
    side = math.isqrt(SAMPLES)
    if cutout:
        return cutout.samples_of(picture, side)
    rows, columns = (np.arange(1, 2 * side, 2) * n // (2 * side) for n in picture.shape[:2])
    return picture[rows[:, None], columns]


def _in_srgb(small: Photo) -> Floats:
    """(3, side, side)."""
    pixels = small.pixels.transpose(2, 0, 1)
    with np.errstate(over="ignore"):  # a hole may be filled with any number
        planes = np.divide(pixels, white(pixels.dtype), dtype=np.float32, order="C")
    planes = planes[[1, 1, 1]] if small.grey else planes
    space = colour_space(small)
    planes = np.nan_to_num(planes, posinf=1, neginf=0) if pixels.dtype.kind == "f" else planes
    return (space.to_srgb(planes) if space else planes).clip(0, 1)


def _is_burnt(planes: Floats) -> Pixels:
    """A strong colour may fill one channel."""
    return (planes >= WHITE).sum(axis=0) >= 2


def _lab(planes: Floats) -> Floats:
    xyz = np.einsum("ij,jn", _TO_XYZ, to_linear(planes))
    lab = np.einsum("ij,jn", _TO_LAB, np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 4 / 29))
    lab[0] -= 16
    return lab


def _cast(lab: Floats) -> float:
    """Open water may be blue. A cast is the colour that even the least coloured parts have."""
    lit = lab[1:].compress(lab[0] >= lab[0].mean() / 2, axis=1)  # shadows show no colour
    if not lit.size:
        return 0
    hue = lit.mean(axis=1)
    along = (hue[0] * lit[0] + hue[1] * lit[1]) / (math.hypot(*hue) + 1e-6)
    rank = int(LEAST_COLOURED * len(along))
    return max(0, float(np.partition(along, rank)[rank]))


def _sharpness(plane: Pixels, top: float) -> float | None:
    """Fine detail against coarse, at the scale and in the direction that have least.

    A shaken camera smears one direction, and far below a blur's own scale there is only noise.
    """
    ratios = []
    for judged_side, count in PATCHES.items():
        if (patches := _patches(plane, judged_side, count)) is None:
            continue
        rows = patches[::2] + patches[1::2]
        for level in (patches, (rows[:, ::2] + rows[:, 1::2]) / 4):
            for lines in (level, level.swapaxes(0, 1)):
                fine, coarse = (_bending(lines, step) for step in (1, COARSE))
                if coarse > (top / 255) ** 2:  # less is rounding
                    ratios.append(math.sqrt(fine / coarse))
    return min(ratios, default=None)


def _patches(plane: Pixels, judged_side: int, count: int) -> Floats | None:
    """(side, side, N), spread over the plane. Pixels are averaged in fours, against noise."""
    scale = max(1, round(max(plane.shape) / judged_side))
    side = PATCH_SIDE * scale
    down, across = (min(count, length // side) for length in plane.shape)
    if not (down and across):
        return None
    height, width = plane.shape[0] // down, plane.shape[1] // across
    cells = plane[: down * height, : across * width].reshape(down, height, across, width)
    top, left, shifts = (height - side) // 2, (width - side) // 2, {0, scale // 2}
    total = np.zeros((down, PATCH_SIDE, across, PATCH_SIDE), np.float32)
    for y in shifts:
        for x in shifts:
            part = cells[:, top + y : top + side : scale, :, left + x : left + side : scale]
            total += np.nan_to_num(part).clip(0, 1) if plane.dtype.kind == "f" else part
    total /= len(shifts) ** 2
    return total.transpose(1, 3, 0, 2).reshape(PATCH_SIDE, PATCH_SIDE, -1)


def _bending(lines: Floats, step: int) -> float:
    """The mean square of the second difference, which an even slope of light does not have."""
    end = len(lines) - COARSE
    before, middle, after = (lines[COARSE + at : end + at] for at in (-step, 0, step))
    bends = (before + after - 2 * middle).ravel("K")
    return float(np.einsum("i,i", bends, bends)) / bends.size
