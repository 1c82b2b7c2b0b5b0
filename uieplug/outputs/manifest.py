"""The record of a folder's results, by which a run knows what is finished."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from uieplug.errors import FileError
from uieplug.files import append_lines, staging
from uieplug.media.folders import STATE_FOLDER
from uieplug.media.video.damage import Damage

FORMAT_VERSION = 3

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
            status = os.fstat(file.fileno())
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls.of_status(status, digest, is_result=is_result)

    @classmethod
    def of_status(cls, status: os.stat_result, sha256: str, *, is_result: bool = False) -> Self:
        """`status` is from before reading the file, or after writing it."""
        return cls(status.st_size, _time(status, is_result), sha256)

    def matches(self, path: Path, *, is_result: bool = False) -> bool:
        status = path.stat()
        untouched = _time(status, is_result) == self.time
        return status.st_size == self.size and (untouched or self.of(path).sha256 == self.sha256)


def _time(status: os.stat_result, is_result: bool) -> int:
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
            self._entries[entry.result].append(entry)
            if owner := entry.made_with.get("side_file_of"):
                self._side_files[str(owner)].add(entry.result)

    def history(self, name: str) -> list[ManifestEntry]:
        """Each time that earlier runs made this file, oldest first."""
        return self._entries.get(name, [])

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
    """A line that is damaged, or tells of a failure, vouches for nothing and is left out."""
    with path.open("rb") as file:
        for line in file:
            import msgspec  # a new folder has no line, and does without

            try:
                # msgspec's own decoder refuses the escapes of a file name that is not Unicode.
                stored = json.loads(line)
                if (version := stored["format"]) > FORMAT_VERSION:
                    raise FileError(
                        f"{path} is in manifest format {version}, which needs a newer uieplug"
                    )
                entry = msgspec.convert(stored, ManifestEntry)
            except (msgspec.ValidationError, ValueError, KeyError, TypeError, RecursionError):
                continue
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
