"""Metrics of a picture's colours alone."""

import numpy as np

from uieplug.metrics.filters import Picture, round_half_up

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
# Relative to the D50 white, as in the MATLAB code that the papers' scores come from.
_TO_XYZ = np.array([[28578, 25241, 9376], [14581, 46981, 3972], [912, 6362, 46799]]) / np.array(
    [[63190], [65536], [54060]]
)


def entropy(picture: Picture) -> float:
    shares = np.bincount(picture.ravel()) / picture.size
    shares = shares[shares > 0]
    return float(np.sum(shares * np.log2(1 / shares)))


def uciqe(picture: Picture) -> float:
    xyz = _TO_XYZ @ _LINEAR[picture.reshape(-1, 3).T]
    x, y, z = np.where(xyz > 216 / 24389, np.cbrt(xyz), 841 * xyz / 108 + 4 / 29)
    codes = np.stack([2.55 * (116 * y - 16), 500 * (x - y) + 128, 200 * (y - z) + 128])
    codes = round_half_up(codes).clip(0, 255)
    lightness, a, b = codes / 255

    chroma = np.hypot(a, b)
    saturation = chroma / np.hypot(chroma, lightness)
    chroma_spread = np.sqrt(np.mean(np.abs(1 - (chroma.mean() / chroma) ** 2)))
    at_most = 100 * np.bincount(codes[0].astype(int)).cumsum()
    low, high = np.argmax(at_most > len(a)), np.argmax(at_most >= 99 * len(a))
    contrast = (high - low) / 255 if high > low else 1
    return float(0.4680 * chroma_spread + 0.2745 * contrast + 0.2576 * saturation.mean())
