"""The edits file. Lines are only ever added, so no crash and no second studio can lose one."""

import json
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from uieplug.errors import FileError
from uieplug.files import make_folder
from uieplug.media.folders import STATE_FOLDER
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import Sharing
from uieplug.studio.library import id_of

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
JOURNAL_NAME = "edits.jsonl"


class _Versioned(msgspec.Struct):
    format: int


class _JournalLine(_Versioned):
    folder: str
    sharing: dict[str, Any] | None = None
    edit: dict[str, Any] = {}
    files: dict[str, int | None] = {}
    """The size of each file that has this edit, by its name."""


class Journal:
    """Trips may share an output folder, and every memory card has the same names on it.

    So a line belongs to the folder that it was made in. It also counts for a file of the same
    name and size that has no edit of its own, which is how edits follow a trip that is moved.
    """

    def __init__(self, root: Path, out: Path) -> None:
        self.root, self.path = root, out / STATE_FOLDER / JOURNAL_NAME
        self.sharing = Sharing()
        self._folder, self._writing = id_of(root), threading.Lock()
        self._own: dict[str, Edit] = {}
        self._elsewhere = defaultdict[str, dict[int | None, Edit]](dict)
        if self.path.exists():
            self._read()

    def edit_of(self, name: str) -> Edit | None:
        if name not in self._own and name in self._elsewhere:
            return self._elsewhere[name].get(self._size(name))
        return self._own.get(name)

    def save(self, edits: Mapping[str, Edit]) -> None:
        """By the files' names within the folder."""
        alike = defaultdict[Edit, dict[str, int | None]](dict)
        for name, edit in edits.items():
            alike[edit][name] = self._size(name)
        self._append([{"edit": edit.to_dict(), "files": files} for edit, files in alike.items()])

    def save_sharing(self, sharing: Sharing) -> None:
        if sharing != self.sharing:
            self._append([{"sharing": sharing.to_dict()}])

    def _size(self, name: str) -> int | None:
        try:
            return (self.root / name).stat().st_size
        except OSError:
            return None

    def _append(self, entries: list[dict[str, Any]]) -> None:
        entries = [{"format": FORMAT_VERSION, "folder": self._folder, **each} for each in entries]
        lines = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
        make_folder(self.path.parent)
        with self._writing, self.path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            is_cut_short = file.read(1) not in (b"", b"\n")  # by a kill or a full disk
            file.write(b"\n" * is_cut_short + lines)
            file.flush()
            os.fsync(file.fileno())
            for entry in entries:
                self._take(entry)

    def _read(self) -> None:
        damaged = []
        for number, line in enumerate(self.path.read_bytes().splitlines(), 1):
            try:
                if line.strip():
                    self._take(json.loads(line))
            except (ValueError, RecursionError, msgspec.ValidationError):
                damaged.append(number)
        if damaged:
            more = f" and {len(damaged) - 1} more" if damaged[1:] else ""
            log.warning("%s: passed over line %d%s as damaged", self.path, damaged[0], more)

    def _take(self, entry: object) -> None:
        if (version := msgspec.convert(entry, _Versioned).format) > FORMAT_VERSION:
            raise FileError(
                f"{self.path} is in edits format {version}, which needs a newer uieplug"
            )
        line = msgspec.convert(entry, _JournalLine)
        if line.sharing is not None:
            self.sharing = Sharing.from_dict(line.sharing)
        edit = Edit.from_dict(line.edit)
        for name, size in line.files.items():
            if line.folder == self._folder:
                self._own[name] = edit
            else:
                self._elsewhere[name][size] = edit
