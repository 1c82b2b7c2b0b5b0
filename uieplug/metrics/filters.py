"""The filters in the metrics' definitions. All work in float64."""

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
Plane = NDArray[np.float64]


def round_half_up(x: Plane) -> Plane:
    return np.floor(x + 0.5)


def gaussian(planes: Plane, size: int, sigma: float) -> Plane:
    window = cv2.getGaussianKernel(size, sigma, cv2.CV_64F)
    return _separable(planes, window, window)


def sobel(planes: Plane) -> tuple[Plane, Plane]:
    slope, smooth = np.array([-1.0, 0, 1]), np.array([1.0, 2, 1])
    return _separable(planes, slope, smooth), _separable(planes, smooth, slope)


def _separable(planes: Plane, across: cv2.typing.MatLike, down: cv2.typing.MatLike) -> Plane:
    filtered = cv2.sepFilter2D(planes, cv2.CV_64F, across, down, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(filtered, np.float64)


def cubic_resize(plane: Plane, height: int, width: int) -> Plane:
    """MATLAB's `imresize`, which OpenCV, Pillow and PyTorch each differ from."""
    return _resize_rows(_resize_rows(plane, height).T, width).T


def _resize_rows(rows: Plane, count: int) -> Plane:
    total = len(rows)
    squeeze = min(1, count / total)
    centres = (np.arange(count)[:, None] + 0.5) * total / count - 0.5
    taps = np.floor(centres - 2 / squeeze).astype(int) + np.arange(int(np.ceil(4 / squeeze)) + 2)
    d = squeeze * np.abs(centres - taps)
    near, far = 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2
    weights = np.where(d <= 1, near, np.where(d <= 2, far, 0))
    weights /= weights.sum(1, keepdims=True)
    taps %= 2 * total
    mirrored = np.where(taps < total, taps, 2 * total - 1 - taps)
    out = np.zeros((count, rows.shape[1]))
    for tap, weight in zip(mirrored.T, weights.T, strict=True):
        out += weight[:, None] * rows[tap]
    return out


def blocks(planes: Plane, size: int) -> Plane:
    """Whole `size` × `size` blocks from the top left, as (rows, columns, size, size, ...)."""
    rows, columns = planes.shape[0] // size, planes.shape[1] // size
    kept = planes[: rows * size, : columns * size]
    return kept.reshape(rows, size, columns, size, *planes.shape[2:]).swapaxes(1, 2)
