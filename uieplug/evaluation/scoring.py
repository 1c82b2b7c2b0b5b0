"""Runs every source on every picture of a set, and every metric on every result."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from uieplug.data.pairs import dimensions, read_rgb
from uieplug.data.sets import Item
from uieplug.errors import FileError, UieplugError
from uieplug.evaluation.gallery import Gallery
from uieplug.evaluation.panels import Panels
from uieplug.evaluation.results import Evaluation, MethodScores, ScoredPicture, Scores
from uieplug.evaluation.sources import ResultFolder, ResultSource
from uieplug.media.pixels import Pixels, resize
from uieplug.plugin.failures import explained
from uieplug.plugin.options import Size

Metrics = Mapping[str, Callable[..., float | None]]
MOST_PIXELS_HELD = 2**25


class _Seed(NamedTuple):
    """One seed of one row."""

    key: str
    source: ResultSource
    scores: MethodScores
    is_first: bool


class _Waiting(NamedTuple):
    """A picture that has been read, and the runs that lack it."""

    item: Item
    raw: Pixels
    scored: ScoredPicture
    runs: list[_Seed]


def score(
    evaluation: Evaluation,
    items: Iterable[Item],
    sources: Mapping[str, Sequence[ResultSource]],
    metrics: Metrics,
    panels: Panels,
    gallery: Gallery | None,
) -> None:
    """Fills in what `evaluation` lacks. Whatever cannot be scored is named, and the rest go on.

    A row has a source for each of its seeds. The figure and the report show the first.
    """
    runs = [
        _Seed(key, source, scores, source is seeds[0])
        for key, seeds in sources.items()
        for source, scores in zip(seeds, evaluation.entries[key].runs, strict=True)
    ]

    def waiting(item: Item) -> Iterator[_Waiting]:
        lacking = [
            run
            for run in runs
            if item.name not in run.scores.images
            or metrics.keys() - run.scores.images[item.name].keys()
            or (run.is_first and panels.lacks(item.name, run.key))
        ]
        if not lacking:
            return
        try:
            raw, reference = _read(item, evaluation.size)
        except FileError as error:
            evaluation.complain(str(error))
            return
        scored = ScoredPicture(item.name, _sized(raw, evaluation.size), reference, {}, {})
        yield _Waiting(item, raw, scored, lacking)

    batch_size = max((run.source.batch_size for run in runs), default=1)
    for group in _groups(chain.from_iterable(map(waiting, items)), batch_size):
        for run in runs:
            pictures = [each for each in group if any(run is other for other in each.runs)]
            run.source.expect([_given(evaluation, each) for each in pictures])
            for each in pictures:
                is_shown = run.is_first and bool(gallery or panels.lacks(each.item.name, run.key))
                _score_one(evaluation, each, run, metrics, is_shown)
        for each in group:
            panels.observe(each.scored)
            if gallery:
                gallery.observe(each.scored)
    for entry in evaluation.entries.values():
        entry.average_seeds()


def _groups(pictures: Iterable[_Waiting], batch_size: int) -> Iterator[list[_Waiting]]:
    """Large pictures come in smaller groups, so that memory stays bounded."""
    group: list[_Waiting] = []
    for picture in pictures:
        group.append(picture)
        if len(group) == batch_size or sum(each.raw.size for each in group) > 3 * MOST_PIXELS_HELD:
            yield group
            group = []
    if group:
        yield group


def _given(evaluation: Evaluation, picture: _Waiting) -> Pixels:
    return picture.scored.raw if evaluation.resize == "before" else picture.raw


def _score_one(
    evaluation: Evaluation, picture: _Waiting, run: _Seed, metrics: Metrics, is_shown: bool
) -> None:
    (item, raw, scored, _), row = picture, run.scores
    try:
        result, milliseconds = run.source.result(item, _given(evaluation, picture))
        if caveat := _caveat(evaluation, run.source, item, raw, result, scored.reference):
            row.caveats += [caveat] * (caveat not in row.caveats)
    except UieplugError as error:
        evaluation.complain(f"{item.name}: {error}")
        return
    if milliseconds is not None and item.name not in row.images:
        row.milliseconds.append(milliseconds)
    result, truth = _of_one_size(_sized(result, evaluation.size), scored.reference)
    scores = row.images.setdefault(item.name, {})
    lacking = {name: metric for name, metric in metrics.items() if name not in scores}
    scores |= _scores(evaluation, lacking, item, result, truth)
    if is_shown:
        scored.results[run.key], scored.scores[run.key] = result, scores


def _scores(
    evaluation: Evaluation, metrics: Metrics, item: Item, result: Pixels, reference: Pixels | None
) -> Scores:
    scores: Scores = {}
    for spec in (spec for spec in evaluation.metrics if spec.name in metrics):
        # Copies, so that one metric cannot spoil the pictures for the next.
        pictures = [
            p.copy() for p in (result, reference)[: 1 + spec.needs_reference] if p is not None
        ]
        try:
            value = metrics[spec.name](*pictures)
            if value is not None and not math.isfinite(value):
                raise ValueError(f"it returned {value}")
            scores[spec.name] = None if value is None else float(value)
        except Exception as error:
            evaluation.complain(f"{item.name}: metric {spec.name} failed: {explained(error)}")
    return scores


def _caveat(
    evaluation: Evaluation,
    source: ResultSource,
    item: Item,
    raw: Pixels,
    result: Pixels,
    reference: Pixels | None,
) -> str | None:
    """Scores depend on the size, and on when it was changed, so such rows must be told apart."""
    if size := evaluation.size:
        if not isinstance(source, ResultFolder) or raw.shape[:2] == size[::-1]:
            return None
        is_sized = result.shape[:2] == size[::-1]
        if evaluation.resize == "before":
            return None if is_sized else "resized after enhancing, not before"
        return "its results came already resized" if is_sized else None
    if not _times(result, raw):
        name = source.path(item) if isinstance(source, ResultFolder) else source.label
        raise FileError(
            f"{name} is {dimensions(result)}, not {dimensions(raw)}; --size N resizes all"
        )
    times = min(_times(result if reference is None else reference, raw), _times(result, raw))
    return f"scored at {times} times the raw pictures' size" if times > 1 else None


def _times(picture: Pixels, raw: Pixels) -> int:
    """How many times as long its sides are, or 0 if that is no whole number."""
    times = len(picture) // len(raw)
    return times if picture.shape[:2] == (times * raw.shape[0], times * raw.shape[1]) else 0


def _of_one_size(result: Pixels, reference: Pixels | None) -> tuple[Pixels, Pixels | None]:
    """The larger is shrunk to the smaller."""
    if reference is None or reference.shape == result.shape:
        return result, reference
    height, width, _ = min(result.shape, reference.shape)
    return resize(result, width, height), resize(reference, width, height)


def _sized(picture: Pixels, size: Size | None) -> Pixels:
    return resize(picture, *size) if size else picture


def _read(item: Item, size: Size | None) -> tuple[Pixels, Pixels | None]:
    raw, reference = read_rgb(item.raw), read_rgb(item.reference) if item.reference else None
    if reference is None:
        return raw, None
    if not (size or _times(reference, raw)):
        sizes = f"it is {dimensions(raw)} and its reference {dimensions(reference)}"
        raise FileError(f"{item.raw}: {sizes}; --size N resizes both")
    return raw, _sized(reference, size)
