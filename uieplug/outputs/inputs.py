"""Which of a folder's files are inputs, and an account of the pictures that are not."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from uieplug.errors import FileError
from uieplug.media.folders import holds_results, real, walk
from uieplug.media.recognise import is_readable, unsupported_picture
from uieplug.media.suffixes import PREVIEW_SUFFIXES
from uieplug.outputs.events import Failed, PassedOver
from uieplug.outputs.manifest import manifest_of, read_entries


class Search:
    def __init__(self, out: Path) -> None:
        self.out = real(out)
        self.problems: list[Failed] = []
        """What should have had a result, and will not."""
        self._passed_over = defaultdict[str, list[Path]](list)

    def through(self, folder: Path) -> Iterator[Path]:
        problems, found = len(self.problems), False
        for path in walk(folder, skip=self._skip, on_hidden=self._hidden, on_error=self._error):
            if is_readable(path):
                found = True
                yield path
            elif path.suffix.lower() in PREVIEW_SUFFIXES:
                self._passed_over["a camera's previews"].append(path)
            elif cause := self._unsupported(path):
                self.problems.append(Failed(str(path), cause))
        if not found and len(self.problems) == problems:
            self.problems.append(Failed(str(folder), "there are no photos or videos in it"))

    def passed_over(self) -> list[PassedOver]:
        return [PassedOver(why, tuple(paths)) for why, paths in self._passed_over.items() if paths]

    def pass_over_results(self, folder: Path) -> None:
        if real(folder) != self.out:
            self._passed_over["earlier results"].append(folder)
        self._passed_over["lying in a folder of results"] += self._strangers(folder)

    def _skip(self, folder: Path) -> bool:
        if is_output := holds_results(folder) or real(folder) == self.out:
            self.pass_over_results(folder)
        return is_output

    def _strangers(self, folder: Path) -> Iterable[Path]:
        """The pictures that no run made, which may be originals."""
        made: set[str] = set()
        with suppress(OSError, FileError):
            made = {entry.result for entry in read_entries(manifest_of(folder))}
        for path in walk(folder, skip=self._skip, on_error=lambda error: None):
            if path.relative_to(folder).as_posix() not in made and self._is_picture(path):
                yield path

    def _hidden(self, path: Path) -> None:
        if path.is_dir() or self._is_picture(path):
            self._passed_over["hidden"].append(path)

    def _is_picture(self, path: Path) -> bool:
        return is_readable(path) or bool(self._unsupported(path))

    def _unsupported(self, path: Path) -> str | None:
        try:
            return unsupported_picture(path)
        except OSError:  # such as a link to a drive that is not plugged in
            self._passed_over["unreadable"].append(path)
            return None

    def _error(self, error: OSError) -> None:
        self.problems.append(Failed(str(error.filename), str(error.strerror)))
