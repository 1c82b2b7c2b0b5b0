"""UIQM in its two published conventions, quirks included. docs/metrics.md defines both."""

import math

import numpy as np

from uieplug.metrics.filters import Picture, Plane, blocks, cubic_resize, sobel


def uiqm(picture: Picture) -> float | None:
    height, width, _ = picture.shape
    if min(height, width) < 5:
        return None
    rgb, count = picture.astype(np.float64), height * width

    first, last = math.floor(0.1 * count + 0.5), math.floor(0.9 * count + 0.5)
    kept = _sorted_opponents(rgb)[:, first:last]
    means = kept.sum(1) / (0.8 * count)
    variances = np.square(kept - means[:, None]).sum(1) / (0.8 * count)

    across, down = sobel(rgb)
    sharpness = contrast = 0.0
    for channel, weight in enumerate((0.299, 0.587, 0.114)):
        edges = _enlarge(np.abs(across - down)[..., channel])
        high, low = _extremes(edges[: math.ceil(height / 5) * 5, : math.ceil(width / 5) * 5], 5)
        used = (high != 0) & (low != 0)
        sharpness += weight * 50 / count * abs(_complex_log(high[used] / low[used]).sum())

        high, low = _extremes(_enlarge(rgb[..., channel]), 5)
        q = _michelson(high, low)
        contrast += abs((q * _complex_log(q)).sum()) / high.size
    return _combine(means, variances, sharpness, contrast)


def uiqm_funie(picture: Picture) -> float | None:
    height, width, _ = picture.shape
    if min(height, width) < 10:
        return None
    rgb, count = picture.astype(np.float64), height * width

    opponents, below, above = _sorted_opponents(rgb), math.ceil(count / 10), count // 10
    means = opponents[:, below + 1 : count - above].sum(1) / (count - below - above)
    variances = np.square(opponents - means[:, None]).mean(1)

    edges, sharpness = np.hypot(*sobel(rgb)) * rgb, 0.0
    for channel, weight in enumerate((0.299, 0.587, 0.144)):  # 0.144 is the convention's
        high, low = _extremes(edges[..., channel], 10)
        sharpness += weight * 2 / high.size * np.log(high[low > 0] / low[low > 0]).sum()

    high, low = _extremes(rgb, 10)
    q = _michelson(high, low)
    return _combine(means, variances, sharpness, -(q * np.log(q)).sum() / high.size)


def a_uiqm(picture: Picture, reference: Picture) -> float | None:
    """UTR's equation 10. Despite its name, "absolute UIQM", it keeps its sign."""
    own, wanted = uiqm_funie(picture), uiqm_funie(reference)
    return None if own is None or wanted is None else own - wanted


def _combine(means: Plane, variances: Plane, sharpness: float, contrast: float) -> float:
    colour = -0.0268 * math.hypot(*means) + 0.1586 * math.sqrt(variances.sum())
    return float(0.0282 * colour + 0.2953 * sharpness + 3.5753 * contrast)


def _sorted_opponents(rgb: Plane) -> Plane:
    red, green, blue = rgb.reshape(-1, 3).T
    return np.sort([red - green, (red + green) / 2 - blue], axis=1)


def _enlarge(plane: Plane) -> Plane:
    height, width = plane.shape
    if height % 5 == 0 and width % 5 == 0:
        return plane
    return cubic_resize(plane, height // 5 * 5 + 5, width // 5 * 5 + 5)


def _extremes(planes: Plane, size: int) -> tuple[Plane, Plane]:
    tiles = blocks(planes, size)
    within = tuple(range(2, tiles.ndim))
    return tiles.max(within), tiles.min(within)


def _michelson(high: Plane, low: Plane) -> Plane:
    used = (high != low) & (high + low != 0)
    return (high - low)[used] / (high + low)[used]


def _complex_log(q: Plane) -> np.typing.NDArray[np.complex128]:
    """Enlarging overshoots below zero, so a ratio can be negative."""
    return np.log(np.abs(q)) + 1j * np.pi * (q < 0)
