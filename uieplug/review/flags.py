"""What is doubtful about a result, judged by its measures and its neighbours'."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import Floats
from uieplug.review.measures import Measures

Table = NDArray[np.void]
"""Many results' measures, with a field for each."""

MEANINGS = {
    "unreadable": "unreadable",
    "damaged": "damaged or cut off",
    "dark": "too dark",
    "clipped": "much pure white or black",
    "flat": "hardly any contrast",
    "blurred": "blurred",
    "cast": "a colour cast remains",
    "water": "the water has lost its colour",
    "shadows": "dark things have gone black",
    "unchanged": "hardly changed",
    "unlike": "unlike its neighbours",
}
MEASURED = tuple(flag for flag in MEANINGS if flag not in ("unreadable", "damaged"))
LEAST_CHANGE, LEAST_LIGHTNESS, LEAST_CONTRAST = 1, 15, 5
LEAST_SHARE_OF_CHANGE = 0.22
MOST_BURNT, MOST_CRUSHED, MOST_CAST = 0.2, 0.4, 15
MOST_SPOILT, MOST_LOST = 0.25, 0.05
SMEAR = 1 / 9  # the sharpness of a picture with nothing but smooth swells
LEAST_SHARPNESS = 0.23, 0.28  # among soft neighbours, and among crisp ones
NEIGHBOURS, FRIENDS, STRETCH, FEWEST = 6, 3, 25, 8
LEAST_APART, TIMES_THE_USUAL = 8, 3
ONE_DIVE = 4  # neighbours that are usually further apart are a collection, and say ever less
SEABEDS_LEEWAY = 2.5
WORST = 3.0


def as_row(measures: Measures | None, is_surveyed: bool = False) -> bytes:
    """A tenth of the memory, with NaN for what is not known."""
    return np.array(
        [*(measures or [None] * len(Measures._fields)), is_surveyed], np.float32
    ).tobytes()


def as_table(rows: Iterable[bytes]) -> Table:
    fields = [(name, np.float32) for name in (*Measures._fields, "is_surveyed")]
    return np.frombuffer(b"".join(rows), fields)


def doubts_of(series: Table) -> Floats:
    """(N, flags in `MEASURED`), for results in the order in which they were taken.

    Each says how far the result has gone towards that flag. From 1 on it is flagged.
    """

    def below(name: str, limit: Floats | float, floor: float = 0) -> Floats:
        return np.divide(limit - floor, np.maximum(series[name] - floor, 1e-6))

    def usual(name: str) -> Floats:
        return _usual(np.nan_to_num(series[name])) * (len(series) >= FEWEST)

    # A slight blur shows only beside crisp photos, and a slight correction beside strong ones.
    least_sharpness = ((usual("sharpness") + SMEAR) / 2).clip(*LEAST_SHARPNESS)
    least_change = (usual("change") * LEAST_SHARE_OF_CHANGE).clip(min=LEAST_CHANGE)
    doubts = {
        "dark": below("lightness", LEAST_LIGHTNESS),
        "clipped": np.maximum(series["burnt"] / MOST_BURNT, series["crushed"] / MOST_CRUSHED),
        "flat": below("contrast", LEAST_CONTRAST),
        "blurred": below("sharpness", least_sharpness, SMEAR),
        "cast": series["cast"] / MOST_CAST,
        "water": series["spoilt"] / MOST_SPOILT,
        "shadows": series["lost"] / MOST_LOST,
        "unchanged": below("change", least_change),
        # Enhancing makes two dives alike, so the originals' colours are compared as well.
        "unlike": np.maximum(_unlikeness(series, ""), _unlikeness(series, "input_")),
    }
    # A survey keeps kelp dark and brown, and mud plain, and may leave a good photo as it was.
    # Only what has no detail at all, or differs far more than ground does, is doubtful there.
    leeway = np.where(series["is_surveyed"], SEABEDS_LEEWAY, 1)
    for flag in ("dark", "flat", "unlike"):
        doubts[flag] /= leeway
    doubts["cast"] /= np.where(series["a"] > -series["b"] / 2, leeway, 1)  # no colour of water
    doubts["unchanged"] *= 1 - series["is_surveyed"]
    return np.nan_to_num(np.stack([doubts[flag] for flag in MEASURED], axis=1)).clip(0, WORST)


def _unlikeness(series: Table, prefix: str) -> Floats:
    lightness, a, b = (series[prefix + name] for name in ("lightness", "a", "b"))
    found, known = np.zeros(len(series), np.float32), np.isfinite(lightness + a + b)
    if known.sum() >= FEWEST:
        # Exposure varies more from one photo to the next than the water's colour does.
        apart = _apart(lightness[known] / 2, a[known], b[known])
        usual = _usual(apart)
        limit = TIMES_THE_USUAL * usual * np.maximum(1, usual / ONE_DIVE)
        found[known] = apart / np.maximum(LEAST_APART, limit)
    return found


def _apart(*axes: Floats) -> Floats:
    """From the third nearest neighbour, so that where one dive follows another neither is odd."""
    squares = sum(np.square(_around(axis, NEIGHBOURS) - axis[:, None]) for axis in axes)
    return np.sqrt(np.sort(squares, axis=1)[:, FRIENDS])  # the nearest is itself


def _usual(values: Floats) -> Floats:
    near = _around(values, STRETCH)
    near.sort(axis=1)
    return near[:, near.shape[1] // 2].copy()


def _around(values: Floats, reach: int) -> Floats:
    """Each one's window, as a row. At the ends it shifts inwards."""
    size = min(len(values), 2 * reach + 1)
    starts = (np.arange(len(values)) - reach).clip(0, len(values) - size)
    return sliding_window_view(values, size)[starts]
