"""Running a network on overlapping squares of a picture, so that its memory stays bounded."""

from collections.abc import Callable
from itertools import product

import numpy as np

from uieplug.correction.operators.arrays import Floats

OVERLAP = 1 / 8  # of a tile's side


def in_tiles(
    run: Callable[[Floats], Floats], picture: Floats, tile: int, multiple: int, scale: int
) -> Floats:
    """Tiles start at multiples of `multiple`, so a network's strides fall as on the whole."""
    _, height, width = picture.shape
    if max(height, width) <= tile:
        return run(picture)
    result = np.zeros((3, height * scale, width * scale), np.float32)
    sides = (spans(side, tile, multiple, scale) for side in (height, width))
    for (rows, down), (columns, across) in product(*sides):
        target = result[:, rows.start * scale :, columns.start * scale :]
        target[:, : len(down), : len(across)] += run(picture[:, rows, columns]) * np.outer(
            down, across
        )
    return result


def spans(length: int, tile: int, multiple: int, scale: int) -> list[tuple[slice, Floats]]:
    """Along one side: each tile's place, and its share of each pixel of its result."""
    tile = max(tile // multiple, 1) * multiple
    step = max(round(tile * (1 - OVERLAP)) // multiple, 1) * multiple
    overlap = tile - step
    # Near its edge a tile sees padding, so a quarter of the overlap counts for nothing.
    rise = ((np.arange(overlap * scale) + 0.5) / max(overlap * scale, 1) * 2 - 0.5).clip(0, 1)
    found = []
    for start in range(0, max(length - overlap, 1), step):
        stop = min(start + tile, length)
        shares = np.ones((stop - start) * scale, np.float32)
        if start > 0:
            shares[: len(rise)] *= rise
        if stop < length:
            shares[step * scale :] *= 1 - rise
        found.append((slice(start, stop), shares))
    return found
