"""The limit on how fast a correction may change what stays put in the picture."""

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import Floats
from uieplug.correction.temporal.motion import LEVEL, Motion

GRAIN = 5 * LEVEL  # stands for the detail that a thumbnail lacks, which a change of gain moves
STILL_WEIGHT = 30


def towards(shown: Floats, target: Floats, motion: Motion, allowed: float) -> Floats:
    """Moves (down, across, 3, 4) matrices so that still pixels change by no more than `allowed`.

    Something that swims into a still picture cannot wait for that, or it would be burnt meanwhile
    by a matrix that never saw its colours. So the part of the way that changes its colours and
    leaves the still ones alone is gone first.
    """
    terms = np.dstack([motion.thumbnail, np.ones_like(motion.thumbnail[..., 0])])
    gap = target - shown
    changes = _at_pixels(gap, terms)
    if _distance(gap, changes) <= allowed:
        return target
    own = _for_newcomers(terms, changes, motion.moving)
    own_changes = terms @ own.T
    cost = _distance(own, own_changes * ~motion.moving[..., None])
    first = min(1.0, 0.7 * allowed / max(cost, 1e-9))
    rest = (allowed - first * cost) / max(_distance(gap - own, changes - own_changes), 1e-9)
    return shown + first * own + min(first, rest) * (gap - own)


def _for_newcomers(terms: Floats, changes: Floats, moving: NDArray[np.bool_]) -> Floats:
    """One 3×4 matrix that makes `changes` in the moving pixels, and none in the others."""
    weighted = terms * np.where(moving, 1, STILL_WEIGHT)[..., None]
    normal = np.einsum("yxi,yxj->ij", weighted, terms)
    normal += normal[3, 3] * GRAIN**2 * np.diag([1, 1, 1, 0])
    return np.linalg.solve(normal, terms[moving].T @ changes[moving]).T


def _at_pixels(matrices: Floats, terms: Floats) -> Floats:
    for axis, pixels in enumerate(terms.shape[:2]):
        cells = (2 * np.arange(pixels) + 1) * matrices.shape[axis] // (2 * pixels)
        matrices = matrices.take(cells, axis)
    return np.asarray(np.einsum("yxci,yxi->yxc", matrices, terms))


def _distance(matrices: Floats, changes: Floats) -> float:
    """The mean change of the channel, and of the half of the picture, that changes most."""
    sizes = abs(changes)
    rows, columns = (side // 2 for side in sizes.shape[:2])
    halves = sizes[:rows], sizes[rows:], sizes[:, :columns], sizes[:, columns:]
    gains = np.linalg.norm(matrices.reshape(-1, 3, 4)[..., :3], axis=2).mean(0)
    return float(np.hypot([half.mean((0, 1)) for half in halves], GRAIN * gains).max())
