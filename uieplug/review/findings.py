"""The results that an output folder holds now, each with what is doubtful about it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from uieplug.correction.operators.arrays import Floats
from uieplug.media.folders import natural_order
from uieplug.media.suffixes import (
    VIDEO_SUFFIXES,
    is_comparison,
)
from uieplug.outputs.manifest import ManifestEntry, manifest_of, read_entries
from uieplug.review.flags import MEANINGS, MEASURED, WORST, as_row, as_table, doubts_of
from uieplug.review.measures import Measures


class Result(NamedTuple):
    entry: ManifestEntry
    measures: Measures | None
    """Of the file as it is now."""
    problem: str | None = None
    """Why it could not be read, if that was tried."""

    @property
    def is_clip(self) -> bool:
        return _is_clip(self.entry.result)

    @property
    def is_surveyed(self) -> bool:
        return isinstance(self.entry.made_with.get("survey"), str)


class Finding(NamedTuple):
    result: Result
    flags: tuple[str, ...]
    """The worst first."""
    doubt: float
    """At least 1 if it has flags. Otherwise, how near it came to one."""

    @property
    def in_words(self) -> str:
        return "; ".join(MEANINGS[flag] for flag in self.flags)


def results_in(out: Path, *, by_size: bool = False) -> list[Result]:
    """One that was edited since it was made has no measures.

    `by_size` tells that by its size alone. In a copied folder every file would else be hashed.
    """
    return list({result.entry.result: result for result in _makings(out, by_size)}.values())


def judged(results: Sequence[Result]) -> list[Finding]:
    """The worst first."""
    by_name = {result.entry.result: result for result in results}
    rows = {name: as_row(x.measures, x.is_surveyed) for name, x in by_name.items() if x.measures}
    doubts = {name: row.tolist() for name, row in _doubts(rows)}
    findings = (_finding(result, doubts.get(name, [])) for name, result in by_name.items())
    return sorted(findings, key=lambda each: (-each.doubt, each.result.entry.result))


def flagged(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.flags]


def count_flagged(out: Path) -> int:
    """By the manifest alone, and in little memory, since every run ends with it."""
    rows, damaged = dict[str, bytes](), set[str]()
    for result in _makings(out, by_size=True):
        entry = result.entry
        if result.measures:
            rows[entry.result] = as_row(result.measures, result.is_surveyed)
        (damaged.add if entry.damage else damaged.discard)(entry.result)
    return len(damaged | {name for name, doubts in _doubts(rows) if doubts.max() >= 1})


def _makings(out: Path, by_size: bool) -> Iterator[Result]:
    """Of the results that are there. The last for each name is the one that counts."""
    matched = set[str]()
    for entry in read_entries(manifest_of(out)):
        if is_comparison(entry.result) or "side_file_of" in entry.made_with:
            continue
        try:
            status, stamp = (path := out / entry.result).stat(), entry.result_stamp
            if not S_ISREG(status.st_mode):
                continue
            is_same = (
                stamp.size == status.st_size if by_size else stamp.matches(path, is_result=True)
            )
        except (OSError, ValueError):  # it has been deleted, or could be no file's name
            continue
        if is_same:
            matched.add(entry.result)
            yield Result(entry, Measures.from_dict(entry.measures))
        elif entry.result not in matched:
            yield Result(entry, None)


def _doubts(rows: Mapping[str, bytes]) -> Iterator[tuple[str, Floats]]:
    """A result's neighbours are those of its kind in its own folder."""
    series = defaultdict[tuple[str, bool], list[str]](list)
    for name in sorted(rows, key=natural_order):
        series[name.rpartition("/")[0], _is_clip(name)].append(name)
    for names in series.values():
        yield from zip(names, doubts_of(as_table(rows[name] for name in names)), strict=True)


def _finding(result: Result, measured: list[float]) -> Finding:
    doubts = dict(zip(MEASURED, measured, strict=False))
    if result.problem:
        doubts["unreadable"] = WORST * len(MEANINGS)
    if result.entry.damage:
        doubts["damaged"] = WORST
    flags = sorted((flag for flag in doubts if doubts[flag] >= 1), key=lambda flag: -doubts[flag])
    doubt = sum(doubts[flag] for flag in flags) or max(doubts.values(), default=0)
    return Finding(result, tuple(flags), doubt)


def _is_clip(name: str) -> bool:
    return "." + name.rpartition(".")[2].lower() in VIDEO_SUFFIXES
