"""Gives a finished result its input's side files, and takes away those that no longer apply."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from uieplug.files import sync
from uieplug.media import subtitles
from uieplug.media.side_files import SAME_AT_ANY_SIZE, for_result
from uieplug.media.video.settings import VideoSettings
from uieplug.outputs.events import Remedy
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.manifest import Stamp
from uieplug.outputs.resuming import InTheWay
from uieplug.outputs.tasks import Task

Fit = Callable[[str, bytes], bytes | None]
"""Makes a side file, given its name and contents, true of a result. None if it cannot."""


def place_side_files(
    folder: OutputFolder, task: Task, fit: Fit, strip_metadata: bool
) -> tuple[int, tuple[str, ...]]:
    """How many were written, and which are left out. Raises FileError if a file is in the way."""
    written, untrue = 0, {}
    for source, name in task.side_files:
        path = folder.path / name
        data = fit(name, for_result(Path(source), Path(task.source).name, Path(task.name).name))
        if data is None:
            untrue[name] = f"{Path(source).name}, which would not be true of this result"
        elif path.is_file() and path.read_bytes() == data:
            if strip_metadata:
                _remove(folder, path, strip_metadata)
        elif not strip_metadata:
            written += _copy(folder, Task(source, name, "photo"), task.name, data)
    for name in sorted(folder.manifest.side_files_of(task.name) if folder.manifest else ()):
        is_wanted = name in folder.side_files and name not in untrue and not strip_metadata
        is_beside = Path(name).parent == Path(task.name).parent  # whatever a manifest may say
        if is_beside and not is_wanted and folder.untouched(name):
            _remove(folder, folder.path / name, strip_metadata)
    return written, () if strip_metadata else tuple(untrue.values())


def _copy(folder: OutputFolder, side_file: Task, owner: str, data: bytes) -> bool:
    source, path = Path(side_file.source), folder.path / side_file.name
    if os.path.lexists(path):
        folder.protect(path)
        if not folder.overwrite:
            history = folder.history(side_file.name)
            if not (history and history[-1].input_stamp.matches(source)):
                raise InTheWay(path, f"exists already, and differs from {source}")
            # Untouched, it differs because its result has another size or length by now.
            if not folder.untouched(side_file.name):
                return False  # a GIS or a photo library adds to them as it goes
    draft = folder.draft(side_file, {"side_file_of": owner})
    draft.path.write_bytes(data)
    sync(draft.path)
    folder.place(replace(draft, stamps=(Stamp.of(source), Stamp.of(draft.path, is_result=True))))
    return True


def _remove(folder: OutputFolder, path: Path, strip_metadata: bool) -> None:
    """For a copy that an earlier run made, and that nobody has touched."""
    if folder.is_input(path):
        return
    if not (folder.overwrite or folder.renew):
        why = "gives a place away" if strip_metadata else "is not this input's"
        raise InTheWay(path, f"is from an earlier run, and {why}", Remedy.REMOVE)
    path.unlink()


def fit_to(task: Task, result: Path, video: VideoSettings, is_resized: bool) -> Fit:
    source, names = Path(task.source), [name.lower() for _, name in task.side_files]
    if task.is_clip and any(name.endswith(subtitles.SUFFIXES) for name in names):
        from uieplug.media.video.seeking import gaps_in, span_of

        start, end = span_of(source, video)
        return partial(subtitles.retimed_subtitles, start=start, end=end, gaps=gaps_in(source))
    if is_resized and not (task.is_clip or all(name.endswith(SAME_AT_ANY_SIZE) for name in names)):
        from uieplug.media.photo.formats import read_photo
        from uieplug.media.photo.resizing import size_of
        from uieplug.media.scaled_side_files import scaled_side_file

        # Any pattern lets a mosaic be read, and gives the same size.
        old, new = size_of(read_photo(source, bayer="RGGB")), size_of(read_photo(result))
        return partial(scaled_side_file, scale=(new[0] / old[0], new[1] / old[1]))
    return lambda _, data: data
