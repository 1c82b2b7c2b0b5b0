"""Fitting local colour matrices to what an enhancer did to a preview."""

import math

import numpy as np

from uieplug.correction.operators.arrays import Floats, dense_floats
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels

RADIUS = 2
EPSILON = 1e-4
"""Where a window's colours vary by less than this, its matrix is the whole picture's."""
MAX_GAIN = 6.0
"""The longest that a row of a matrix may be, which bounds what it does to noise."""
FLAT_GAIN, FLAT, TEXTURED = 0.5, 1.2 / 255, 3 / 255
"""The bound falls to FLAT_GAIN as a window's deviation falls from TEXTURED to FLAT: what the full
size holds there, in open water above all, is noise and the codec's streaks."""
ONE_MATRIX = 0.5 / 255


def fit_grid(preview: Floats, change: Floats, weight: Floats | None = None) -> Floats:
    """The (12, h, w) grid with which `apply_grid` adds `change` to a (3, h, w) picture.

    Each cell's matrix is a ridge regression over its window, drawn towards the whole picture's
    matrix: drawn towards zero, it would leave faint texture uncorrected. What the matrix
    misses goes into the cell's offset. `weight`, (h, w), is each pixel's say in the fit.
    """
    preview = dense_floats("the preview", preview, 3, None, None)
    _, height, width = preview.shape
    change = dense_floats("the change", change, 3, height, width)
    weight = np.ones_like(preview[0]) if weight is None else weight
    weight = dense_floats("the weight", weight, height, width)
    prior, missed = _global_matrix(preview, change, weight)
    # A method that is just one matrix has shown what it would do in flat places too.
    flat_gain = FLAT_GAIN + (MAX_GAIN - FLAT_GAIN) * max(0, 1 - missed / ONE_MATRIX)
    if not takes_kernels():
        return _fit_twin(preview, change, weight, prior, flat_gain)
    grid = np.empty((12, height, width), np.float32)
    settings = prior, RADIUS, EPSILON, FLAT, flat_gain, TEXTURED, MAX_GAIN
    native.call("fit_correction", preview, change, weight, height, width, *settings, grid)
    return grid


def _global_matrix(preview: Floats, change: Floats, weight: Floats) -> tuple[Floats, float]:
    """The matrix, and the root mean square of what it misses."""
    # Every third pixel each way is plenty for nine numbers.
    step = 3 if min(weight.shape) >= 64 else 1
    sparse = preview[:, ::step, ::step], change[:, ::step, ::step]
    samples = np.concatenate(sparse, dtype=float).reshape(6, -1)
    shares = weight[::step, ::step].astype(float).ravel()
    shares /= max(shares.sum(), 1e-12)
    # Not `@`: BLAS would wake threads of its own, which then spin beside the kernels'.
    centred = samples - np.einsum("in,n", samples, shares)[:, None]
    covariance = np.einsum("in,jn", centred * shares, centred)
    ridge = covariance[:3, :3] + EPSILON / 100 * np.eye(3)
    matrix = np.linalg.solve(ridge, covariance[:3, 3:]).T
    residual = np.hstack([-matrix, np.eye(3)])
    missed = math.sqrt(max((residual @ covariance @ residual.T).trace(), 0) / 3)
    return np.ascontiguousarray(matrix, np.float32), missed


def _fit_twin(
    preview: Floats, change: Floats, weight: Floats, prior: Floats, flat_gain: float
) -> Floats:
    _, height, width = preview.shape
    colours = np.concatenate([np.ones((1, height, width)), preview])
    terms = np.concatenate([colours, change - np.einsum("ci,ihw->chw", prior, preview)]) * weight
    sums = np.pad(terms[:, None] * colours, [(0, 0)] * 2 + [(RADIUS, RADIUS)] * 2)  # (7, 4, ...)
    sums = np.add.reduce([sums[:, :, i : i + height] for i in range(2 * RADIUS + 1)])
    sums = np.add.reduce([sums[..., i : i + width] for i in range(2 * RADIUS + 1)])
    means = sums / sums[0, 0].clip(min=1e-6)
    covariance = means[1:, 1:] - means[1:, :1] * means[0, 1:]

    # Gauss-Jordan elimination on whole planes: far faster than a batch of tiny solves.
    ridge = covariance[:3] + EPSILON * np.eye(3)[..., None, None]
    system = np.concatenate([ridge, covariance[3:].swapaxes(0, 1)], axis=1)
    for pivot in range(3):
        row = system[pivot] / system[pivot, pivot]
        system -= system[:, pivot, None] * row
        system[pivot] = row

    matrices = prior[..., None, None] + system[:, 3:].swapaxes(0, 1)
    gain = np.linalg.norm(matrices, axis=1, keepdims=True)
    deviation = np.sqrt((covariance[:3].trace() / 3).clip(min=0))
    texture = ((deviation - FLAT) / (TEXTURED - FLAT)).clip(0, 1)
    bound = flat_gain + (MAX_GAIN - flat_gain) * texture**2
    matrices *= bound / np.maximum(gain, bound)
    offsets = change - (matrices * preview).sum(1)
    grid = np.concatenate([matrices, offsets[:, None]], axis=1, dtype=np.float32)
    return grid.reshape(12, height, width)
