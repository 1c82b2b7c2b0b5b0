"""The record of a folder's results, by which a run knows what is finished."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from uieplug.errors import newer_format
from uieplug.files import FileStatus, append_lines, name_key, staging, status_of
from uieplug.media.folders import STATE_FOLDER
from uieplug.media.suffixes import is_comparison
from uieplug.media.video.damage import Damage

FORMAT_VERSION = 4
HOLES = "mask", "no_data"
"""The keys of `made_with` that tell what an input's side files mark as missing."""
NANOSECONDS_TO_RENAME = 10**9

MadeWith = dict[str, Any]
"""All that decides a result, apart from its input."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """Knows a file again: by its time while it has not been touched, and otherwise by content."""

    size: int
    time: int
    sha256: str
    """Empty for an input that has not been hashed, which matches only while it is untouched."""

    @classmethod
    def of(cls, path: Path, *, is_result: bool = False) -> Self:
        with path.open("rb") as file:
            status = status_of(path)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls.of_status(status, digest, is_result=is_result)

    @classmethod
    def of_status(cls, status: FileStatus, sha256: str, *, is_result: bool = False) -> Self:
        """`status` is from before reading the file, or after writing it."""
        return cls(status.st_size, _time(status, is_result), sha256)

    def matches(self, path: Path, *, is_result: bool = False) -> bool:
        status = status_of(path)
        is_same = _time(status, is_result) == self.time
        if is_result and status.st_mtime_ns < self.time:
            # It has its input's date, as every other result of that input has.
            is_same = 0 <= status.st_ctime_ns - self.time < NANOSECONDS_TO_RENAME
        return status.st_size == self.size and (is_same or self.of(path).sha256 == self.sha256)


def _time(status: FileStatus, is_result: bool) -> int:
    # No program can set the change time back, but renaming a result into place moves it.
    return status.st_mtime_ns if is_result else status.st_mtime_ns ^ status.st_ctime_ns << 1


@dataclass(slots=True)
class ManifestEntry:
    """A line that vouches for a file. docs/formats.md has the format."""

    format: int
    result: str
    input: str | None
    made_with: MadeWith
    outcome: Literal["done", "incomplete"]
    input_stamp: Stamp
    result_stamp: Stamp
    damage: Damage | None = None
    measures: Any = None
    """They are the review's to check, since the line holds without them."""

    def to_dict(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.__slots__}
        return {name: value for name, value in values.items() if value or name == "input"}


def untouched(history: list[ManifestEntry], path: Path) -> list[ManifestEntry]:
    """Those that are of the file as it is now. There are none if it has been edited."""
    if not (history and path.is_file()):
        return []
    found = [entry for entry in history if entry.result_stamp.matches(path, is_result=True)]
    if len({entry.result_stamp.sha256 for entry in found}) > 1:  # made within the same moment
        digest = Stamp.of(path).sha256
        return [entry for entry in found if entry.result_stamp.sha256 == digest]
    return found


def manifest_of(folder: Path) -> Path:
    return folder / STATE_FOLDER / "manifest.jsonl"


class Manifest:
    """One JSON object a line, appended as results are made. A `private` one names no input."""

    def __init__(self, path: Path, *, private: bool = False) -> None:
        self.path, self.private = path, private
        self._entries = defaultdict[str, list[ManifestEntry]](list)
        self._side_files = defaultdict[str, set[str]](set)
        path.open("ab").close()
        shared: dict[str, MadeWith] = {}  # a survey's 100,000 lines have a few between them
        for entry in read_entries(path):
            entry.made_with = shared.setdefault(repr(entry.made_with), entry.made_with)
            entry.measures = None
            self._entries[name_key(entry.result)].append(entry)
            if owner := entry.made_with.get("side_file_of"):
                self._side_files[str(owner)].add(entry.result)

    def history(self, name: str, now: MadeWith | None = None) -> list[ManifestEntry]:
        """Each time that earlier runs made this file, oldest first.

        `now` is what it would be made with today, which older formats' entries may need.
        """
        history = self._entries.get(name_key(name), [])
        if now is None or all(entry.format > 3 for entry in history):
            return history
        return [each if each.format > 3 else self._with_holes(each, now) for each in history]

    def _with_holes(self, entry: ManifestEntry, now: MadeWith) -> ManifestEntry:
        """Until format 3 only a mask's copy tells of it. What nothing tells counts as unchanged."""
        holes = {key: now[key] for key in HOLES if key in now}
        is_copied = not (entry.made_with.get("strip_metadata") or entry.made_with.get("max_size"))
        if is_copied and entry.format > 1 and not is_comparison(entry.result):
            holes.pop("mask", None)
            for name in self.side_files_of(entry.result):
                if name.lower().endswith(".msk"):
                    holes["mask"] = f"sha256:{self.history(name)[-1].input_stamp.sha256[:16]}"
        return replace(entry, made_with=entry.made_with | holes)

    def results(self) -> set[str]:
        """The names of all that earlier runs made, apart from side files."""
        names = {history[-1].result for history in self._entries.values()}
        return names - set[str]().union(*self._side_files.values())

    def side_files_of(self, name: str) -> set[str]:
        return self._side_files.get(name, set())

    def inputs_corrected_by(self, correction: str) -> list[Stamp]:
        entries = (entry for history in self._entries.values() for entry in history)
        return [e.input_stamp for e in entries if e.made_with.get("correction") == correction]

    def record(self, entry: ManifestEntry) -> None:
        append_lines(self.path, _line(replace(entry, input=None) if self.private else entry))

    def record_failure(self, name: str, source: str, made_with: MadeWith, error: str) -> None:
        if not self.private:  # its text may hold any path
            line = {"format": FORMAT_VERSION, "result": name, "input": source}
            line |= {"made_with": made_with, "outcome": "failed", "error": error}
            append_lines(self.path, json.dumps(line) + "\n")


def _line(entry: ManifestEntry) -> str:
    return json.dumps(entry.to_dict(), default=asdict) + "\n"


def read_entries(path: Path) -> Iterator[ManifestEntry]:
    """Less the lines that are damaged, tell of a failure, or lead out of the folder."""
    with path.open("rb") as file:
        for line in file:
            import msgspec  # a new folder has no line, and does without

            try:
                # msgspec's own decoder refuses the escapes of a file name that is not Unicode.
                stored = json.loads(line)
                if (version := stored["format"]) > FORMAT_VERSION:
                    raise newer_format(path, "manifest", version)
                entry = msgspec.convert(stored, ManifestEntry)
            except (msgspec.ValidationError, ValueError, KeyError, TypeError, RecursionError):
                continue
            if not ((name := Path(entry.result)).anchor or ".." in name.parts):
                yield entry


def forget_paths(path: Path, folder: Path) -> None:
    """Leaves in `folder`'s manifest only what resuming needs, and no folder that is not there."""
    with staging(path) as partial, partial.open("w", encoding="ascii") as file:
        for entry in read_entries(path):
            # Format 1 has options as they were typed; later ones know a file by its contents.
            if entry.format == 1 and isinstance(options := entry.made_with.get("options"), dict):
                options |= {key: None for key, value in options.items() if {*"/\\"} & {*str(value)}}
            if os.path.isdir((folder / entry.result).parent):  # noqa: PTH112 (it never raises)
                file.write(_line(replace(entry, input=None)))
