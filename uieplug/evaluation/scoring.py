"""Runs every source on every picture of a set, and every metric on every result."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from uieplug.data.pairs import dimensions, read_rgb
from uieplug.data.sets import Item
from uieplug.errors import FileError, UieplugError
from uieplug.evaluation.results import Evaluation, ScoredPicture, Scores
from uieplug.evaluation.sources import ResultFolder, ResultSource
from uieplug.media.pixels import Pixels, resize
from uieplug.plugin.failures import explained

Metrics = Mapping[str, Callable[..., float | None]]


def score(
    evaluation: Evaluation,
    items: Iterable[Item],
    sources: Mapping[str, ResultSource],
    metrics: Metrics,
    observers: Sequence[Callable[[ScoredPicture], None]],
) -> None:
    """Whatever cannot be scored is named, and the rest go on."""
    size = evaluation.size
    for item in items:
        try:
            raw, reference = _read(item, size)
        except FileError as error:
            evaluation.complain(str(error))
            continue
        sized = _sized(raw, size)
        scored = ScoredPicture(item.name, sized, reference, {}, {})
        for key, source in sources.items():
            entry = evaluation.entries[key]
            try:
                result, milliseconds = source.result(
                    item, sized if evaluation.resize == "before" else raw
                )
                if caveat := _caveat(evaluation, source, item, raw, result, reference):
                    entry.caveats += [caveat] * (caveat not in entry.caveats)
            except UieplugError as error:
                evaluation.complain(f"{item.name}: {error}")
                continue
            result, truth = _of_one_size(_sized(result, size), reference)
            entry.images[item.name] = _scores(evaluation, metrics, item, result, truth)
            entry.milliseconds += [] if milliseconds is None else [milliseconds]
            if observers:
                scored.results[key], scored.scores[key] = result, entry.images[item.name]
        for observe in observers:
            observe(scored)


def _scores(
    evaluation: Evaluation, metrics: Metrics, item: Item, result: Pixels, reference: Pixels | None
) -> Scores:
    scores: Scores = dict.fromkeys(spec.name for spec in evaluation.metrics)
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
        if not isinstance(source, ResultFolder) or raw.shape[:2] == (size, size):
            return None
        is_sized = result.shape[:2] == (size, size)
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


def _sized(picture: Pixels, size: int | None) -> Pixels:
    return resize(picture, size, size) if size else picture


def _read(item: Item, size: int | None) -> tuple[Pixels, Pixels | None]:
    raw, reference = read_rgb(item.raw), read_rgb(item.reference) if item.reference else None
    if reference is None:
        return raw, None
    if not (size or _times(reference, raw)):
        sizes = f"it is {dimensions(raw)} and its reference {dimensions(reference)}"
        raise FileError(f"{item.raw}: {sizes}; --size N resizes both")
    return raw, _sized(reference, size)
