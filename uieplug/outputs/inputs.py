"""Which of a folder's files are inputs, and an account of the pictures that are not."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from uieplug.errors import FileError
from uieplug.media.folders import holds_results, real, walk
from uieplug.media.photo.suffixes import GPR_PROGRAM
from uieplug.media.photogrammetry import PHOTO_LISTS
from uieplug.media.recognise import is_readable, unsupported_picture
from uieplug.media.side_files import SideFiles
from uieplug.media.suffixes import PREVIEW_SUFFIXES, READABLE_SUFFIXES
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
            elif path.name.lower() in PHOTO_LISTS:
                yield path
            elif path.suffix.lower() in PREVIEW_SUFFIXES:
                self._passed_over["a camera's previews"].append(path)
            elif cause := self._unsupported(path):
                self.problems.append(Failed(str(path), cause))
        if not found and len(self.problems) == problems:
            self.problems.append(Failed(str(folder), "there are no photos or videos in it"))

    def without_companions(self, given: list[Path]) -> list[Path]:
        """`enhance P1.*` also names what lies beside the picture P1."""
        pictures = [path for path in given if path.suffix.lower() in READABLE_SUFFIXES]
        if len(pictures) == len(given):
            return given
        side_files, stems = SideFiles(), {_stem_of(path) for path in pictures}
        copied = {Path(each) for path in pictures for each, _ in side_files.of(path, path.name)}
        companions = set(copied)
        for path in given:
            if path.suffix.lower() in READABLE_SUFFIXES or path in copied or not path.is_file():
                continue
            if path.suffix.lower() in PREVIEW_SUFFIXES and pictures:
                self._passed_over["a camera's previews"].append(path)
            elif _stem_of(path) in stems and not self._unsupported(path):
                self._passed_over["side files that are not copied"].append(path)
            else:
                continue
            companions.add(path)
        return [path for path in given if path not in companions]

    def without_spare_gprs(self, found: list[tuple[Path, Path]]) -> list[tuple[Path, Path]]:
        """A GoPro saves each GPR with its JPEG, which serves where the GPR cannot be developed."""
        gprs = [path for path, _ in found if path.suffix.lower() == ".gpr"]
        if not gprs or (shutil.which(GPR_PROGRAM) and find_spec("rawpy")):
            return found
        jpegs = {path.with_suffix("") for path, _ in found if path.suffix.lower() == ".jpg"}
        spare = dict.fromkeys(path for path in gprs if path.with_suffix("") in jpegs)
        why = f"GPRs beside their JPEGs, which need {GPR_PROGRAM} and the `raw` extra"
        self._passed_over[why] += spare
        return [each for each in found if each[0] not in spare]

    def refuse(self, path: Path) -> None:
        """For a file that was named, and whose suffix is not one that is read."""
        cause = f"{path.suffix.lower() or 'a file with no suffix'} is not a supported format"
        if path.is_file():
            cause = self._unsupported(path) or cause
        self.problems.append(Failed(str(path), cause if path.exists() else "there is no such file"))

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


def _stem_of(path: Path) -> tuple[Path, str]:
    """The same for P1.RW2, P1.xmp and P1.RW2.pp3."""
    return path.parent, path.name.partition(".")[0].casefold()
