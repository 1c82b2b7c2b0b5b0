"""GDCP: a dark channel prior that finds, for each channel, which way distance moves it."""

import numpy as np
from scipy import ndimage
from skimage.color import rgb2lab

from uieplug_classic.filters import (
    TINY,
    Array,
    fill_holes,
    median,
    normalised,
    top_colours,
    unveil,
    video_luma,
)


def gdcp(picture: Array) -> Array:
    water = water_colour(picture)
    return unveil(picture, _without_cast(water, picture), transmission(picture, water), 0.3)


def water_colour(picture: Array) -> Array:
    edges = ndimage.generic_gradient_magnitude(video_luma(picture), ndimage.sobel)
    depth = 1 - normalised(fill_holes(ndimage.maximum_filter(edges, 15)))
    centred = (depth - depth.mean()).ravel()
    slopes = centred @ picture.reshape(-1, 3) / max(centred @ centred, TINY)
    weights, rising = np.tanh(4 * np.abs(slopes)), np.where(slopes > 0, picture, 1 - picture)
    dark = (1 - weights + weights * ndimage.minimum_filter(rising, 15, axes=(0, 1))).min(2)
    return top_colours(picture, dark).mean(0)


def transmission(picture: Array, water: Array) -> Array:
    """Ucolor takes this map as its second input."""
    departure = median((np.abs(picture - water) / np.maximum(water, 1 - water)).max(2), 15)
    return 0.2 + normalised(departure) * (departure.max() - 0.2)


def _without_cast(water: Array, picture: Array) -> Array:
    # The authors take the gamma-encoded values for linear light, so rgb2lab's decoding is undone.
    as_light = np.where(picture <= 0.0031308, 12.92 * picture, 1.055 * picture ** (1 / 2.4) - 0.055)
    chroma = rgb2lab(as_light)[..., 1:].reshape(-1, 2)
    cast = np.hypot(*chroma.mean(0)) / max(np.sqrt(chroma.var(0).sum()), TINY) - 1
    if cast <= 0:
        return water
    means = np.maximum(picture.mean((0, 1)), 0.1)
    return water * (means / means.max()) ** (1 / max(np.sqrt(cast), 1))
