"""What scoring leaves behind, from which every output is made."""

import logging
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from uieplug import __version__
from uieplug.media.pixels import Pixels
from uieplug.plugin import MetricSpec

log = logging.getLogger(__name__)

Scores = dict[str, float | None]


@dataclass
class MethodScores:
    label: str
    facts: dict[str, Any]
    images: dict[str, Scores] = field(default_factory=dict)
    milliseconds: list[float] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """How its pictures were sized otherwise than the set's rule."""


@dataclass
class Evaluation:
    """Of one set."""

    name: str
    data: str
    size: int | None
    resize: str
    """"before" or "after" enhancing."""
    metrics: list[MetricSpec]
    entries: dict[str, MethodScores] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    figure_rows: list["FigureRow"] = field(default_factory=list)
    """The figure's pictures."""
    version: str = __version__

    def complain(self, problem: str) -> None:
        self.problems.append(problem)
        log.error(problem)


class Panel(NamedTuple):
    view: bytes
    crops: list[bytes]
    """All PNG."""


class FigureRow(NamedTuple):
    """One picture in each of its versions."""

    name: str
    boxes: list[list[float]]
    """Each crop's left, top, width and height, as shares of the picture's sides."""
    raw: Panel
    reference: Panel | None
    results: dict[str, Panel]


class ScoredPicture(NamedTuple):
    """One picture, with each source's result and scores."""

    name: str
    raw: Pixels
    reference: Pixels | None
    results: dict[str, Pixels]
    scores: dict[str, Scores]
