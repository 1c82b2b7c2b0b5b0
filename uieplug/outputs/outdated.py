"""What earlier runs made of an input under other names, and which of it a new result outdates."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from uieplug.files import name_key
from uieplug.media.suffixes import CLIP_COMPARISON_SUFFIX, COMPARISON_SUFFIX, INCOMPLETE
from uieplug.outputs.events import Outdated
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.manifest import MadeWith, ManifestEntry, Stamp
from uieplug.outputs.resuming import difference
from uieplug.outputs.tasks import Task

PART_OF_A_CLIP = "sample", "start", "end"


class EarlierFiles:
    """It removes only by-products that nobody has touched, and names the rest.

    They are samples, comparisons, and what there was of a clip that is now whole. A result in
    another format always stays, since it may be the only one of its size or depth.
    """

    def __init__(self, folder: OutputFolder, tasks: list[Task]) -> None:
        self._folder, self._by_stem = folder, defaultdict[str, list[str]](list)
        self._removed, self.kept = list[Path](), list[Path]()
        if folder.manifest:
            current = {name_key(task.name) for task in tasks}
            for name in folder.manifest.results():
                if name_key(name) not in current:
                    self._by_stem[_stem(name)].append(name)
        elif len(tasks) == 1:  # a single photo has no record, and is not compared now
            self._by_stem[_stem(tasks[0].name)].append(tasks[0].name + COMPARISON_SUFFIX)

    def clear(self, task: Task, made_with: MadeWith, is_new: bool) -> None:
        """For a task whose result is there."""
        if not self._by_stem:
            return
        source, beside = Path(task.source), Path(task.name).parent
        stems = {_stem(task.name), *((beside / n).as_posix() for n in (source.name, source.stem))}
        for name in sorted(name for stem in stems for name in self._by_stem.get(stem, ())):
            path = self._folder.path / name
            if not path.is_file() or self._folder.is_input(path):
                continue
            if not self._folder.manifest:
                self.kept += [path] * is_new
                continue
            history = self._folder.history(name, made_with)
            untouched = self._folder.untouched(name, made_with)
            entry = (untouched or history)[-1]
            is_by_product = self._judge(task, entry, made_with)
            if is_by_product and untouched:
                self._remove(name)
            elif is_by_product is not None:
                self.kept.append(path)

    def events(self) -> Iterator[Outdated]:
        for paths, is_removed in ((self._removed, True), (self.kept, False)):
            if paths:
                yield Outdated(tuple(dict.fromkeys(paths)), is_removed)

    def _judge(self, task: Task, entry: ManifestEntry, now: MadeWith) -> bool | None:
        """None if it is not outdated, and otherwise whether it may be removed."""
        source, is_alike = Path(task.source), not difference(entry.made_with, now)
        is_own = entry.input_stamp.matches(source)
        if entry.result in (task.name + COMPARISON_SUFFIX, task.name + CLIP_COMPARISON_SUFFIX):
            return None if is_own and is_alike else True
        if entry.outcome == "incomplete":
            if any(map(now.get, PART_OF_A_CLIP)):  # it may hold more than this result does
                return None if is_alike or is_own else False
            return (is_alike or self._folder.overwrite) and _begins_with(source, entry.input_stamp)
        if is_own:
            return None if is_alike else bool(entry.made_with.get("sample"))
        # Of this input before it changed, unless it is of a neighbour with the same stem.
        is_same_path = entry.input and os.path.abspath(entry.input) == os.path.abspath(source)  # noqa: PTH100
        return False if is_same_path else None

    def _remove(self, name: str) -> None:
        """With the side files that no other result shares."""
        folder = self._folder
        copies = folder.side_files_of(name) - folder.side_files
        for each in (name, *sorted(filter(folder.untouched, copies))):
            if not folder.is_input(path := folder.path / each):
                try:
                    path.unlink()
                    self._removed.append(path)
                except PermissionError:  # on Windows, a viewer may have it open
                    self.kept.append(path)


def _stem(name: str) -> str:
    """The same for a result in any format, whole or not, and for its comparison."""
    name = name.removesuffix(COMPARISON_SUFFIX).removesuffix(CLIP_COMPARISON_SUFFIX)
    return name.rpartition(".")[0].removesuffix(INCOMPLETE)


def _begins_with(path: Path, earlier: Stamp) -> bool:
    """As a clip does that was still being copied then. Another card's of that name does not."""
    digest, left = hashlib.sha256(), earlier.size
    with path.open("rb") as file:
        while chunk := file.read(min(left, 4 << 20)):
            digest.update(chunk)
            left -= len(chunk)
    return digest.hexdigest() == earlier.sha256
