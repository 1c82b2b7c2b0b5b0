"""A lookup table that gives one frame as the page shows it, and where in its clip it serves."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from uieplug.correction import dive
from uieplug.correction.uniform import UniformCorrection
from uieplug.media.pixels import Pixels

NOT_COLOUR = "start", "end", "crop", "straighten"
COLOURS_FITTED, RIDGE = 16_000, 1e-4
FRAMES_COMPARED = 24
MOST_LEVELS = 10  # of 255, on average: about where two pictures side by side look different


def fitted(before: Pixels, after: Pixels) -> UniformCorrection:
    """A matrix, which also serves the colours that the frame lacks, and a table for what is left.

    Other frames have no say: where the light changes, they would only take it from this one.
    """
    step = max(1, before.size // 3 // COLOURS_FITTED)
    colours, wanted = (pixels.reshape(-1, 3)[::step].T / 255 for pixels in (before, after))
    terms, change = np.vstack([colours, np.ones(colours.shape[1])]), wanted - colours
    ridge = RIDGE * colours.shape[1] * np.diag([1, 1, 1, 0])
    matrix = np.linalg.solve(terms @ terms.T + ridge, terms @ change.T).T
    table = dive.fit_table(colours, change - matrix @ terms)
    return UniformCorrection(matrix.astype(np.float32), table.astype(np.float32), clamps=True)


def levels_between(one: Pixels, other: Pixels) -> float:
    return float(np.abs(one.astype(np.int16) - other).mean())


def stretches(
    start: float, end: float, own: float, error_at: Callable[[float], float]
) -> list[dict[str, Any]]:
    """Each with its largest error. They take turns: the LUT serves in one, and not in the next."""
    found: list[dict[str, Any]] = []
    for first, last in pairwise(np.linspace(start, end, FRAMES_COMPARED + 1).tolist()):
        levels = round(error_at(own if first <= own < last else (first + last) / 2))
        if not found or found[-1]["serves"] != (levels <= MOST_LEVELS):
            found.append({"start": first, "serves": levels <= MOST_LEVELS, "levels": 0})
        found[-1] |= {"end": last, "levels": max(levels, found[-1]["levels"])}
    return found
