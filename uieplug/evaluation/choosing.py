"""From what `evaluate` was given to its rows' methods and each set's metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from uieplug.data.sets import DataSet
from uieplug.errors import UsageError
from uieplug.evaluation.config import PictureSet
from uieplug.evaluation.loading import Chosen
from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.resuming import installed_metrics
from uieplug.metrics.own import AskedMetric, metric_spec
from uieplug.pipeline import Enhancer
from uieplug.pipeline.method import Method
from uieplug.pipeline.method_list import choose_methods
from uieplug.pipeline.own_file import Asked
from uieplug.plugin import MetricSpec
from uieplug.plugin.options import Options
from uieplug.plugin.registry import registry

Methods = Asked | Sequence[Asked] | Mapping[str, Asked]
Metrics = AskedMetric | Sequence[AskedMetric] | Mapping[str, AskedMetric]


def choose_rows(
    methods: Methods,
    preset: str | None,
    weights: Path | None,
    options: Options,
    earlier: Mapping[str, Evaluation],
) -> Chosen:
    """By their names. An Enhancer is scored as it is, with its own settings."""
    given = _named(methods)
    words = [each for _, each in given if not isinstance(each, Enhancer)]
    loaded = iter(choose_methods(words, preset, weights, options) if words or not given else ())
    rows: list[tuple[str, Sequence[Method] | Enhancer]] = []
    for name, each in given or [(None, None)]:
        if isinstance(each, Enhancer):
            rows.append((name or each.method.spec.name, each))
            continue
        key, seeds = next(loaded)
        if isinstance(each, str) and (weights or "=" in each) and _is_another(seeds, key, earlier):
            key = f"{key}={weights}" if weights else each
        rows.append((name or key, seeds))
    refuse_repeats("row", [name for name, _ in rows], "; a dict gives each a name")
    return dict(rows)


def _is_another(seeds: Sequence[Method], key: str, earlier: Mapping[str, Evaluation]) -> bool:
    """Whether a saved row of that name has other weights, so that this one must go beside it."""
    saved = [each.entries[key] for each in earlier.values() if key in each.entries]
    if not saved:
        return False
    prints = [[run.facts.get("weights") for run in entry.runs] for entry in saved]
    # Only loading tells which files of code someone else's weights go with.
    complete = [method.load()[0] if method.is_foreign else method for method in seeds]
    return [method.describe()["weights"] for method in complete] not in prints


def choose_metrics(
    asked: Metrics,
    configured: Sequence[str],
    sets: Sequence[PictureSet],
    found: Mapping[str, DataSet],
    earlier: Mapping[str, Evaluation],
) -> dict[str, list[MetricSpec]]:
    """Of those named, or else of the saved or the default ones, each set gets all it allows."""
    chosen, for_all = {}, _specs(asked)
    any_paired = any(data.is_paired for data in found.values())
    for each in sets:
        data, named = found[each.name], for_all or _specs(each.metrics or configured)
        before = earlier.get(each.name) or (None if named else next(iter(earlier.values()), None))
        if before:
            usual = installed_metrics(before)
        else:
            usual = (
                [] if named else [e.spec for e in registry().metrics.entries() if e.spec.default]
            )
        allows = data.is_paired or not data.items
        barred = [spec for spec in named if spec.needs_reference and not allows]
        is_for_others = any_paired and len(barred) < len(named) and (for_all or not each.metrics)
        if barred and not is_for_others:
            raise UsageError(
                f"{barred[0].name} needs references for {each.name}: "
                "a folder with raw/ and reference/ in it, or --reference"
            )
        specs = {spec.name: spec for spec in (*usual, *named)}.values()
        chosen[each.name] = [spec for spec in specs if allows or not spec.needs_reference]
    return chosen


def _specs(asked: Metrics) -> list[MetricSpec]:
    specs = []
    for name, each in _named(asked):
        spec = metric_spec(each)
        try:
            specs.append(replace(spec, name=name or spec.name))
        except ValueError as error:
            raise UsageError(str(error)) from None
    refuse_repeats("metric", [spec.name for spec in specs])
    return specs


def _named(given: Any) -> list[tuple[str | None, Any]]:
    """One, several or a dict of them, each with its name if it was given one."""
    if isinstance(given, Mapping):
        return list(given.items())
    several = given if isinstance(given, list | tuple) else [given] * (given != "")
    return [(None, each) for i, each in enumerate(several) if each not in several[:i]]


def refuse_repeats(kind: str, names: list[str], advice: str = "") -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"{repeated[0]} names more than one {kind}{advice}")
