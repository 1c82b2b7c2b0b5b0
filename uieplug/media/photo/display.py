"""A photo as a screen shows it: upright, in 8-bit sRGB, with its levels counted."""

import math
from functools import reduce
from typing import Any

import numpy as np

from uieplug.correction.operators import apply_table
from uieplug.correction.uniform import lattice
from uieplug.media.colour.space import ColourSpace
from uieplug.media.photo import jpeg_codec
from uieplug.media.photo.base import Photo
from uieplug.media.photo.metadata import orientation
from uieplug.media.photo.spaces import colour_space
from uieplug.media.pixels import Pixels, convert, turned

QUALITY, TABLE_SIDE = 93, 33
BINS, PIXELS_COUNTED = 128, 100_000
BLACK, WHITE = 1, 254
CRUSHED, BURNT, HOLE = (40, 110, 255), (255, 40, 30), (17, 17, 17)
NOTICED, CHANGED = 2, (255, 0, 200)  # a change of more levels than this is painted so


def upright_size(photo: Photo) -> tuple[int, int]:
    """Width and height."""
    height, width, _ = turned(photo.pixels, orientation(photo.metadata.exif)).shape
    return width, height


def on_screen(photo: Photo) -> Pixels:
    """It may be the photo's own memory."""

    def seen(plane: Pixels) -> Pixels:
        return np.ascontiguousarray(turned(plane, orientation(photo.metadata.exif)))

    pixels = seen(photo.pixels)
    if space := colour_space(photo):
        pixels = _in_srgb(pixels, space)
    pixels = convert(pixels, np.uint8)
    if (visible := photo.visible()) is not None:
        pixels = np.where(seen(visible)[..., None], pixels, np.array(HOLE, np.uint8))
    return pixels


def _in_srgb(pixels: Pixels, space: ColourSpace) -> Pixels:
    if space.is_linear or pixels.dtype.kind == "f":  # a table's steps would be too coarse
        return np.ascontiguousarray(space.to_srgb(np.nan_to_num(convert(pixels, np.float32)).T).T)
    points = lattice(TABLE_SIDE)
    return apply_table(pixels, space.to_srgb(points.T).T - points, knee=0)


def levels(pixels: Pixels) -> dict[str, Any]:
    """The histogram, and the shares that are clipped, of an even sample."""
    step = math.isqrt(pixels.size // 3 // PIXELS_COUNTED) or 1
    sample = pixels[::step, ::step]
    counts = (np.bincount(sample[..., channel].ravel(), minlength=256) for channel in range(3))
    crushed, burnt = _clipped(sample)
    return {
        "histogram": [each.reshape(BINS, -1).sum(axis=1).tolist() for each in counts],
        "crushed": float(crushed.mean()),
        "burnt": float(burnt.mean()),
    }


def with_clipping_marked(pixels: Pixels) -> Pixels:
    marked, (crushed, burnt) = pixels.copy(), _clipped(pixels)
    marked[crushed], marked[burnt] = CRUSHED, BURNT
    return marked


def with_changes_marked(before: Pixels, after: Pixels) -> Pixels:
    marked, change = before.copy(), np.maximum(before, after) - np.minimum(before, after)
    marked[reduce(np.maximum, np.moveaxis(change, 2, 0)) > NOTICED] = CHANGED
    return marked


def _clipped(pixels: Pixels) -> tuple[Pixels, Pixels]:
    """One channel at black is no loss: under water, red often is."""
    brightest = reduce(np.maximum, np.moveaxis(pixels, 2, 0))
    return brightest <= BLACK, brightest >= WHITE


def as_jpeg(pixels: Pixels) -> bytes:
    return jpeg_codec.encode(pixels, QUALITY, "444")
