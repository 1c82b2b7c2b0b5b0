"""Metrics of colours alone, wherever in the picture they are."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from uieplug.correction import srgb
from uieplug.metrics.filters import Picture, Plane, bands, round_half_up

_LINEAR = srgb.to_linear(np.arange(256) / 255)
# Relative to the D50 white, as in the MATLAB code that the papers' scores come from.
_TO_XYZ_D50 = np.array([[28578, 25241, 9376], [14581, 46981, 3972], [912, 6362, 46799]]) / np.array(
    [[63190], [65536], [54060]]
)
_TO_XYZ_D65 = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.95047], [1], [1.08883]])


def entropy(picture: Picture) -> float:
    shares = np.bincount(picture.ravel()) / picture.size
    shares = shares[shares > 0]
    return float(np.sum(shares * np.log2(1 / shares)))


def uciqe(picture: Picture) -> float:
    colours, counts = _palette(picture)
    codes = np.hstack([_lab_codes(colours[band]) for band in bands(len(colours), 4)])
    (lightness, a, b), shares = codes / 255, counts / counts.sum()

    squares = a * a + b * b
    saturation = np.sum(shares * np.sqrt(squares / (squares + lightness * lightness)))
    mean_chroma = np.sum(shares * np.sqrt(squares))
    chroma_spread = np.sqrt(np.sum(shares * np.abs(1 - mean_chroma**2 / squares)))
    at_most = 100 * np.bincount(codes[0], counts).cumsum()
    low, high = np.argmax(at_most > counts.sum()), np.argmax(at_most >= 99 * counts.sum())
    contrast = (high - low) / 255 if high > low else 1
    return float(0.4680 * chroma_spread + 0.2745 * contrast + 0.2576 * saturation)


def ciede2000(picture: Picture, reference: Picture) -> float:
    total = sum(
        _difference(_lab(picture[band]), _lab(reference[band])).sum()
        for band in bands(len(picture), 4 * picture.shape[1])
    )
    return float(total / picture[..., 0].size)


def differences(colours: Plane, others: Plane) -> Plane:
    """ΔE₀₀ between each two of (N, 3) sRGB colours in [0, 1]."""
    return _difference(cielab(colours), cielab(others))


def cielab(colours: Plane) -> Plane:
    """(3, N), of (N, 3) sRGB colours in [0, 1]."""
    return _lab_of_light(srgb.to_linear(colours).T)


def _palette(picture: Picture) -> tuple[Picture, Plane]:
    """Each colour once, (n, 3), and its number of pixels. Photos repeat theirs many times."""
    packed = np.sort(cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA).view(np.uint32), axis=None)
    starts = np.flatnonzero(np.append(True, packed[1:] != packed[:-1]))
    return packed[starts, None].view(np.uint8)[:, :3], np.diff(starts, append=len(packed))


def _lab(colours: Picture, to_xyz: Plane = _TO_XYZ_D65) -> Plane:
    return _lab_of_light([_LINEAR[colours[..., channel]] for channel in range(3)], to_xyz)


def _lab_of_light(light: Iterable[Plane], to_xyz: Plane = _TO_XYZ_D65) -> Plane:
    red, green, blue = light
    xyz = np.stack([r * red + g * green + b * blue for r, g, b in to_xyz])
    curved, is_dark = np.cbrt(xyz), xyz <= 216 / 24389
    curved[is_dark] = 841 * xyz[is_dark] / 108 + 4 / 29
    x, y, z = curved
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def _lab_codes(colours: Picture) -> Plane:
    lightness, a, b = _lab(colours, _TO_XYZ_D50)
    return (
        round_half_up(np.stack([2.55 * lightness, a + 128, b + 128])).clip(0, 255).astype(np.uint8)
    )


def _difference(first: Plane, second: Plane) -> Plane:
    """ΔE₀₀ between two sets of Lab planes, in Sharma, Wu and Dalal's notation."""

    def vividness(chroma: Plane) -> Plane:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    lightness, a, b = np.stack([first, second], axis=1)
    a = a * (1.5 - vividness(np.sqrt(a * a + b * b).mean(0)) / 2)
    chroma, hue = np.sqrt(a * a + b * b), np.arctan2(b, a) % math.tau
    # Where a hue is undefined its chroma is 0, and then nothing below depends on it.
    turn, mean_hue = hue[1] - hue[0], hue.mean(0)
    wraps = np.abs(turn) > math.pi
    turn -= wraps * np.copysign(math.tau, turn)
    mean_hue = (mean_hue + wraps * math.pi) % math.tau
    terms = (-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63)
    t = 1 + sum(size * np.cos(k * mean_hue + math.radians(shift)) for size, k, shift in terms)

    mean_chroma, from_middle = chroma.mean(0), (lightness.mean(0) - 50) ** 2
    dl = (lightness[1] - lightness[0]) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    dc = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    dh = 2 * np.sqrt(chroma[0] * chroma[1]) * np.sin(turn / 2) / (1 + 0.015 * mean_chroma * t)
    rotation = math.radians(60) * np.exp(-(((np.degrees(mean_hue) - 275) / 25) ** 2))
    return np.sqrt(dl**2 + dc**2 + dh**2 - 2 * vividness(mean_chroma) * np.sin(rotation) * dc * dh)
