"""Gives a finished result its input's side files, and takes away those that no longer apply."""

import os
from pathlib import Path

from uieplug.errors import FileError
from uieplug.files import sync, temporary_name
from uieplug.jobs.destination import Destination
from uieplug.jobs.manifest import Stamp
from uieplug.jobs.resuming import ADVICE
from uieplug.jobs.tasks import Task, TaskList
from uieplug.media.side_files import for_result


class Placer:
    def __init__(self, listed: TaskList, destination: Destination, strip_metadata: bool) -> None:
        self.destination, self.strip_metadata = destination, strip_metadata
        names = (name for task in listed.tasks for _, name in task.side_files)
        self.wanted = set() if strip_metadata else set(names)

    def place(self, task: Task) -> int:
        """Returns how many files it wrote. Raises FileError if another file is in the way."""
        folder, manifest = self.destination.folder, self.destination.manifest
        written, earlier = 0, set(manifest.side_files_of(task.name) if manifest else ())
        for source, name in task.side_files:
            data = for_result(Path(source), Path(task.source).name, Path(task.name).name)
            if (folder / name).is_file() and (folder / name).read_bytes() == data:
                if self.strip_metadata:
                    self._remove(folder / name)
            elif not self.strip_metadata:
                written += self._copy(task, source, name, data)
        for name in sorted(earlier - self.wanted):
            is_beside = Path(name).parent == Path(task.name).parent  # whatever a manifest may say
            if is_beside and (folder / name).is_file() and not self._was_edited(name):
                self._remove(folder / name)
        return written

    def _copy(self, task: Task, source: str, name: str, data: bytes) -> bool:
        destination, target = self.destination, self.destination.folder / name
        if os.path.lexists(target):
            destination.protect(target)
            history = destination.history(name)
            if not destination.overwrite:
                if history and history[-1].source.fits(Path(source)) and self._was_edited(name):
                    return False  # a GIS or a photo library adds to them as it goes
                raise FileError(f"{target} exists already, and differs from {source}; {ADVICE}")
        staged = temporary_name(destination.staging)
        staged.write_bytes(data)
        sync(staged)
        stamps = Stamp.of(Path(source)), Stamp.of(staged, is_result=True)
        destination.record(name, source, {"side_file_of": task.name}, stamps)
        staged.replace(target)
        return True

    def _was_edited(self, name: str) -> bool:
        target, history = self.destination.folder / name, self.destination.history(name)
        return not any(made.result.fits(target, is_result=True) for made in history)

    def _remove(self, target: Path) -> None:
        """For a copy that an earlier run made, and that nobody has touched."""
        if self.destination.is_input(target):
            return
        if not self.destination.overwrite:
            cause = "gives a place away" if self.strip_metadata else "is not this input's"
            raise FileError(f"{target}, from an earlier run, {cause}; --overwrite removes it")
        target.unlink()
