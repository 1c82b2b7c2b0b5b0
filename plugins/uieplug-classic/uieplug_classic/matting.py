"""Refining a rough map so that its edges follow the picture's."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse.linalg import splu

from uieplug_classic.filters import Array, box

Refine = Callable[[Array], Array]


def soft_matting(picture: Array, fidelity: float) -> Refine:
    """Solves (L + λ)q = λp with Levin's matting Laplacian, which is factorised only once."""
    height, width, _ = picture.shape
    if min(height, width) < 3:
        return lambda rough: rough
    count = height * width
    windows = sliding_window_view(np.arange(count).reshape(height, width), (3, 3)).reshape(-1, 9)
    colours = picture.reshape(-1, 3)[windows]
    centred = colours - colours.mean(1, keepdims=True)
    inverse = np.linalg.inv(centred.mT @ centred / 9 + 1e-7 / 9 * np.eye(3))
    weights = np.eye(9) - (1 + centred @ inverse @ centred.mT) / 9
    places = windows.repeat(9, axis=1).ravel(), np.tile(windows, 9).ravel()
    system = sparse.csc_array(
        (weights.ravel(), places), (count, count)
    ) + fidelity * sparse.eye_array(count)
    # It is symmetric and positive definite, so no pivoting is needed.
    factors = splu(
        system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
    )
    return lambda rough: factors.solve(fidelity * rough.ravel()).reshape(height, width)


def guided_filter(guide: Array, radius: int, epsilon: float) -> Refine:
    """He's fast substitute. The guide is (H, W, channels)."""
    size = 2 * radius + 1
    mean = box(guide, size)
    covariance = (
        box(guide[..., None] * guide[..., None, :], size) - mean[..., None] * mean[..., None, :]
    )
    inverse = np.linalg.inv(covariance + epsilon * np.eye(guide.shape[2]))

    def refine(rough: Array) -> Array:
        level = box(rough, size)
        cross = box(guide * rough[..., None], size) - mean * level[..., None]
        slope = (inverse @ cross[..., None])[..., 0]
        return (box(slope, size) * guide).sum(2) + box(level - (slope * mean).sum(2), size)

    return refine
