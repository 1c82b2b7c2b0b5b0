"""The folder's photos and clips. The page knows each by an id, and never names a path."""

import os
from pathlib import Path
from typing import NamedTuple

from uieplug.errors import FileError, UsageError
from uieplug.files import hash_of, status_of
from uieplug.media.folders import natural_order, real, some_of
from uieplug.media.photogrammetry import PHOTO_LISTS, is_mask
from uieplug.media.suffixes import VIDEO_SUFFIXES
from uieplug.outputs.inputs import Search
from uieplug.studio.causes import plain

OUTSIDE = "it is a link to outside the folder, which the studio does not follow"


class LibraryFile(NamedTuple):
    id: str
    name: str
    """Its path within the folder."""
    is_clip: bool
    problem: str | None = None
    """What is known to be wrong without reading it."""


class SourceFile(NamedTuple):
    """A file as it is now. What was made of it counts until any of this changes."""

    path: Path
    is_clip: bool
    size: int
    changed: int


class Library:
    def __init__(self, folder: Path, out: Path) -> None:
        self.folder, self.out, self.root = folder, out, real(folder)
        if real(out) == self.root:
            raise UsageError(f"the results would replace the inputs in {folder}; choose another -o")
        self._items: dict[str, LibraryFile] = {}

    def scan(self) -> tuple[list[LibraryFile], dict[str, str]]:
        """What `enhance` would find there now, and some of what it passes over, by reason."""
        search = _SearchWithin(self.root, self.out)
        found = (x for x in search.through(self.root) if x.name.lower() not in PHOTO_LISTS)
        items = [self._item(path, None) for path in found if not is_mask(str(path))]
        for problem in search.problems:
            if (path := Path(problem.source)) != self.root:
                items.append(self._item(path, problem.cause if search.holds(path) else OUTSIDE))
        items.sort(key=lambda item: natural_order(item.name))
        # Earlier ones stay known, for a page that was opened before a file went.
        self._items.update((item.id, item) for item in items)
        passed_over = {each.reason: each.paths for each in search.passed_over()}
        passed_over["links to outside the folder"] = tuple(search.outside)
        return items, {
            reason: some_of([Path(os.path.relpath(path, self.root)) for path in paths])
            for reason, paths in passed_over.items()
            if paths
        }

    def known(self) -> list[LibraryFile]:
        return list(self._items.values())

    def __getitem__(self, id: object) -> LibraryFile:
        if not isinstance(id, str) or id not in self._items:
            raise UsageError("there is no such file in this studio")
        return self._items[id]

    def source(self, item: LibraryFile) -> SourceFile:
        """Checked at each use, since a link may have taken a file's place."""
        if item.problem:
            raise FileError(item.problem)
        path = self.root / item.name
        if not real(path).is_relative_to(self.root):
            raise FileError(OUTSIDE)
        if not path.is_file():
            raise FileError(
                "it is not a regular file" if path.exists() else "there is no such file"
            )
        status = status_of(path)
        return SourceFile(
            path, item.is_clip, status.st_size, status.st_ctime_ns ^ status.st_mtime_ns << 1
        )

    def in_plain_words(self, cause: str | None) -> str | None:
        return cause and plain(cause, self.root, self.out)

    def _item(self, path: Path, problem: str | None) -> LibraryFile:
        name = "/".join(path.parts[len(self.root.parts) :])
        return LibraryFile(hash_of(name), name, path.suffix.lower() in VIDEO_SUFFIXES, problem)


class _SearchWithin(Search):
    def __init__(self, root: Path, out: Path) -> None:
        super().__init__(out)
        self.root, self.outside = root, list[Path]()

    def holds(self, path: Path) -> bool:
        return real(path).is_relative_to(self.root)

    def _skip(self, folder: Path) -> bool:
        if self.holds(folder):
            return super()._skip(folder)
        self.outside.append(folder)
        return True
