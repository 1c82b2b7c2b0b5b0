"""From an output folder to its review's files."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from uieplug.errors import FileError
from uieplug.output_file import OutputFile
from uieplug.outputs.manifest import manifest_of
from uieplug.review import page, table
from uieplug.review.findings import Finding, Result, judged, results_in
from uieplug.review.pictures import measured, thumbnails
from uieplug.review.survey_section import Pair, strip_of, surveyed
from uieplug.runtime import threads

T = TypeVar("T")
Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Passes the items on, and may show how far they have come."""

MOST_AT_ONCE = 4  # each holds a whole photo


def review(
    out: Path,
    report: Path | None,
    csv: Path | None,
    overwrite: bool = False,
    track: Track = lambda items, _: items,
) -> list[Finding]:
    """Writes the files that are named, and gives all results, the worst first."""
    if not manifest_of(out).is_file():
        raise FileError(f"{out} has no manifest; name a folder that `enhance` has filled")
    report_file = _checked(report, re.escape(page.FIRST_LINE), overwrite)
    csv_file = _checked(csv, table.OWN_FIRST_LINE, overwrite)
    results = results_in(out)
    if not results:
        raise FileError(f"{out} holds none of the results that its manifest names")
    missing = [result for result in results if result.measures is None]
    fresh = {each.entry.result: each for each in _each(partial(measured, out), missing, track)}
    findings = judged([fresh.get(result.entry.result, result) for result in results])
    if csv_file:
        csv_file.write(table.as_csv(findings))
    if report_file:
        shown = [each.result for each in page.pictured(findings)] + strip_of(surveyed(findings))
        pictures = dict(_each(partial(_thumbnails, out), shown, track))
        report_file.write(page.as_page(findings, pictures, out, report_file.path))
    return findings


def _thumbnails(out: Path, result: Result) -> tuple[str, Pair]:
    return result.entry.result, thumbnails(out, result)


def _each(work: Callable[[Any], T], items: Sequence[Any], track: Track) -> list[T]:
    pool = ThreadPoolExecutor(min(MOST_AT_ONCE, threads.count()))
    try:
        futures = [pool.submit(work, item) for item in items]
        return [future.result() for future in track(futures, "reading")]
    finally:
        pool.shutdown(cancel_futures=True)


def _checked(path: Path | None, first_line: str, overwrite: bool) -> OutputFile | None:
    """An earlier review is replaced, but not one to which a column has been added."""
    if path is None:
        return None
    file = OutputFile(path, overwrite, ("an earlier review", first_line.encode()))
    file.check()
    return file
