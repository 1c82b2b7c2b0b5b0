"""What a preview tells about a correction, in a form that can be averaged over previews.

Matrices cannot be: one that was fitted to open water knows nothing of coral. Among moments, a
preview with few colours has little say in the gains. Each preview's covariances are about its own
means. Those *between* previews stay out, because a method that adapts makes different previews
alike, and one matrix could follow that only by flattening or swapping colours.

Moments are (..., 6, 4) arrays. The rows are for colour and for change; the columns hold their
covariances with colour, and then their means.
"""

import numpy as np

from uieplug.correction.operators.arrays import Floats

CELLS = 8  # along the longer side: too wide to hold the shape of anything that moves
SAMPLES_A_SIDE = 20  # of a cell
WHOLE_EPSILON, CELL_EPSILON = 1e-4, 3e-4
MAX_GAIN = 6.0  # as for a photo


def of_samples(samples: Floats, white: float = 1.0) -> Floats:
    """From (..., 6, N) colours and changes. A seventh row is each one's weight."""
    return _centred(_sums(samples, white))


def of_cells(planes: Floats, white: float = 1.0) -> Floats:
    """(down, across, 2, 6, 4) from (7, h, w): each cell's own, and the whole picture's."""
    size = planes.shape[1:]
    down, across = (max(1, round(CELLS * side / max(size))) for side in size)
    for axis, count in ((1, down * SAMPLES_A_SIDE), (2, across * SAMPLES_A_SIDE)):
        planes = planes.take((2 * np.arange(count) + 1) * planes.shape[axis] // (2 * count), axis)
    cells = planes.reshape(7, down, SAMPLES_A_SIDE, across, -1).transpose(1, 3, 0, 2, 4)
    sums = _sums(cells.reshape(down, across, 7, -1), white)
    around = np.einsum("ay,yx...->ax...", _neighbours(down), sums)
    around = np.einsum("bx,yx...->yb...", _neighbours(across), around)
    whole = np.broadcast_to(sums.mean((0, 1)), sums.shape)
    # A cell deep inside a border has nothing of its own, and takes after the whole picture.
    return _centred(np.stack([(around + sums) / 2 + 1e-4 * whole, whole], axis=2))


def solve_cells(moments: Floats) -> Floats:
    """(down, across, 3, 4) matrices, each drawn towards the whole picture's."""
    whole = solve_gains(moments[0, 0, 1])
    return with_offsets(solve_gains(moments[:, :, 0], whole, CELL_EPSILON), moments[:, :, 0])


def as_grid(matrices: Floats) -> Floats:
    """float32 (12, down, across), as the operators take it."""
    planes = matrices.reshape(*matrices.shape[:2], 12).transpose(2, 0, 1)
    return np.ascontiguousarray(planes, np.float32)


def solve_gains(
    moments: Floats, prior: Floats | float = 0.0, epsilon: float = WHOLE_EPSILON
) -> Floats:
    """(..., 3, 3). Where colours vary by less than `epsilon`, they are the prior's."""
    ridge = moments[..., :3, :3] + epsilon * np.eye(3)
    pull = moments[..., 3:, :3] + epsilon * prior
    gains = np.linalg.solve(ridge, pull.swapaxes(-1, -2)).swapaxes(-1, -2)
    lengths: Floats = np.linalg.norm(gains, axis=-1, keepdims=True)
    return gains * (MAX_GAIN / np.maximum(lengths, MAX_GAIN))


def with_offsets(gains: Floats, moments: Floats) -> Floats:
    """(..., 3, 4) matrices that give the mean colour the mean change."""
    return np.concatenate([gains, moments[..., 3:, 3:] - gains @ moments[..., :3, 3:]], axis=-1)


def keeping_black(matrices: Floats, colours: Floats) -> Floats:
    """(..., 3, 4) matrices that lift no channel of black, and still do the same to (..., 3, 1)."""
    lift = matrices[..., 3:].clip(min=0)
    along = colours.swapaxes(-1, -2) / (np.square(colours).sum(-2, keepdims=True) + 1e-3)
    return matrices + np.concatenate([lift * along, -lift], axis=-1)


def _neighbours(count: int) -> Floats:
    near = abs(np.arange(count) - np.arange(count)[:, None]) <= 1
    return np.asarray(near / near.sum(1, keepdims=True))


def _sums(samples: Floats, white: float) -> Floats:
    """(..., 7, 4): (1, colour, change) times (1, colour)."""
    weights = samples[..., 6:, :] if samples.shape[-2] > 6 else 1
    samples = samples[..., :6, :]
    result = samples[..., :3, :] + samples[..., 3:, :]
    clipped = ((result < 0.004) | (result > white - 0.004)).any(-2, keepdims=True)
    terms = np.concatenate([np.ones_like(clipped, float), samples], axis=-2)
    weighted = terms * (weights * (1 - 0.98 * clipped))  # a clipped result says little of the slope
    return np.asarray(weighted @ terms[..., :4, :].swapaxes(-1, -2))


def _centred(sums: Floats) -> Floats:
    means = sums / sums[..., :1, :1]
    covariances = means[..., 1:, 1:] - means[..., 1:, :1] * means[..., :1, 1:]
    return np.concatenate([covariances, means[..., 1:, :1]], axis=-1)
