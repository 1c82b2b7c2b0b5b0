"""The small tools that the methods share. Pictures are RGB float64 (H, W, 3) in [0, 1]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import reconstruction

Array = NDArray[Any]
TINY = 1e-9


def normalised(x: Array) -> Array:
    return (x - x.min()) / max(np.ptp(x), TINY)


def grey(picture: Array) -> Array:
    return picture @ np.array([0.299, 0.587, 0.114])


def video_luma(picture: Array) -> Array:
    return (16 + 219 * grey(picture)) / 255


def box(x: Array, size: int) -> Array:
    return ndimage.uniform_filter(x, size, axes=(0, 1))


def blur(x: Array, sigma: float) -> Array:
    return ndimage.gaussian_filter(x, sigma, axes=(0, 1))


def top_colours(picture: Array, score: Array) -> Array:
    """The thousandth of the pixels with the highest score."""
    order = np.argsort(-score.ravel(order="F"), kind="stable")[: max(1, score.size // 1000)]
    return picture.reshape(-1, 3, order="F")[order]  # ties fall as they do in MATLAB


def fill_holes(x: Array) -> Array:
    seed = x.copy()
    seed[1:-1, 1:-1] = x.max()
    return reconstruction(seed, x, method="erosion")


def unveil(picture: Array, water: Array, transmission: Array, floor: float) -> Array:
    """Inverts the image formation model."""
    return water + (picture - water) / np.maximum(np.atleast_3d(transmission), floor)
