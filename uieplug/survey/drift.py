"""A matrix for each photo of an unbroken stretch of a survey, from samples of some of them."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uieplug.correction import dive
from uieplug.correction.operators.arrays import Floats

SPREAD = 10  # photos: the standard deviation of the window
REACH = 3 * SPREAD
KEY_STEP = 6
UNLIKE = 0.2  # of white: a sample that is so far from the window's median has half its say

Places = NDArray[Any]
Sample = tuple[int, Floats]
"""A photo's place in the stretch, and its samples as `dive` takes them."""


def smoothed_matrices(samples: Iterable[Sample], count: int) -> Floats | None:
    """(count, 3, 4), unless there is no sample. They come in order, and few are held at a time."""
    fitted = list(_keys(iter(samples), count))
    if not fitted:
        return None
    places, keys = (np.array(each) for each in zip(*fitted, strict=True))
    # The fit's safeguards act in steps. Keys this close share most of their samples, so unlike the
    # matrices of single photos they can be averaged.
    padded = np.concatenate([keys[:1], keys, keys[-1:]])
    return between(np.arange(count), places, (padded[:-2] + 2 * keys + padded[2:]) / 4)


def joined(smoothed: Floats, places: Places, stored: Floats) -> Floats:
    """`smoothed`, bent so that it meets the matrices that are stored for some of its places."""
    every = np.arange(len(smoothed))
    fade = np.exp(-0.5 * (distances(every, places) / (2 * SPREAD)) ** 2)
    return smoothed + fade[:, None, None] * between(every, places, stored - smoothed[places])


def between(wanted: Places, places: Places, matrices: Floats) -> Floats:
    entries = [np.interp(wanted, places, entry) for entry in matrices.reshape(-1, 12).T]
    return np.stack(entries, axis=1).reshape(-1, 3, 4)


def distances(wanted: Places, places: Places) -> Floats:
    """To the nearest of some sorted places."""
    after = np.searchsorted(places, wanted)
    sides = places[[(after - 1).clip(min=0), after.clip(max=len(places) - 1)],]
    return np.asarray(abs(sides - wanted).min(0))


def _keys(samples: Iterator[Sample], count: int) -> Iterator[tuple[float, Floats]]:
    window, following = deque[Sample](), next(samples, None)
    for key in np.linspace(0, count - 1, -(-(count - 1) // KEY_STEP) + 1):
        while following and following[0] <= key + REACH:
            window.append(following)
            following = next(samples, None)
        while window and window[0][0] < key - REACH:
            window.popleft()
        if window:
            places, colours = (np.array(each) for each in zip(*window, strict=True))
            means = colours[:, :3].mean(2)
            unlike = abs(means - np.median(means, 0)).max(1) / UNLIKE
            weights = np.exp(-0.5 * ((places - key) / SPREAD) ** 2) / (1 + unlike**6)
            yield key, dive.fit_matrix(colours, weights / weights.sum())
