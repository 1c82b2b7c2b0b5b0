"""Gives a finished result its input's side files, and takes away those that no longer apply."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uieplug.errors import FileError
from uieplug.files import sync, temporary_name
from uieplug.jobs.worker import Worker
from uieplug.media.side_files import SAME_AT_ANY_SIZE, for_result
from uieplug.outputs.destination import Destination
from uieplug.outputs.manifest import Stamp
from uieplug.outputs.resuming import ADVICE
from uieplug.outputs.tasks import Task, TaskList


class Placed(NamedTuple):
    written: int
    left_out: tuple[str, ...]
    """Those that cannot be made true of a resized or trimmed result."""


class Placer:
    def __init__(
        self, listed: TaskList, destination: Destination, strip_metadata: bool, renew: bool
    ) -> None:
        self.destination, self.strip_metadata, self.renew = destination, strip_metadata, renew
        names = (name for task in listed.tasks for _, name in task.side_files)
        self.wanted = set() if strip_metadata else set(names)

    def place(self, task: Task, worker: Worker) -> Placed:
        """Raises FileError if another file is in the way."""
        folder, manifest = self.destination.folder, self.destination.manifest
        written, earlier = 0, set(manifest.side_files_of(task.name) if manifest else ())
        fitted, untrue = _fitting(task, folder / task.name, worker), {}
        for source, name in task.side_files:
            data = fitted(
                name, for_result(Path(source), Path(task.source).name, Path(task.name).name)
            )
            if data is None:
                untrue[name] = f"{Path(source).name}, which would not be true of this result"
            elif (folder / name).is_file() and (folder / name).read_bytes() == data:
                if self.strip_metadata:
                    self._remove(folder / name)
            elif not self.strip_metadata:
                written += self._copy(task, source, name, data)
        for name in sorted(earlier - self.wanted | earlier & untrue.keys()):
            is_beside = Path(name).parent == Path(task.name).parent  # whatever a manifest may say
            if is_beside and (folder / name).is_file() and not self._was_edited(name):
                self._remove(folder / name)
        return Placed(written, () if self.strip_metadata else tuple(untrue.values()))

    def _copy(self, task: Task, source: str, name: str, data: bytes) -> bool:
        destination, target = self.destination, self.destination.folder / name
        if os.path.lexists(target):
            destination.protect(target)
            history = destination.history(name)
            if not destination.overwrite:
                if not (history and history[-1].source.fits(Path(source))):
                    raise FileError(f"{target} exists already, and differs from {source}; {ADVICE}")
                # Untouched, it differs because its result has another size or length by now.
                if self._was_edited(name):
                    return False  # a GIS or a photo library adds to them as it goes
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
        if not (self.destination.overwrite or self.renew):
            cause = "gives a place away" if self.strip_metadata else "is not this input's"
            raise FileError(f"{target}, from an earlier run, {cause}; --overwrite removes it")
        target.unlink()


def _fitting(task: Task, result: Path, worker: Worker) -> Callable[[str, bytes], bytes | None]:
    """What makes a side file, given its name and contents, true of this result."""
    source, settings = Path(task.source), worker.settings
    names = [name.lower() for _, name in task.side_files]
    if (
        task.is_clip
        and names
        and (settings.video.start or settings.video.end or settings.video.sample)
    ):
        from uieplug.media.subtitles import trimmed_subtitles
        from uieplug.media.video.seeking import span_of

        start, end = span_of(source, settings.video)
        return partial(trimmed_subtitles, start=start, end=end)
    is_resized = not task.is_clip and (settings.max_size or worker.enhancer.method.scale > 1)
    if is_resized and not all(name.endswith(SAME_AT_ANY_SIZE) for name in names):
        from uieplug.media.photo.formats import read_photo
        from uieplug.media.photo.resizing import size_of
        from uieplug.media.scaled_side_files import scaled_side_file

        old, new = size_of(read_photo(source)), size_of(read_photo(result))
        return partial(scaled_side_file, scale=(new[0] / old[0], new[1] / old[1]))
    return lambda _, data: data
