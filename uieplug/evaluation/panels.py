"""Choosing the figure's pictures and crops, and keeping them as they pass."""

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from uieplug.data.sets import DataSet
from uieplug.errors import FileError, UsageError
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
    """Adds to the figure's rows. One that is there already keeps its crops' places."""

    def __init__(self, wanted: Mapping[str, list[Place]], rows: list[FigureRow]) -> None:
        self._wanted, self._rows = wanted, rows

    def lacks(self, picture: str, key: str) -> bool:
        row = self._row(picture)
        return picture in self._wanted and (row is None or key not in row.results)

    def observe(self, scored: ScoredPicture) -> None:
        if (places := self._wanted.get(scored.name)) is None:
            return
        if (row := self._row(scored.name)) is None:
            boxes = _boxes(scored, places)
            reference = None if scored.reference is None else _panel(scored.reference, boxes)
            row = FigureRow(scored.name, boxes, _panel(scored.raw, boxes), reference, {})
            self._rows.append(row)
            self._rows.sort(key=lambda row: list(self._wanted).index(row.name))
        row.results.update({key: _panel(each, row.boxes) for key, each in scored.results.items()})

    def _row(self, picture: str) -> FigureRow | None:
        return next((row for row in self._rows if row.name == picture), None)


def _boxes(scored: ScoredPicture, places: list[Place]) -> list[list[float]]:
    height, width, _ = scored.raw.shape
    size = 1 / (len(places) or CROPS) / ZOOM, CROP_HEIGHT * width / height / ZOOM
    across, down = (side / max(size[1], 1) for side in size)  # a panorama is too low for it
    guide = scored.raw if scored.reference is None else scored.reference
    return [
        [min(max(x - across / 2, 0), 1 - across), min(max(y - down / 2, 0), 1 - down), across, down]
        for x, y in places or _most_detailed(guide, across, down)
    ]


def _most_detailed(picture: Pixels, across: float, down: float) -> list[Place]:
    """From the raw picture or the reference, so that no method is favoured.

    It looks for shapes: detail that runs both ways, unlike a border, and is coarser than noise.
    """
    side = 96
    small = cv2.GaussianBlur(resize(picture, side, side).astype(np.float32), (0, 0), 1)
    corners = sum(cv2.cornerMinEigenVal(plane, 5) for plane in cv2.split(small))
    # The root lets a crop that is full of things beat one with a single speck or caption.
    seen = np.maximum(corners, 0) ** 0.4 * (small.max(2) / 64).clip(max=1)
    # A subject tends to differ in colour from its surroundings, and to be away from the edges.
    oddness = np.linalg.norm(small - np.median(small, (0, 1)), axis=2)
    inwards = np.sin(np.linspace(0.1, 0.9, side) * np.pi) ** 0.5
    seen *= (oddness + oddness.mean()) * np.outer(inwards, inwards)
    width, height = max(round(across * side), 1), max(round(down * side), 1)
    detail, places = cv2.blur(seen, (width, height), borderType=cv2.BORDER_CONSTANT), []
    for _ in range(CROPS):
        y, x = divmod(int(detail.argmax()), side)
        detail[max(y - height, 0) : y + height + 1, max(x - width, 0) : x + width + 1] = -1
        places.append(((x + 0.5) / side, (y + 0.5) / side))
    return sorted(places)


def decoded(png: bytes) -> Pixels:
    try:
        return np.asarray(Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise FileError("one of the saved scores' pictures is damaged") from error


def recropped(panel: Panel, boxes: list[list[float]]) -> Panel:
    return _panel(decoded(panel[0]), boxes)


def _panel(picture: Pixels, boxes: list[list[float]]) -> Panel:
    def png(part: Pixels) -> bytes:
        return cv2.imencode(".png", shrunk_to(part, LONGEST_SIDE)[..., ::-1])[1].tobytes()

    def span(start: float, length: float, side: int) -> slice:
        return slice(first := int(start * side), first + max(round(length * side), 1))

    height, width, _ = picture.shape
    crops = [picture[span(y, down, height), span(x, across, width)] for x, y, across, down in boxes]
    return [png(part) for part in (picture, *crops)]
