"""The record of a folder's results, by which a run knows what is finished."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from uieplug.errors import FileError

FORMAT_VERSION = 1


class Stamp(NamedTuple):
    """Knows a file again: at a glance while it has not been touched, and otherwise by content."""

    size: int
    time: int
    sha256: str

    @classmethod
    def of(cls, path: Path, *, is_result: bool = False) -> Self:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(status.st_size, _time(status, is_result), digest)

    def fits(self, path: Path, *, is_result: bool = False) -> bool:
        status = path.stat()
        untouched = _time(status, is_result) == self.time
        return status.st_size == self.size and (untouched or self.of(path).sha256 == self.sha256)


def _time(status: os.stat_result, is_result: bool) -> int:
    # No program can set the change time back, but renaming a result into place moves it.
    return status.st_mtime_ns if is_result else status.st_mtime_ns ^ status.st_ctime_ns << 1


class _Made(NamedTuple):
    recipe: str
    source: Stamp
    result: Stamp


class Manifest:
    """One JSON object a line, only ever appended to."""

    def __init__(self, path: Path) -> None:
        self.path, self._made = path, dict[str, list[_Made]]()
        with path.open("a+b") as file:
            file.seek(0)
            line = b"\n"
            for line in file:
                self._learn(line)
            if not line.endswith(b"\n"):  # a kill or a full disk cut it short
                file.write(b"\n")

    def objection(
        self, name: str, result: Path, source: Path, recipe: Mapping[str, Any]
    ) -> str | None:
        """Why the existing `result` cannot be taken for finished; None if it can."""
        # An entry precedes its rename, so after a kill the file may be an earlier entry's.
        entries = [
            made for made in self._made.get(name, ()) if made.result.fits(result, is_result=True)
        ]
        if not entries:
            return "has been changed since it was made" if name in self._made else "exists already"
        alike = [made for made in entries if made.recipe == _digest(recipe)]
        if not alike:
            return "was made with other settings or weights"
        return (
            None
            if any(made.source.fits(source) for made in alike)
            else "was made from an input that has since changed"
        )

    def record(self, name: str, source: str, recipe: Mapping[str, Any], **outcome: Any) -> None:
        entry = {"format": FORMAT_VERSION, "result": name, "input": source, "made_with": recipe}
        with self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps(entry | outcome) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def _learn(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            if entry["format"] != FORMAT_VERSION:
                raise FileError(
                    f"{self.path} is in manifest format {entry['format']}, "
                    "which needs a newer uieplug"
                )
            if entry["outcome"] == "done":
                stamps = Stamp(**entry["input_stamp"]), Stamp(**entry["result_stamp"])
                self._made.setdefault(entry["result"], []).append(
                    _Made(_digest(entry["made_with"]), *stamps)
                )
        except (ValueError, KeyError, TypeError):
            pass  # a damaged line vouches for nothing


def _digest(recipe: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:24]
