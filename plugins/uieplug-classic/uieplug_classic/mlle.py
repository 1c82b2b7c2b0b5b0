"""MLLE. Its authors publish its core only as protected files, so this is an approximation."""

import warnings

import numpy as np
from skimage.color import lab2rgb, rgb2lab

from uieplug_classic.balance import simplest_balance
from uieplug_classic.filters import TINY, Array, blur, box, normalised
from uieplug_classic.matting import guided_filter

WINDOW = 25


def mlle(picture: Array) -> Array:
    lab = rgb2lab(simplest_balance(_correct_colour(picture)))
    lightness, chroma = lab[..., 0] / 100, lab[..., 1:] + 128

    mean = box(lightness, WINDOW)
    variance = np.maximum(box(lightness**2, WINDOW) - mean**2, TINY)
    boosted = mean + np.minimum(lightness.var() / variance, 2) * (lightness - mean)
    lightness = guided_filter(boosted[..., None], WINDOW // 2, 1e-3)(boosted)

    means = chroma.mean((0, 1))
    chroma[..., means.argmin()] *= 1 + np.ptp(means) / means.sum()
    with warnings.catch_warnings(action="ignore"):  # about colours that it clips
        return lab2rgb(np.dstack([100 * lightness.clip(0, 1), chroma - 128]))


def _correct_colour(picture: Array) -> Array:
    """Lends the strongest channel to the others until their means meet."""
    weakest, middle, strongest = picture.mean((0, 1)).argsort()
    lent, others = picture.copy(), [weakest, middle]
    lent[..., strongest] = lender = normalised(picture[..., strongest])
    for _ in range(100):
        gaps = lender.mean() - lent[..., others].mean((0, 1))
        if np.abs(gaps).sum() <= 0.01:
            break
        lent[..., others] += gaps * lender[..., None]
    attenuation = 1 - picture[..., [weakest]] ** 1.2
    return (picture + attenuation * (lent - picture) + picture - blur(picture, 1)).clip(0, 1)
