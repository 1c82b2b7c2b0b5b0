"""What the report shows of the pictures. It is gathered as they pass, so memory stays level."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from uieplug.evaluation.results import ScoredPicture
from uieplug.evaluation.statistics import badness
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo
from uieplug.media.pixels import Pixels, resize
from uieplug.plugin import MetricSpec

CASES = 4
LONGEST_SIDE = 400
BINS = 64


@dataclass(frozen=True)
class Case:
    name: str
    score: float | None
    before: bytes
    after: bytes
    """Both JPEG."""


class Gallery:
    def __init__(self, metric: MetricSpec, example_names: list[str]) -> None:
        """The worst cases are by `metric`; the examples are spread over the set."""
        self.metric, self._example_names = (
            metric,
            set(example_names[:: -(-len(example_names) // CASES) or 1]),
        )
        self.examples: dict[str, list[Case]] = defaultdict(list)
        self.worst: dict[str, list[Case]] = defaultdict(list)
        self.histograms: dict[tuple[str, str], Pixels] = defaultdict(lambda: np.zeros((3, BINS)))
        """By ("data", "raw" or "reference") and ("method", key)."""
        self.side_by_side: dict[str, dict[tuple[str, str], bytes]] = {}
        """Each example in all its versions, as JPEGs under the same keys."""

    def observe(self, scored: ScoredPicture) -> None:
        versions = {("method", key): result for key, result in scored.results.items()}
        versions = {("data", "raw"): scored.raw, **versions}
        if scored.reference is not None:
            versions["data", "reference"] = scored.reference
        for which, picture in versions.items():
            self.histograms[which] += _histogram(picture)
        jpeg = cache(lambda which: _small_jpeg(versions[which]))
        if is_example := scored.name in self._example_names:
            self.side_by_side[scored.name] = {which: jpeg(which) for which in versions}

        def rank(score: float | None) -> float:
            return -np.inf if score is None else badness(self.metric, score)

        for key, scores in scored.scores.items():
            score, worst = scores.get(self.metric.name), self.worst[key]
            is_bad = (
                score is not None
                and self.metric.better != "unknown"
                and (len(worst) < CASES or rank(score) > rank(worst[-1].score))
            )
            if is_bad or is_example:
                case = Case(scored.name, score, jpeg(("data", "raw")), jpeg(("method", key)))
                self.examples[key] += [case] * is_example
                worst[:] = sorted(worst + [case] * is_bad, key=lambda c: -rank(c.score))[:CASES]


def _histogram(picture: Pixels) -> Pixels:
    channels = picture.reshape(-1, 3).T // (256 // BINS)
    return (
        np.stack([np.bincount(channel, minlength=BINS) for channel in channels]) / channels.shape[1]
    )


def shrunk_to(picture: Pixels, longest: int) -> Pixels:
    height, width, _ = picture.shape
    scale = min(1, longest / max(height, width))
    return resize(picture, max(1, round(width * scale)), max(1, round(height * scale)))


def _small_jpeg(picture: Pixels) -> bytes:
    return bytes(encode_photo(Photo(shrunk_to(picture, LONGEST_SIDE), subsampling="420"), ".jpg"))
