"""Scores as JSON, and back. Reading one runs nothing and opens no other file."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, to_builtins

from uieplug.errors import FileError, newer_format
from uieplug.evaluation.config import BibtexKeys
from uieplug.evaluation.results import Evaluation, FigureRow, Finite, MethodScores, Published
from uieplug.evaluation.statistics import median_time, seed_mean, summaries
from uieplug.plugin import MetricSpec
from uieplug.plugin.options import parse_size
from uieplug.plugin.registry import registry
from uieplug.plugin.specs import Better

FORMAT_VERSION = 4  # the first had no number
NOT_FACTS = (
    "label",
    "median_ms",
    "mean",
    "margin_95",
    "difference_from_best",
    "seed_deviation",
    "seeds",
    "unscored",
    "caveats",
    "images",
)


class _SavedRow(Struct):
    """All its other keys are facts, too."""

    label: str
    median_ms: Finite | None
    caveats: list[str]
    images: dict[str, dict[str, Finite | None]]
    parameters: Finite | None = None
    macs: Finite | None = None
    strength: Finite | None = None
    cite: BibtexKeys | None = None
    changed_options: dict[str, Any] = {}
    seeds: list[dict[str, Any]] = []


class _SavedSet(Struct):
    name: str
    data: str
    size: int | str | None
    resize: str
    metrics: list[str]
    better: dict[str, Better]
    methods: dict[str, dict[str, Any]]
    problems: list[str]
    figure: list[FigureRow]
    # Format 2 had neither these nor seeds.
    revisions: dict[str, str | None] = {}
    fingerprints: dict[str, str] = {}
    published: Published | None = None
    tracker: str | None = None


class _SavedScores(Struct):
    uieplug: str
    intervals: bool
    sets: Annotated[dict[str, _SavedSet], Meta(min_length=1)]


def to_dict(sets: Sequence[Evaluation], intervals: bool) -> dict[str, Any]:
    """One set's keys are at the top. Several are under "sets", by their names."""
    top = {"uieplug": sets[0].version, "format": FORMAT_VERSION, "intervals": intervals}
    documents = {each.name: _set(each) for each in sets}
    return top | (documents[sets[0].name] if len(sets) == 1 else {"sets": documents})


def _set(evaluation: Evaluation) -> dict[str, Any]:
    by_metric = {metric.name: summaries(evaluation, metric) for metric in evaluation.metrics}

    def seed(run: MethodScores) -> dict[str, Any]:
        means = {name: seed_mean(run, name, run.images) for name in by_metric}
        scores = {"mean": means, "caveats": run.caveats, "images": run.images}
        return {"label": run.label, **run.facts, "median_ms": median_time(run), **scores}

    def method(key: str, entry: MethodScores) -> dict[str, Any]:
        own = {name: table[key] for name, table in by_metric.items()}
        seeds = {
            "seed_deviation": {name: s.seed_deviation for name, s in own.items()},
            "seeds": [seed(run) for run in entry.seeds],
        }
        return {
            "label": entry.label,
            **entry.facts,
            "median_ms": median_time(entry),
            "mean": {name: s.interval and s.interval.mean for name, s in own.items()},
            "margin_95": {name: s.interval and s.interval.margin for name, s in own.items()},
            "difference_from_best": {
                name: s.difference and asdict(s.difference) for name, s in own.items()
            },
            "unscored": {name: s.unscored for name, s in own.items()},
            "caveats": entry.caveats,
            "images": entry.images,
            **(seeds if entry.seeds else {}),
        }

    return {
        "name": evaluation.name,
        "data": evaluation.data,
        "size": evaluation.size and evaluation.size.written,
        "resize": evaluation.resize,
        "metrics": list(by_metric),
        "better": {metric.name: metric.better for metric in evaluation.metrics},
        "revisions": {each.name: each.revision for each in evaluation.metrics if each.revision},
        "methods": {key: method(key, entry) for key, entry in evaluation.entries.items()},
        "problems": evaluation.problems,
        "fingerprints": evaluation.fingerprints,
        "figure": to_builtins(evaluation.figure_rows),
        "published": to_builtins(evaluation.published),
        "tracker": evaluation.tracker,
    }


def read(path: Path) -> tuple[list[Evaluation], bool]:
    """The sets, and whether their tables had intervals."""
    try:
        # Not msgspec's parser, which refuses the escapes of a file name that is not Unicode.
        top = convert(json.loads(path.read_bytes()), dict[str, Any])
        if (version := top.get("format", 1)) not in (1, 2, 3, FORMAT_VERSION):
            raise newer_format(path, "scores", version)
        top = _from_format_1(top) if version == 1 else top
        saved = convert({"sets": {"": top}} | top, _SavedScores)
        return [_read_set(each, saved.uieplug) for each in saved.sets.values()], saved.intervals
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    except (
        ValidationError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise FileError(f"{path} is damaged, or is not what `evaluate --json` writes") from error


def _from_format_1(top: dict[str, Any]) -> dict[str, Any]:
    known = {entry.spec.name: entry.spec.better for entry in registry().metrics.entries()}
    if lacking := [name for name in top["metrics"] if name not in known]:
        raise FileError(f"these scores need the plugin with the metric {lacking[0]!r}")
    methods = {key: each | {"caveats": []} for key, each in top["methods"].items()}
    added = {"name": top["data"], "resize": "before", "intervals": True, "figure": []}
    return top | added | {"better": known, "methods": methods}


def _read_set(saved: _SavedSet, version: str) -> Evaluation:
    def method(table: dict[str, Any]) -> MethodScores:
        row = convert(table, _SavedRow)
        facts = {key: value for key, value in table.items() if key not in NOT_FACTS}
        times = [] if row.median_ms is None else [row.median_ms]
        seeds = [method(each) for each in row.seeds]
        entry = MethodScores(row.label, facts, row.images, times, row.caveats, seeds)
        entry.average_seeds()
        return entry

    return Evaluation(
        saved.name,
        saved.data,
        None if saved.size is None else parse_size(saved.size),
        saved.resize,
        [
            MetricSpec(
                name, "", dict, better=saved.better[name], revision=saved.revisions.get(name)
            )
            for name in saved.metrics
        ],
        {key: method(each) for key, each in saved.methods.items()},
        saved.problems,
        saved.figure,
        version,
        saved.fingerprints,
        saved.published,
        saved.tracker,
    )
