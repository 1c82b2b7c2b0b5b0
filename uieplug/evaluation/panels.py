"""Choosing the figure's pictures and crops, and keeping them as they pass."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from uieplug.data.sets import DataSet
from uieplug.errors import UsageError
from uieplug.evaluation.config import PictureSet
from uieplug.evaluation.gallery import shrunk_to
from uieplug.evaluation.results import FigureRow, Panel, ScoredPicture
from uieplug.media.pixels import Pixels, resize

Place = tuple[float, float]
"""Across and down, from 0 to 1."""

PICTURES, CROPS, MOST_CROPS = 4, 2, 4
ZOOM = 3
CROP_HEIGHT = 0.5  # as a share of the panel's width
LONGEST_SIDE = 512
NUMBER = r"\s*(\d*\.?\d+)\s*"


def share_out(
    asked: Sequence[str], sets: Sequence[PictureSet], found: Mapping[str, DataSet]
) -> dict[str, dict[str, list[Place]]]:
    """For each set, its pictures and their places to zoom in on. By default, a few."""
    wanted = [(word, list(found)) for word in asked] or [
        (word, [each.name]) for each in sets for word in each.pictures
    ]
    chosen: dict[str, dict[str, list[Place]]] = {name: {} for name in found}
    for word, among in wanted:
        picture, places = _parsed(word)
        matches = [
            (name, item.name)
            for name in among
            for item in found[name].items
            if picture in (item.name, Path(item.name).with_suffix("").as_posix())
        ]
        if not matches:
            raise UsageError(f"there is no picture {picture} in {' or '.join(among)}")
        for name, picture in matches:
            chosen[name][picture] = places
    if wanted:
        return chosen
    count = max(PICTURES // len(found), 1)
    spread = {name: data.items[:: max(len(data.items) // count, 1)] for name, data in found.items()}
    return {name: {item.name: [] for item in items[:count]} for name, items in spread.items()}


def _parsed(word: str) -> tuple[str, list[Place]]:
    places: list[Place] = []
    while found := re.fullmatch(f"(.+)@{NUMBER},{NUMBER}", word):
        word, places = found[1], [(float(found[2]), float(found[3])), *places]
    if len(places) > MOST_CROPS or any(max(place) > 1 for place in places):
        raise UsageError(f"give {word} up to {MOST_CROPS} places from 0 to 1, as in {word}@0.3,0.6")
    return word, places


class Panels:
    def __init__(self, wanted: Mapping[str, list[Place]], figure_rows: list[FigureRow]) -> None:
        self._wanted, self._figure_rows = wanted, figure_rows

    def observe(self, scored: ScoredPicture) -> None:
        if (places := self._wanted.get(scored.name)) is None:
            return
        height, width, _ = scored.raw.shape
        size = 1 / (len(places) or CROPS) / ZOOM, CROP_HEIGHT * width / height / ZOOM
        across, down = (side / max(size[1], 1) for side in size)  # a panorama is too low for it
        guide = scored.raw if scored.reference is None else scored.reference
        boxes = [
            [
                min(max(x - across / 2, 0), 1 - across),
                min(max(y - down / 2, 0), 1 - down),
                across,
                down,
            ]
            for x, y in places or _most_detailed(guide, across, down)
        ]
        reference = None if scored.reference is None else _panel(scored.reference, boxes)
        results = {key: _panel(result, boxes) for key, result in scored.results.items()}
        self._figure_rows.append(
            FigureRow(scored.name, boxes, _panel(scored.raw, boxes), reference, results)
        )
        self._figure_rows.sort(key=lambda row: list(self._wanted).index(row.name))


def _most_detailed(picture: Pixels, across: float, down: float) -> list[Place]:
    """From the raw picture or the reference, so that no method is favoured."""
    side = 128
    edges = np.abs(cv2.Laplacian(resize(picture, side, side)[..., 1], cv2.CV_32F))
    width, height = max(round(across * side), 1), max(round(down * side), 1)
    detail, places = cv2.blur(edges, (width, height), borderType=cv2.BORDER_CONSTANT), []
    for _ in range(CROPS):
        y, x = divmod(int(detail.argmax()), side)
        detail[max(y - 2 * height, 0) : y + 2 * height, max(x - 2 * width, 0) : x + 2 * width] = -1
        places.append(((x + 0.5) / side, (y + 0.5) / side))
    return sorted(places)


def _panel(picture: Pixels, boxes: list[list[float]]) -> Panel:
    def png(part: Pixels) -> bytes:
        return cv2.imencode(".png", shrunk_to(part, LONGEST_SIDE)[..., ::-1])[1].tobytes()

    def span(start: float, length: float, side: int) -> slice:
        return slice(first := int(start * side), first + max(round(length * side), 1))

    height, width, _ = picture.shape
    crops = [picture[span(y, down, height), span(x, across, width)] for x, y, across, down in boxes]
    return Panel(png(picture), [png(crop) for crop in crops])
