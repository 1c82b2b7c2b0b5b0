"""The edits file. Lines are only ever added, so no crash and no second studio can lose one."""

import hashlib
import json
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec

from uieplug.errors import newer_format
from uieplug.files import append_lines, hash_of, make_folder
from uieplug.media.folders import STATE_FOLDER
from uieplug.media.suffixes import VIDEO_SUFFIXES
from uieplug.media.video import mp4
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import Sharing, Steadiness

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
JOURNAL_NAME = "edits.jsonl"
PROBED_EIGHTHS, PROBE_BYTES = (3, 4, 6), 2048
WITNESSES = 16


class _Versioned(msgspec.Struct):
    format: int


class _JournalLine(_Versioned):
    sharing: dict[str, Any] | None = None
    steady: tuple[str, Steadiness | None] | None = None
    """A folder's name and setting. The line's files are then some of that folder's."""
    edit: dict[str, Any] = {}
    files: dict[str, tuple[int, str] | int | None] = {}
    """The size and probe of each file that has this edit, by its name. Format 1 has no probe."""
    folder: str = ""
    """Only in format 1."""


class _Saved(NamedTuple):
    name: str
    size: int
    probe: str
    edit: Edit
    rank: tuple[bool, int]
    """Where several fit a file, the highest counts."""


class _SetFolder(NamedTuple):
    steadiness: Steadiness | None
    witnesses: list[_Saved]
    """The setting holds while any of these is in place, and so not for another card's folder."""


