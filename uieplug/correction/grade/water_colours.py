"""Which colours are open water in one dive, for a correction that depends on colour alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.grade.outlines import WaterOutline
from uieplug.correction.maps import fade
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_table import SIDE, looked_up

WaterColours = NDArray[np.int64]
"""(N, 4): points of a Grade's table, as red, green and blue steps, and the percentage of the
dive's pixels near each that are open water. Points far from any of its colours are left out."""

RARE = 1e-5  # of the dive's pixels


def counted(picture: WaterOutline) -> Floats:
    """(2, SIDE³): the open water near each point, and all pixels, as shares of the picture."""
    points = np.ravel_multi_index(
        tuple(np.rint(picture.colours * (SIDE - 1)).astype(int)), (SIDE,) * 3
    )
    shares = picture.share.ravel(), None
    return np.divide([np.bincount(points.ravel(), each, SIDE**3) for each in shares], points.size)


def water_colours(counts: Sequence[Floats]) -> WaterColours:
    near = np.mean(counts, axis=0).reshape(2, SIDE, SIDE, SIDE)
    weights = np.exp(-0.5 * np.square((np.arange(SIDE) - np.arange(SIDE)[:, None]) / 0.6))
    for _ in range(3):  # which turns the axes once round
        near = np.einsum("ij,cjyz->cyzi", weights / weights.sum(0), near)
    is_seen = near[1] > RARE
    percentages = np.rint(100 * near[0][is_seen] / near[1][is_seen])
    return np.column_stack([np.argwhere(is_seen), percentages]).astype(np.int64)


def share_of_water(known: WaterColours | None, raw: Floats, corrected: Floats) -> Floats:
    """For (3, N) sRGB colours. One that the dive did not show is judged by its correction."""
    red, cool = corrected[0], corrected[1:].max(0)
    guess = fade(red / (cool + 0.02), 0.55, 0.85) * fade(cool, 0.35, 0.15)
    if known is None:
        return guess
    table = np.zeros((2, SIDE, SIDE, SIDE), np.float32)
    table[0][tuple(known.T[:3])], table[1][tuple(known.T[:3])] = (
        fade(known[:, 3] / 100, 0.85, 0.15),
        1,
    )
    share, is_known = looked_up(table.reshape(2, -1), raw)
    # Far more of the rare colours are fins and fish than are water.
    return np.add(share, 0.3 * (1 - is_known) * guess)
