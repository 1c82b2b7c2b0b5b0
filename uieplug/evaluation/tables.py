"""The rows, columns and cells that all tables share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.statistics import Interval, Summary, badness, median_time, summaries
from uieplug.plugin import MetricSpec

ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0"}
USUAL_SIDE = 256  # at which papers count MACs


class Cell(NamedTuple):
    mean: str = ""
    margin: str = ""
    place: int = 0
    """1 for the best and 2 for the second best. Means that print alike share their place."""
    unscored: int = 0


def _digits(value: float) -> int:
    return 1 if abs(value) >= 100 else 2 if abs(value) >= 10 else 3


def shown_mean(summary: Summary) -> str:
    interval = summary.interval
    return "none" if interval is None else _shown(interval, _digits(interval.mean))


def shown_difference(summary: Summary) -> str:
    """With as many decimals as the mean."""
    if not (summary.interval and summary.difference):
        return ""
    return _shown(summary.difference, _digits(summary.interval.mean), "+")


def _shown(interval: Interval, digits: int, sign: str = "") -> str:
    margin = "" if interval.margin is None else f" ± {interval.margin:.{digits}f}"
    return f"{interval.mean:{sign}.{digits}f}{margin}"


def shown_time(entry: MethodScores) -> str:
    time = median_time(entry)
    return "" if time is None else f"{time:.1f}"


def labels(sets: Sequence[Evaluation]) -> dict[str, str]:
    """Every row, in order, though some sets may lack some."""
    keys: list[str] = []
    for each in sets:
        place = len(keys)
        for key in reversed(each.entries):
            if key in keys:
                place = keys.index(key)
            else:
                keys.insert(place, key)
    return {key: entries_of(sets, key)[0].label for key in keys}


def entries_of(sets: Sequence[Evaluation], key: str) -> list[MethodScores]:
    return [each.entries[key] for each in sets if key in each.entries]


def column(evaluation: Evaluation, metric: MetricSpec) -> dict[str, Cell]:
    found = summaries(evaluation, metric)
    means = {key: each.interval.mean for key, each in found.items() if each.interval}
    digits = _digits(sorted(map(abs, means.values()))[len(means) // 2]) if means else 0
    ranks = {key: badness(metric, round(mean, digits)) for key, mean in means.items()}
    order = sorted(set(ranks.values()))[: min(len(ranks) - 1, 2)]  # the last of all is not marked

    def one(key: str, summary: Summary) -> Cell:
        if (interval := summary.interval) is None:
            return Cell(unscored=summary.unscored)
        margin = "" if interval.margin is None else f"{interval.margin:.{digits}f}"
        place = order.index(ranks[key]) + 1 if ranks[key] in order else 0
        return Cell(f"{interval.mean:.{digits}f}", margin, place, summary.unscored)

    return {key: one(key, summary) for key, summary in found.items()}


def costs(sets: Sequence[Evaluation]) -> dict[str, dict[str, str]]:
    """The columns of parameters, MACs and time that any row has something in, by their headings."""

    def count(entry: MethodScores, fact: str, unit: float) -> str:
        number = (entry.facts.get(fact) or 0) / unit
        if not number:
            return ""
        return f"{number:.{max(2, 1 - math.floor(math.log10(abs(number))))}f}"

    firsts = {key: entries_of(sets, key)[0] for key in labels(sets)}
    columns = {
        "Params (M)": {key: count(entry, "parameters", 1e6) for key, entry in firsts.items()},
        "MACs (G)": {key: count(entry, "macs", 1e9) for key, entry in firsts.items()},
        "ms": {key: shown_time(entry) for key, entry in sets[0].entries.items()},
    }
    return {heading: cells for heading, cells in columns.items() if any(cells.values())}


def caveats(sets: Sequence[Evaluation], key: str) -> list[str]:
    """A row's, each with its sets unless it holds for all."""
    where: dict[str, list[str]] = {}
    for each in sets:
        for caveat in each.entries[key].caveats if key in each.entries else ():
            where.setdefault(caveat, []).append(each.name)
    return [
        text + f" ({', '.join(names)})" * (len(names) < len(sets)) for text, names in where.items()
    ]
