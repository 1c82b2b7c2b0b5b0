"""The rows, columns and cells that all tables share."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.statistics import Interval, Summary, badness, median_time, summaries
from uieplug.plugin import MetricSpec
from uieplug.plugin.options import Size

ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0", "unknown": ""}
USUAL_SIZE = Size(256, 256)  # at which papers count MACs


class Cell(NamedTuple):
    mean: str = ""
    margin: str = ""
    place: int = 0
    """1 for the best and 2 for the second best."""
    unscored: int = 0
    seed_deviation: str = ""

    def spreads(self, intervals: bool) -> tuple[str, str]:
        """What follows the ±, and what follows that in brackets."""
        if intervals:
            return self.margin, f"(SD {self.seed_deviation})" * bool(self.seed_deviation)
        return self.seed_deviation, ""


def heading(metric: MetricSpec) -> str:
    return f"{metric.name} {ARROWS[metric.better]}".strip()


def _digits(value: float) -> int:
    """Decimals for three or four significant figures."""
    size = abs(value)
    if 0 < size < 0.1:
        return min(2 - math.floor(math.log10(size)), 12)
    return 1 if size >= 100 else 2 if size >= 10 else 3


def shown_score(value: float | None) -> str:
    return "none" if value is None else f"{value:.{_digits(value)}f}"


def shown_mean(summary: Summary) -> str:
    if (interval := summary.interval) is None:
        return "none"
    digits, deviation = _digits(interval.mean), summary.seed_deviation
    return _shown(interval, digits) + ("" if deviation is None else f" (SD {deviation:.{digits}f})")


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


def table_labels(sets: Sequence[Evaluation]) -> dict[str, str]:
    """A paper's rows come first and in its order, whether or not they were scored here."""
    return {key: key for each in sets if each.published for key in each.published.rows} | labels(
        sets
    )


def published_columns(evaluation: Evaluation) -> list[tuple[str, dict[str, str]]]:
    """Each heading with its figures by row, just as the paper prints them."""
    if not (table := evaluation.published):
        return []
    return [
        (title, {key: figures[index] for key, figures in table.rows.items()})
        for index, title in enumerate(table.columns)
    ]


def entries_of(sets: Sequence[Evaluation], key: str) -> list[MethodScores]:
    return [each.entries[key] for each in sets if key in each.entries]


def column(evaluation: Evaluation, metric: MetricSpec) -> dict[str, Cell]:
    found = summaries(evaluation, metric)
    means = {key: each.interval.mean for key, each in found.items() if each.interval}
    digits = _digits(sorted(map(abs, means.values()))[len(means) // 2]) if means else 0
    places = _places({key: badness(metric, mean) for key, mean in means.items()})

    def hides_a_place() -> bool:
        printed = {(f"{mean:.{digits}f}", places[key]) for key, mean in means.items()}
        return len(printed) > len(dict(printed))

    for _ in range(2):  # up to two more decimals show why one row is marked and another not
        digits += hides_a_place()

    def shown(value: float | None) -> str:
        return "" if value is None else f"{value:.{digits}f}"

    def one(key: str, summary: Summary) -> Cell:
        if (interval := summary.interval) is None:
            return Cell(unscored=summary.unscored)
        figures = shown(interval.mean), shown(interval.margin)
        return Cell(*figures, places[key], summary.unscored, shown(summary.seed_deviation))

    return {key: one(key, summary) for key, summary in found.items()}


def _places(ranks: Mapping[str, float]) -> dict[str, int]:
    """By the unrounded means. Equals share a place, and the worst has none."""
    worst = max(ranks.values(), default=0)
    places = {key: 1 + sum(other < rank for other in ranks.values()) for key, rank in ranks.items()}
    return {key: n if n <= 2 and ranks[key] < worst else 0 for key, n in places.items()}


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


def titled_columns(
    sets: Sequence[Evaluation], written: Callable[[Cell], str], escape: Callable[[str], str]
) -> list[tuple[str, dict[str, str]]]:
    """For a table with one line of headings, each of which must say whose figures it is over."""
    our, columns = "Our " * any(each.published for each in sets), []
    for each in sets:
        name = f"{each.name} " * (len(sets) > 1)
        for title, figures in published_columns(each):
            columns.append((f"Published {name}{title}", {k: escape(v) for k, v in figures.items()}))
        for metric in each.metrics:
            cells = {key: written(cell) for key, cell in column(each, metric).items()}
            columns.append((our + name + heading(metric), cells))
    return columns + [(our + title, cells) for title, cells in costs(sets).items()]


def caveats(sets: Sequence[Evaluation], key: str) -> list[str]:
    """A row's, each with its sets unless it holds for all."""
    where: dict[str, list[str]] = {}
    for each in sets:
        for caveat in each.entries[key].caveats if key in each.entries else ():
            where.setdefault(caveat, []).append(each.name)
    return [
        text + f" ({', '.join(names)})" * (len(names) < len(sets)) for text, names in where.items()
    ]
