"""What scoring leaves behind, from which every output is made."""

import logging
from dataclasses import dataclass, field
from statistics import fmean
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from uieplug import __version__
from uieplug.media.pixels import Pixels
from uieplug.plugin import MetricSpec
from uieplug.plugin.documents import Text
from uieplug.plugin.options import Size

log = logging.getLogger(__name__)

Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]
Scores = dict[str, float | None]
"""By metric. None means that the picture has no score; one that was not computed is absent."""


@dataclass
class MethodScores:
    label: str
    facts: dict[str, Any]
    images: dict[str, Scores] = field(default_factory=dict)
    milliseconds: list[float] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    """How its pictures were sized otherwise than the set's rule."""
    seeds: list["MethodScores"] = field(default_factory=list)
    """For a row that is several trainings of one network: each one's own scores."""

    @property
    def runs(self) -> list["MethodScores"]:
        return self.seeds or [self]

    def average_seeds(self) -> None:
        """A picture's score is its mean over the seeds, if every seed has one."""
        if not self.seeds:
            return

        def mean(picture: str, metric: str) -> float | None:
            values = [v for s in self.seeds if (v := s.images[picture].get(metric)) is not None]
            return fmean(values) if len(values) == len(self.seeds) else None

        self.images = {
            picture: {metric: mean(picture, metric) for metric in scores}
            for picture, scores in self.seeds[0].images.items()
            if all(picture in seed.images for seed in self.seeds)
        }
        self.milliseconds = [time for seed in self.seeds for time in seed.milliseconds]
        self.caveats = list({caveat: None for seed in self.seeds for caveat in seed.caveats})


class Published(Struct, forbid_unknown_fields=True):
    """A paper's own figures. They are text, so they keep their digits and enter no arithmetic."""

    source: Text
    columns: Annotated[list[Text], Meta(min_length=1)]
    rows: dict[str, list[Text]]
    notes: list[Text] = []

    def __post_init__(self) -> None:
        for name, figures in self.rows.items():
            if len(figures) != len(self.columns):
                raise ValueError(f"needs {len(self.columns)} figures for {name}, one a column")


@dataclass
class Evaluation:
    """Of one set."""

    name: str
    data: str
    size: Size | None
    resize: str
    """"before" or "after" enhancing."""
    metrics: list[MetricSpec]
    entries: dict[str, MethodScores] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    figure_rows: list["FigureRow"] = field(default_factory=list)
    """The figure's pictures."""
    version: str = __version__
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Of each picture's files, so that scores of other pictures are never merged in."""
    published: Published | None = None
    tracker: str | None = None
    """For a set of sequences rather than pictures: the SLAM system's file and function."""

    def complain(self, problem: str) -> None:
        self.problems.append(problem)
        log.error(problem)


Panel = Annotated[list[bytes], Meta(min_length=1)]
"""A picture and then its crops, as PNGs."""
CropBox = Annotated[list[Finite], Meta(min_length=4, max_length=4)]
"""A crop's left, top, width and height, as shares of the picture's sides."""


class FigureRow(Struct):
    """One picture in each of its versions. A file of scores holds it just so."""

    name: str
    boxes: Annotated[list[CropBox], Meta(min_length=1)]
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
