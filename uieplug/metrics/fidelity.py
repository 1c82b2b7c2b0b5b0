"""Metrics that compare a picture with its reference."""

import math

import numpy as np

from uieplug.metrics.filters import Picture, gaussian

PSNR_OF_EQUALS = 100.0  # finite, so that means are too
SSIM_WINDOW = 11


def mse(picture: Picture, reference: Picture) -> float:
    return float(np.mean(np.square(picture.astype(np.int32) - reference), dtype=np.float64))


def psnr(picture: Picture, reference: Picture) -> float:
    error = mse(picture, reference)
    return 10 * math.log10(255**2 / error) if error else PSNR_OF_EQUALS


def psnr_y(picture: Picture, reference: Picture) -> float:
    def luma(rgb: Picture) -> Picture:
        return ((rgb @ np.array([19595, 38470, 7471], np.int32) + 32768) >> 16).astype(np.uint8)

    return psnr(luma(picture), luma(reference))


def ssim(picture: Picture, reference: Picture) -> float | None:
    if min(picture.shape[:2]) < SSIM_WINDOW:
        return None
    scores, margin = [], SSIM_WINDOW // 2
    for channel in range(3):
        x, y = picture[..., channel].astype(np.float64), reference[..., channel].astype(np.float64)
        mean_x, mean_y, squares, product = (
            gaussian(plane, SSIM_WINDOW, 1.5)[margin:-margin, margin:-margin]
            for plane in (x, y, x * x + y * y, x * y)
        )
        mean_squares, mean_product = mean_x**2 + mean_y**2, mean_x * mean_y
        luminance = (2 * mean_product + 2.55**2) / (mean_squares + 2.55**2)
        structure = (2 * (product - mean_product) + 7.65**2) / (squares - mean_squares + 7.65**2)
        scores.append(np.mean(luminance * structure))
    return float(np.mean(scores))
