"""Arithmetic on small maps of a picture. OpenCV has some of it, but is slow to import."""

from functools import lru_cache

import numpy as np

from uieplug.correction.operators.arrays import Floats

CELL = 4  # pixels along one


def fade(values: Floats, full: float, none: float) -> Floats:
    """Smoothly from 1 at `full` to 0 at `none`."""
    way = ((values - none) * (1 / (full - none))).clip(0, 1)
    return way * way * (3 - 2 * way)


def pooled(planes: Floats) -> Floats:
    """The mean of each cell."""
    rows = np.add.reduce([planes[..., i::CELL, :] for i in range(CELL)])
    return np.divide(np.add.reduce([rows[..., i::CELL] for i in range(CELL)]), CELL**2)


def blurred(planes: Floats) -> Floats:
    """By (1, 2, 1) each way."""
    for _ in range(2):
        padded = np.concatenate([planes[..., :1], planes, planes[..., -1:]], axis=-1)
        planes = ((padded[..., :-2] + padded[..., 2:] + 2 * planes) / 4).swapaxes(-1, -2)
    return planes


def spread(planes: Floats, cells: float) -> Floats:
    """A blur with long tails, so that every cell has a nearest one that counts."""
    return _weights(planes.shape[-2], cells) @ planes @ _weights(planes.shape[-1], cells).T


@lru_cache(maxsize=12)
def _weights(count: int, cells: float) -> Floats:
    at = np.arange(count, dtype=np.float32) / np.float32(cells)
    near = 1 / (1 + np.square(at - at[:, None]) / 3) ** 3
    return np.divide(near, near.sum(1, keepdims=True))


def distances(start: Floats, costs: Floats) -> Floats:
    """For each cell, the least sum of `costs` on a way with few turns, from any cell's `start`."""
    for _ in range(4):
        sums = costs.cumsum(1)
        start = sums + np.minimum.accumulate(start - sums, axis=1)
        sums -= costs
        start = np.minimum.accumulate((start + sums)[:, ::-1], axis=1)[:, ::-1] - sums
        start, costs = start.T, costs.T
    return start


def quantile(values: Floats, weights: Floats, share: float) -> np.float32:
    order = values.argsort(axis=None)
    sums = weights.ravel()[order].cumsum()
    return np.float32(values.ravel()[order[sums.searchsorted(share * sums[-1])]])
