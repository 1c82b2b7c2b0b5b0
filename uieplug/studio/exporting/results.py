"""What the manifests say of each of the folder's files: where it is exported, and its flags."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from uieplug.errors import FileError, UieplugError
from uieplug.files import states_of
from uieplug.media.folders import real
from uieplug.media.suffixes import INCOMPLETE
from uieplug.outputs.manifest import ManifestEntry, Stamp, manifest_of
from uieplug.pipeline.edit import Edit
from uieplug.review.findings import judged, results_in
from uieplug.studio.exporting.renewing import settings_of, would_give
from uieplug.studio.library import LibraryFile, SourceFile
from uieplug.studio.methods import Methods
from uieplug.studio.steady.fits import FolderFit


class _Made(NamedTuple):
    subfolder: str
    """It is empty for the output folder itself."""
    entry: ManifestEntry
    flags: str


class ExportedFiles:
    def __init__(self, out: Path, methods: Methods) -> None:
        self._out, self._methods = out, methods
        self._by_stem = dict[str, list[_Made]]()
        self._verdicts = dict[object, bool]()  # a trip's results have few settings between them

    def read(self) -> None:
        """The output folder's manifest, and those of its subfolders."""
        by_stem, subfolders = defaultdict[str, list[_Made]](list), [""]
        with suppress(OSError), os.scandir(self._out) as entries:
            subfolders += sorted(entry.name for entry in entries if entry.is_dir())
        for subfolder in subfolders:
            with suppress(FileError, OSError):  # an export into it says what is wrong
                if manifest_of(folder := self._out / subfolder).is_file():
                    for finding in judged(results_in(folder, by_size=True)):
                        made = _Made(subfolder, finding.result.entry, finding.in_words)
                        by_stem[_stem(made.entry.result)].append(made)
        self._by_stem = by_stem

    def of(
        self, item: LibraryFile, source: SourceFile, edit: Edit, fit: FolderFit | None
    ) -> tuple[list[str], str]:
        """The subfolders that hold it as it is edited now, and its latest result's flags."""
        own = [
            made for made in self._by_stem.get(_stem(item.name), ()) if _is_of(made, item, source)
        ]
        current = {made.subfolder: 0 for made in own if self._is_current(made, source, edit, fit)}
        latest = max(own, key=lambda made: made.entry.result_stamp.time, default=None)
        return [*current], latest.flags if latest else ""

    def _is_current(
        self, made: _Made, source: SourceFile, edit: Edit, fit: FolderFit | None
    ) -> bool:
        entry = made.entry
        try:
            settings = settings_of(source, edit, fit)
            shared = getattr(settings.photo_correction, "survey", settings.photo_correction)
            key = repr(entry.made_with), settings.edit, settings.consistent, shared
            if key not in self._verdicts:
                self._verdicts[key] = would_give(self._methods, settings, entry.made_with)
        except (UieplugError, OSError, TypeError):  # such as a fit that is not there yet
            return False
        path, is_alike = self._out / made.subfolder / entry.result, self._verdicts[key]
        return is_alike and entry.outcome == "done" and _matches(entry.result_stamp, path, True)


def _is_of(made: _Made, item: LibraryFile, source: SourceFile) -> bool:
    """A copy has the same contents, so the result must also have this file's name or its path."""
    entry, name = made.entry, PurePosixPath(item.name)
    stem = entry.result.rpartition(".")[0].removesuffix(INCOMPLETE)
    if stem in (item.name, str(name.with_suffix(""))):
        is_named = entry.input is None or Path(entry.input).name == name.name
    else:
        is_named = entry.input is not None and real(Path(entry.input)) == real(source.path)
    return is_named and _matches(entry.input_stamp, source.path, False)


def _matches(stamp: Stamp, path: Path, is_result: bool) -> bool:
    return _matches_as(stamp, path, is_result, states_of([path]))


@lru_cache(maxsize=1 << 17)
def _matches_as(stamp: Stamp, path: Path, is_result: bool, state: object) -> bool:
    """A file that has been copied since is hashed, once for each state of it."""
    with suppress(OSError):
        return stamp.matches(path, is_result=is_result)
    return False


def _stem(name: str) -> str:
    """A result may have another suffix than its input, or a further one."""
    return name.rpartition("/")[2].partition(".")[0]
