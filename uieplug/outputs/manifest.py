"""The record of a folder's results, by which a run knows what is finished."""

import hashlib
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from uieplug.errors import FileError
from uieplug.files import staging
from uieplug.media.video.damage import Damage
from uieplug.outputs.migration.entries import without_paths
from uieplug.review.measures import Measures

FORMAT_VERSION = 3
MANIFEST_NAME = "manifest.jsonl"

MadeWith = Mapping[str, Any]
"""All that decides a result, apart from its input."""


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
        return cls.of_status(status, digest, is_result=is_result)

    @classmethod
    def of_status(cls, status: os.stat_result, sha256: str, *, is_result: bool = False) -> Self:
        """`status` is from before reading the file, or after writing it."""
        return cls(status.st_size, _time(status, is_result), sha256)

    @classmethod
    def unhashed(cls, status: os.stat_result) -> Self:
        """For an input. It fits only while that is untouched."""
        return cls.of_status(status, "")

    def fits(self, path: Path, *, is_result: bool = False) -> bool:
        status = path.stat()
        untouched = _time(status, is_result) == self.time
        return status.st_size == self.size and (untouched or self.of(path).sha256 == self.sha256)


def _time(status: os.stat_result, is_result: bool) -> int:
    # No program can set the change time back, but renaming a result into place moves it.
    return status.st_mtime_ns if is_result else status.st_mtime_ns ^ status.st_ctime_ns << 1


class Made(NamedTuple):
    """One making of a result."""

    name: str
    version: int
    input: str | None
    made_with: str
    """As JSON, which all entries that have the same one share."""
    source: Stamp
    result: Stamp
    damage: Damage | None = None


class Manifest:
    """One JSON object a line, appended as results are made. A `private` one names no input."""

    def __init__(self, path: Path, *, private: bool = False) -> None:
        self.path, self.private = path, private
        self._made = defaultdict[str, list[Made]](list)
        self._side_files = defaultdict[str, set[str]](set)
        with path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            if file.read(1) not in (b"", b"\n"):  # a kill or a full disk cut it short
                file.write(b"\n")
        for entry, made in read_entries(path):
            self._made[made.name].append(made)
            if owner := entry["made_with"].get("side_file_of"):
                self._side_files[str(owner)].add(made.name)

    def history(self, name: str) -> list[Made]:
        """Each time that earlier runs made this result, oldest first."""
        return self._made.get(name, [])

    def side_files_of(self, name: str) -> set[str]:
        return self._side_files.get(name, set())

    def inputs_corrected_by(self, correction: str) -> list[Stamp]:
        entries = [made for history in self._made.values() for made in history]
        distinct = {made.made_with for made in entries}
        alike = {text for text in distinct if json.loads(text).get("correction") == correction}
        return [made.source for made in entries if made.made_with in alike]

    def record(
        self,
        name: str,
        source: str,
        made_with: MadeWith,
        stamps: tuple[Stamp, Stamp],
        damage: Damage | None = None,
        measures: Measures | None = None,
    ) -> None:
        """`stamps` are the input's and the result's."""
        both = {"input_stamp": stamps[0]._asdict(), "result_stamp": stamps[1]._asdict()}
        outcome = "incomplete" if damage and damage.cut_off_at is not None else "done"
        facts = {"outcome": outcome, **both} | ({"damage": damage._asdict()} if damage else {})
        facts |= {"measures": measures._asdict()} if measures else {}
        self._append(name, None if self.private else source, made_with, **facts)

    def record_failure(
        self, name: str, source: str, made_with: MadeWith, error: str | None
    ) -> None:
        if not self.private:  # its text may hold any path
            self._append(name, source, made_with, outcome="failed", error=error)

    def _append(self, name: str, source: str | None, made_with: MadeWith, **outcome: Any) -> None:
        entry = {"format": FORMAT_VERSION, "result": name, "input": source, "made_with": made_with}
        with self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps(entry | outcome) + "\n")
            file.flush()
            os.fsync(file.fileno())


def read_entries(path: Path) -> Iterator[tuple[dict[str, Any], Made]]:
    """The lines that vouch for a result. A damaged one vouches for nothing."""
    with path.open("rb") as file:
        for line in file:
            try:
                entry = json.loads(line)
                if (version := entry["format"]) > FORMAT_VERSION:
                    raise FileError(
                        f"{path} is in manifest format {version}, which needs a newer uieplug"
                    )
                name, source, made_with = entry["result"], entry["input"], entry["made_with"]
                if not (
                    entry["outcome"] in ("done", "incomplete")
                    and isinstance(name, str)
                    and isinstance(source, str | None)
                    and isinstance(made_with, dict)
                ):
                    continue
                stamps = Stamp(**entry["input_stamp"]), Stamp(**entry["result_stamp"])
                settings, damage = sys.intern(json.dumps(made_with)), _damage(entry.get("damage"))
                made = Made(name, version, source, settings, *stamps, damage)
            except (ValueError, KeyError, TypeError, RecursionError):
                continue
            yield entry, made


def _damage(stored: Any) -> Damage | None:
    if stored is None:
        return None
    glitches, end = stored["glitches"], stored["cut_off_at"]
    return Damage(tuple((float(a), float(b)) for a, b in glitches), end and float(end))


def forget_paths(path: Path, folder: Path) -> None:
    """Leaves in `folder`'s manifest only what resuming needs, and no folder that is not there."""
    with staging(path) as partial, partial.open("w", encoding="ascii") as file:
        for entry, made in read_entries(path):
            if os.path.isdir((folder / made.name).parent):  # noqa: PTH112 (it never raises)
                made_with = without_paths(made.version, entry["made_with"])
                file.write(json.dumps(entry | {"input": None, "made_with": made_with}) + "\n")
