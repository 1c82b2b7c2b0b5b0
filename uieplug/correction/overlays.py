"""Keeping borders, burnt-in text and panels out of an estimate, and black bars black."""

from collections.abc import Callable

import numpy as np

from uieplug.correction import moments
from uieplug.correction.maps import fade, spread
from uieplug.correction.operators import shrink
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grid import stretched
from uieplug.correction.preview import Mask

BLACK, WHITE = (0.07, 0.2), (0.98, 0.9)  # where an overlay's pixel keeps its colour, and no longer
LEAST_BLACK = 0.002  # of a picture, for it to have black bars


def enhanced_without(
    enhance: Callable[[Floats], Floats], picture: Floats, first: Floats, overlaid: Mask
) -> Floats:
    """What `enhance` makes of a (3, h, w) picture when it is shown only the scene.

    Borders are cut off, and the rest of the overlay is painted over. The scene also shows between
    letters and through panels. Those pixels keep their `first` result, from the whole picture, and
    move as far from it as the scene around them does.
    """
    known = ~overlaid
    rows, columns = (np.flatnonzero(known.any(axis)) for axis in (1, 0))
    box = np.s_[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    painted, move = _painted_over(picture, known), np.zeros_like(picture)
    move[box] = enhance(np.ascontiguousarray(painted[box])) - first[box]

    colours, moves = (each[:, known][:, ::7] for each in (picture, move))
    gains = moments.solve_gains(moments.of_samples(np.concatenate([colours, moves])))
    nearby = _painted_over(move, known) + np.einsum("ij,jyx->iyx", gains, picture - painted)
    is_plain = np.maximum(fade(picture.max(0), *BLACK), fade(picture.min(0), *WHITE))
    guess = picture + (first + nearby - picture) * (1 - is_plain)
    return np.where(known, first + move, guess).clip(0, 1).astype(np.float32)


def has_black(picture: Floats, overlaid: Mask | None) -> bool:
    if overlaid is None:
        return False
    return bool((overlaid & (picture.max(0) < BLACK[0])).mean() > LEAST_BLACK)


def _painted_over(planes: Floats, known: Mask) -> Floats:
    """Each other pixel gets the mean of the known ones nearest to it."""
    size = [-(-side // 4) for side in known.shape]
    sums, weights = (
        spread(shrink(np.dstack(tuple(each * known)), *size), 1.5)
        for each in (planes, np.ones_like(planes))
    )
    return np.where(known, planes, stretched(sums / (weights + 1e-30), *known.shape))