class Journal:
    """An edit belongs to a file's content, since every memory card has the same names on it.

    It stays with a file that is moved or renamed, and with one that is only given other tags.
    Other studios may be adding to the journal, so every use reads what is new in it.
    """

    def __init__(self, root: Path, out: Path) -> None:
        self.root, self.path = root, out / STATE_FOLDER / JOURNAL_NAME
        self.sharing, self._lock = Sharing(), threading.RLock()
        self._by_name = defaultdict[str, dict[object, _Saved]](dict)
        self._by_size = defaultdict[int, dict[str, dict[object, _Saved]]](dict)
        """And then by probe or, in format 1, by the last part of the name."""
        self._folders = defaultdict[str, list[_SetFolder]](list)
        self._lines = self._bytes = 0
        self._read_on()

    def edits_of(self, names: Iterable[str]) -> list[Edit | None]:
        """By the files' names within the folder."""
        with self._lock:
            self._read_on()
            return [self._edit_of(name) for name in names]

    def change(self, changes: Mapping[str, Mapping[str, Any]]) -> list[Edit]:
        """Sets some controls of each file. The others stay as any studio has last saved them."""
        with self._writing():
            alike, edits = defaultdict[Edit, dict[str, tuple[int, str]]](dict), []
            for name, changed in changes.items():
                edits.append(
                    Edit.from_dict({**(self._edit_of(name) or Edit()).to_dict(), **changed})
                )
                alike[edits[-1]] |= self._known_by([name])
            self._append(
                {"edit": e.to_dict(), "files": files} for e, files in alike.items() if files
            )
            return edits

    def steady_folders(self) -> dict[str, tuple[Steadiness, str]]:
        """By their names, each with a key that only the same files and setting have again."""
        with self._lock:
            self._read_on()
            found = {}
            for name, history in self._folders.items():
                fitting = (s for s in reversed(history) if any(map(self._is_in_place, s.witnesses)))
                if (latest := next(fitting, None)) and latest.steadiness:
                    probes = [saved.probe for saved in latest.witnesses]
                    facts = name, latest.steadiness.kind, latest.steadiness.method, probes
                    found[name] = latest.steadiness, hash_of(json.dumps(facts))
            return found

    def set_steadiness(self, changes: Mapping[str, tuple[Steadiness | None, list[str]]]) -> None:
        """By the folders' names, each with the names of its files."""
        with self._writing():
            self._append(
                {"steady": (folder, msgspec.to_builtins(steadiness)), "files": files}
                for folder, (steadiness, names) in changes.items()
                if (files := self._known_by(_spread(names)))
            )

    def save_sharing(self, sharing: Sharing) -> None:
        with self._writing():
            if sharing != self.sharing:
                self._append([{"sharing": sharing.to_dict()}])

    def _known_by(self, names: Iterable[str]) -> dict[str, tuple[int, str]]:
        """Less the files that are gone, since there is nothing left to know them by."""
        known = {}
        for name in names:
            with suppress(FileNotFoundError):
                size = (self.root / name).stat().st_size
                known[name] = size, _probe(self.root / name, size)
        return known

    def _edit_of(self, name: str) -> Edit | None:
        if not self._by_name:
            return None
        path, leaf = self.root / name, PurePosixPath(name).name
        try:
            size = path.stat().st_size
            found = [s for s in self._by_name.get(name, {}).values() if _holds(path, size, s)]
            if not found and (alike := self._by_size.get(size)):
                same = [*alike.get(_probe(path, size), {}).values(), *alike.get(leaf, {}).values()]
                # A copy beside its original has an edit of its own, or none.
                found = [saved for saved in same if not self._is_in_place(saved)]
        except OSError:
            return None
        best = max(found, key=lambda s: (PurePosixPath(s.name).name == leaf, s.rank), default=None)
        return best.edit if best else None

    def _is_in_place(self, saved: _Saved) -> bool:
        with suppress(OSError, ValueError):
            path = self.root / saved.name
            return _holds(path, path.stat().st_size, saved)
        return False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        from filelock import FileLock  # slow to import, and the first thumbnails do without

        make_folder(self.path.parent)
        with self._lock, FileLock(self.path.with_suffix(".lock")):
            self._read_on()
            yield

    def _append(self, lines: Iterable[dict[str, Any]]) -> None:
        text = "".join(json.dumps({"format": FORMAT_VERSION, **line}) + "\n" for line in lines)
        append_lines(self.path, text)
        self._read_on()

    def _read_on(self) -> None:
        """Up to the last line's end: another studio may be in the middle of the next."""
        damaged = []
        with suppress(FileNotFoundError, NotADirectoryError), self.path.open("rb") as file:
            if file.seek(0, os.SEEK_END) < self._bytes:  # the output folder was emptied
                self._bytes = 0
            file.seek(self._bytes)
            for line in file:
                is_whole = line.endswith(b"\n")
                try:
                    if line.strip():
                        self._take(json.loads(line))
                except (ValueError, RecursionError, msgspec.ValidationError):
                    damaged += [self._lines + 1] * is_whole
                self._lines, self._bytes = (
                    self._lines + is_whole,
                    self._bytes + len(line) * is_whole,
                )
        if damaged:
            more = f" and {len(damaged) - 1} more" if damaged[1:] else ""
            log.warning("%s: passed over line %d%s as damaged", self.path, damaged[0], more)

    def _take(self, stored: object) -> None:
        if (version := msgspec.convert(stored, _Versioned).format) > FORMAT_VERSION:
            raise newer_format(self.path, "edits", version)
        line = msgspec.convert(stored, _JournalLine)
        if line.sharing is not None:
            self.sharing = Sharing.from_dict(line.sharing)
        elif not line.files:
            raise ValueError("it holds nothing")
        # In format 1 only the folder tells two trips' files of one name and size apart.
        is_sure = line.folder in ("", hash_of(self.root))
        edit = Edit.from_dict(line.edit)
        if line.steady:
            self._folders[line.steady[0]].append(_SetFolder(line.steady[1], []))
        for name, known_by in line.files.items():
            size, probe = known_by if isinstance(known_by, tuple) else (known_by or 0, "")
            saved = _Saved(name, size, probe, edit, (is_sure, self._lines))
            if line.steady:
                self._folders[line.steady[0]][-1].witnesses.append(saved)
                continue
            key = name, size, probe, is_sure
            self._by_name[name][key] = saved
            self._by_size[size].setdefault(probe or PurePosixPath(name).name, {})[key] = saved


def _spread(names: list[str]) -> list[str]:
    return [names[place * (len(names) - 1) // (WITNESSES - 1)] for place in range(WITNESSES)]


def _holds(path: Path, size: int, saved: _Saved) -> bool:
    """Other tags before the picture shift it by as much as they change the file's size."""
    if not saved.probe:
        return size == saved.size
    return any(_probe(path, saved.size, by) == saved.probe for by in {0, size - saved.size})


def _probe(path: Path, size: int, shift: int = 0) -> str:
    """A hash of a few places in the midst of a file of this size, where its picture is."""
    digest = hashlib.sha256()
    if path.is_file():  # reading a pipe would wait for ever
        with path.open("rb", buffering=0) as file:
            if file.read(8)[4:] == b"ftyp" and path.suffix.lower() in VIDEO_SUFFIXES:
                # A program that tags an MP4 may also move its header from behind the frames.
                frames = (span for span in mp4.spans(file) if span.name == b"mdat")
                _, shift, size = next(frames, (b"", shift, size))
            for eighths in PROBED_EIGHTHS:
                file.seek(max(0, size * eighths // 8 + shift))
                digest.update(file.read(min(PROBE_BYTES, size // 8 + 1)))
    return digest.hexdigest()[:16]
