"""Which of the folder's files have a result that `review` flags."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from uieplug.errors import FileError
from uieplug.outputs.manifest import manifest_of
from uieplug.review.findings import Finding, flagged, judged, results_in
from uieplug.studio.library import Library


def flags_of(library: Library, outs: Iterable[Path]) -> dict[str, str]:
    """In words, by the files' ids. A file is known by its name and contents, wherever it was."""
    by_stem = defaultdict[str, list[Finding]](list)
    for out in outs:
        results = results_in(out, by_size=True) if manifest_of(out).is_file() else []
        for finding in flagged(judged(results)):
            by_stem[_stem(finding.result.entry.result)].append(finding)
    words: dict[str, str] = {}
    for item in library.known():
        for finding in by_stem.get(_stem(item.name), ()):
            with suppress(FileError, OSError):  # its tile says what is wrong with it
                if finding.result.entry.input_stamp.matches(library.source(item).path):
                    words.setdefault(item.id, finding.in_words)
    return words


def _stem(name: str) -> str:
    """A result may have another suffix than its input, or a further one."""
    return name.rpartition("/")[2].partition(".")[0]
