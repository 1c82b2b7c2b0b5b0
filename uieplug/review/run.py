"""From an output folder to its review's files."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from uieplug.errors import FileError
from uieplug.files import write_atomically
from uieplug.outputs.manifest import manifest_of
from uieplug.review import page, table
from uieplug.review.findings import Finding, judged, results_in
from uieplug.review.pictures import measured, original_of, thumbnail
from uieplug.runtime import threads

T = TypeVar("T")
Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Passes the items on, and may show how far they have come."""

MOST_AT_ONCE = 4  # each holds a whole photo


def review(
    out: Path, report: Path | None, csv: Path | None, track: Track = lambda items, _: items
) -> list[Finding]:
    """Writes the files that are named, and gives all results, the worst first."""
    if not manifest_of(out).is_file():
        raise FileError(f"{out} has no manifest; name a folder that `enhance` has filled")
    for path, first_line in ((report, page.FIRST_LINE), (csv, table.FIRST_LINE)):
        if path:
            _protect(path, first_line.encode())
    results = results_in(out)
    if not results:
        raise FileError(f"{out} holds none of the results that its manifest names")
    missing = [result for result in results if result.measures is None]
    fresh = {each.entry.result: each for each in _each(partial(measured, out), missing, track)}
    findings = judged([fresh.get(result.entry.result, result) for result in results])
    if csv:
        write_atomically(csv, table.as_csv(findings))
    if report:
        pictures = dict(_each(partial(_thumbnails, out), page.pictured(findings), track))
        write_atomically(report, page.as_page(findings, pictures, out, report))
    return findings


def _thumbnails(out: Path, finding: Finding) -> tuple[str, page.Pair]:
    name = finding.result.entry.result
    return name, (thumbnail(original_of(finding.result)), thumbnail(out / name))


def _each(work: Callable[[Any], T], items: Sequence[Any], track: Track) -> list[T]:
    pool = ThreadPoolExecutor(min(MOST_AT_ONCE, threads.count()))
    try:
        futures = [pool.submit(work, item) for item in items]
        return [future.result() for future in track(futures, "reading")]
    finally:
        pool.shutdown(cancel_futures=True)


def _protect(path: Path, first_line: bytes) -> None:
    """Only an earlier review is replaced, and not one to which a column has been added."""
    if path.is_file():
        with path.open("rb") as file:
            if file.readline(len(first_line)) in (first_line, b""):
                return
    if path.exists():
        raise FileError(f"{path} exists already, and is not an earlier review; name another file")
