"""NIQE. The model of undistorted pictures is LIVE's: see niqe_model/NOTICE.txt."""

import math
from pathlib import Path

import numpy as np

from uieplug.metrics.filters import Picture, Plane, blocks, cubic_resize, gaussian, round_half_up

BLOCK = 96
_MODEL = dict(np.load(Path(__file__).parent / "niqe_model/niqe_pris_params.npz"))
_LUMA = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
_SHAPES = np.arange(200, 10001) / 1000
_GAMMA1, _GAMMA2, _GAMMA3 = (np.vectorize(math.gamma)(k / _SHAPES) for k in (1, 2, 3))
_RATIOS = _GAMMA2**2 / (_GAMMA1 * _GAMMA3)  # rises with the shape


def niqe(picture: Picture) -> float | None:
    rows, columns = picture.shape[0] // BLOCK, picture.shape[1] // BLOCK
    if rows * columns < 2:
        return None
    grey = round_half_up(picture[: rows * BLOCK, : columns * BLOCK] @ _LUMA)
    half = cubic_resize(grey, rows * BLOCK // 2, columns * BLOCK // 2)
    with np.errstate(invalid="ignore", divide="ignore"):  # flat blocks have NaN features
        features = np.stack([*_features(grey, BLOCK), *_features(half, BLOCK // 2)], axis=1)
    whole = features[~np.isnan(features).any(1)]
    if len(whole) < 2:
        return None
    gap = _MODEL["mu_pris_param"].ravel() - np.nanmean(features, axis=0)
    covariance = (_MODEL["cov_pris_param"] + np.cov(whole, rowvar=False)) / 2
    return math.sqrt(gap @ np.linalg.pinv(covariance) @ gap)


def _features(grey: Plane, size: int) -> list[Plane]:
    """Eighteen features, each with a value for every block."""
    mean = gaussian(grey, 7, 7 / 6)
    deviation = np.sqrt(np.abs(gaussian(grey * grey, 7, 7 / 6) - mean * mean))
    # Without the threshold, the sign of rounding noise in flat areas moves the score.
    normalised = np.where(np.abs(grey - mean) < 1e-9, 0, (grey - mean) / (deviation + 1))
    tiles = blocks(normalised, size).reshape(-1, size, size)

    index, left, right = _fit_asymmetric_gaussian(tiles)
    features = [_SHAPES[index], (left + right) / 2]
    for shift in ((0, 1), (1, 0), (1, 1), (1, -1)):
        index, left, right = _fit_asymmetric_gaussian(tiles * np.roll(tiles, shift, axis=(1, 2)))
        features += [_SHAPES[index], (right - left) * _GAMMA2[index] / _GAMMA1[index], left, right]
    return features


def _fit_asymmetric_gaussian(tiles: Plane) -> tuple[np.typing.NDArray[np.intp], Plane, Plane]:
    """Each tile's index into _SHAPES, and its left and right scales."""
    values = tiles.reshape(len(tiles), -1)
    squares = values * values
    left, right = (
        np.sqrt((squares * side).sum(1) / side.sum(1)) for side in (values < 0, values > 0)
    )
    skew = left / right
    ratio = np.abs(values).mean(1) ** 2 / squares.mean(1)
    ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    index = np.where(np.isnan(ratio), 0, np.searchsorted((_RATIOS[1:] + _RATIOS[:-1]) / 2, ratio))
    scale = np.sqrt(_GAMMA1[index] / _GAMMA3[index])
    return index, left * scale, right * scale
