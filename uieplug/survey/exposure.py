"""Each photo's gains, which undo what the camera and the altitude changed between neighbours.

Gains are added to the logarithm of the values. Overlaps tell them whatever the ground is like, but
their errors add up along the track. EXIF and the ground's own colour do not drift, and so set
limits to where the overlaps may lead in the long run.
"""

import numpy as np

from uieplug.correction.flat_field import MOST_GAIN
from uieplug.correction.operators.arrays import Floats
from uieplug.survey.look import like_water

GAMMA = 2.2  # a camera's values rise with this root of the light
TRUST = 100  # photos, over which a chain of overlaps outweighs all else
LEVEL_SPREAD, COLOUR_SPREAD = 30, 5  # photos: standard deviations of the windows
SLACK = np.array([0.08, 0.01, 0.01])
MOST_DRIFT = 0.005  # from one photo to the next
MOST_APART = 0.5  # a part of a dive that is darker or brighter than this is no longer readable
# To green, and red and blue less green; and back.
APART = np.array([[0, 1, 0], [1, -1, 0], [0, -1, 1]])
TOGETHER = np.linalg.inv(APART)


def gains_of(steps: Floats, grounds: Floats, exposures: Floats) -> Floats:
    """(N, 3), from a track's steps and grounds and from EXIF. Each has NaN where unknown."""
    by_exif = np.zeros_like(steps)
    by_exif[:, 0] = _filled(_centred(-np.log(exposures) / GAMMA))
    neutral = -grounds @ APART.T
    # Brown kelp says nothing of the water, so only a cast that water can give is followed.
    by_ground, by_water = (
        np.column_stack([_filled(_centred(each)) for each in columns.T])
        for columns in (neutral, like_water(neutral[:, 1:]))
    )

    prior = by_exif.copy()
    prior[:, 1:] = _smoothed(by_water, COLOUR_SPREAD)
    differences = -(steps @ APART.T)[1:]
    differences[:, 1:] += _hidden_drift(differences[:, 1:], np.diff(prior[:, 1:], axis=0))
    gains = prior + _chained(differences - np.diff(prior, axis=0))

    # A short dive needs a narrower window, in which the ground is a rougher guide.
    spread = min(LEVEL_SPREAD, len(steps) // 4 + 1)
    slack = SLACK * LEVEL_SPREAD / spread
    slow, exif, ground = (_smoothed(each, spread) for each in (gains, by_exif, by_ground))
    held = slow.clip(np.minimum(exif, ground) - slack, np.maximum(exif, ground) + slack)
    ground = _smoothed(by_ground, LEVEL_SPREAD)
    held = held.clip(ground - MOST_APART, ground + MOST_APART)
    most = np.log(MOST_GAIN)
    return np.asarray((gains + held - slow).clip(-most, most) @ TOGETHER.T, np.float32)


def _hidden_drift(by_overlaps: Floats, by_ground: Floats) -> Floats | float:
    """To a camera at a steady speed, water that deepens steadily looks like a lopsided lamp.

    So the flat field hides it from the overlaps. Kelp comes in patches, and a steady change in the
    ground's colour is taken for the water's.
    """
    if len(known := by_overlaps[np.isfinite(by_overlaps[:, 0])]) < 2 * LEVEL_SPREAD:
        return 0.0
    steady = np.median(by_ground, axis=0).clip(-MOST_DRIFT, MOST_DRIFT)
    return np.asarray(
        (steady - np.median(known, axis=0)).clip(steady.clip(max=0), steady.clip(min=0))
    )


def _chained(differences: Floats) -> Floats:
    """The least values that have these differences, where they are known.

    Where they are not, neighbours are taken to differ as little as the others do.
    """
    is_known = np.isfinite(differences[:, 0])
    usual = np.square(differences[is_known, 0]).sum() / max(1, is_known.sum())
    links = np.where(is_known, TRUST**2, 0.01 / (usual + 1e-4))
    pulls = np.pad(links[:, None] * np.nan_to_num(differences), ((1, 1), (0, 0)))
    diagonal, values = 1 + np.convolve(np.append(links, 0), [1, 1])[:-1], -np.diff(pulls, axis=0)
    # The normal equations are tridiagonal, so one sweep each way solves them.
    for at, link in enumerate(links):
        diagonal[at + 1] -= link**2 / diagonal[at]
        values[at + 1] += link / diagonal[at] * values[at]
    values /= diagonal[:, None]
    for at in reversed(range(len(links))):
        values[at] += links[at] / diagonal[at] * values[at + 1]
    return values


def _centred(values: Floats) -> Floats:
    known = values[np.isfinite(values)]
    return values - known.mean() if len(known) else values


def _filled(values: Floats) -> Floats:
    known = np.flatnonzero(np.isfinite(values))
    every = np.arange(len(values))
    return np.interp(every, known, values[known]) if len(known) else np.zeros(len(values))


def _smoothed(columns: Floats, spread: int) -> Floats:
    """By a line through each Gaussian window, which unlike a mean follows a slope to the ends."""
    away = np.arange(-3 * spread, 3 * spread + 1) / spread

    def summed(values: Floats, power: int) -> Floats:
        window = np.exp(-0.5 * away**2) * away**power
        return np.apply_along_axis(np.convolve, 0, values, window)[3 * spread : -3 * spread]

    total, offset, square = (summed(np.ones((len(columns), 1)), power) for power in range(3))
    square += 1e-3  # for a single photo
    return (square * summed(columns, 0) - offset * summed(columns, 1)) / (
        square * total - offset**2
    )
