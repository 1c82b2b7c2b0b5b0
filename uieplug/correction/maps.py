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


def greatest_around(plane: Floats) -> Floats:
    """Of each cell and its eight neighbours."""
    padded = np.pad(plane, 1, "edge")
    rows = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
    return np.asarray(np.maximum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]]))


def spread(planes: Floats, cells: float) -> Floats:
    """A blur with long tails, so that every cell has a nearest one that counts."""
    return _weights(planes.shape[-2], cells) @ planes @ _weights(planes.shape[-1], cells).T


@lru_cache(maxsize=12)
def _weights(count: int, cells: float) -> Floats:
    at = np.arange(count, dtype=np.float32) / np.float32(cells)
    near = 1 / (1 + np.square(at - at[:, None]) / 3) ** 3
    return np.divide(near, near.sum(1, keepdims=True))
