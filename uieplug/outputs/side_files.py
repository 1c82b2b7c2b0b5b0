"""Gives a finished result its input's side files, and takes away those that no longer apply."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from uieplug.files import sync
from uieplug.media import subtitles
from uieplug.media.framing import Framing
from uieplug.media.side_files import SAME_AT_ANY_SIZE, SAME_FOR_ANY_PART, for_result
from uieplug.media.video.settings import VideoSettings
from uieplug.outputs.events import Remedy
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.manifest import Stamp
from uieplug.outputs.resuming import InTheWay
from uieplug.outputs.tasks import Task

Fit = Callable[[str, bytes], bytes | None]
"""Makes a side file, given its name and contents, true of a result. None if it cannot."""


@dataclass
class PlacedSideFiles:
    written: int = 0
    left_out: list[str] = field(default_factory=list)
    """Those that cannot be made true of a resized, cropped or trimmed result, in words."""
    outdated: list[Path] = field(default_factory=list)
    """Earlier copies that no longer apply, and stay because they have been edited."""


def place_side_files(
    folder: OutputFolder, task: Task, fit: Fit, strip_metadata: bool
) -> PlacedSideFiles:
    """Raises FileError if another file is in the way."""
    placed, untrue = PlacedSideFiles(), set()
    for source, name in task.side_files:
        path = folder.path / name
        data = fit(name, for_result(Path(source), Path(task.source).name, Path(task.name).name))
        is_there = path.is_file() and path.read_bytes() == data
        if strip_metadata:
            if is_there:
                _remove(folder, path, strip_metadata)
        elif data is None:
            untrue.add(name)
            placed.left_out.append(f"{Path(source).name}, which would not be true of this result")
        elif not is_there:
            side_file = Task(source, name, "photo")
            if _may_copy(folder, side_file):
                _copy(folder, side_file, task.name, data)
                placed.written += 1
            elif folder.history(name)[-1].result_stamp.sha256 != sha256(data).hexdigest():
                placed.outdated.append(path)  # its result has another size or length by now
    for name in sorted(folder.side_files_of(task.name)):
        if strip_metadata or name in untrue or name not in folder.side_files:
            if folder.untouched(name):
                _remove(folder, folder.path / name, strip_metadata)
            elif (folder.path / name).is_file() and not strip_metadata:  # which has its own search
                placed.outdated.append(folder.path / name)
    return placed


def _may_copy(folder: OutputFolder, side_file: Task) -> bool:
    """False for a copy that was edited: a GIS or a photo library adds to them as it goes."""
    source, path = Path(side_file.source), folder.path / side_file.name
    if not os.path.lexists(path):
        return True
    folder.protect(path)
    history = folder.history(side_file.name)
    if not (folder.overwrite or (history and history[-1].input_stamp.matches(source))):
        raise InTheWay(path, f"exists already, and differs from {source}")
    return folder.overwrite or bool(folder.untouched(side_file.name))


def _copy(folder: OutputFolder, side_file: Task, owner: str, data: bytes) -> None:
    draft = folder.draft(side_file, {"side_file_of": owner})
    draft.path.write_bytes(data)
    sync(draft.path)
    stamps = Stamp.of(draft.source), Stamp.of(draft.path, is_result=True)
    folder.place(replace(draft, stamps=stamps))


def _remove(folder: OutputFolder, path: Path, strip_metadata: bool) -> None:
    """For a copy that an earlier run made, and that nobody has touched."""
    if folder.is_input(path):
        return
    if not (folder.overwrite or folder.renew):
        why = "gives a place away" if strip_metadata else "is not this input's"
        raise InTheWay(path, f"is from an earlier run, and {why}", Remedy.REMOVE)
    path.unlink()


def fit_to(
    task: Task, result: Path, video: VideoSettings, framing: Framing, is_resized: bool
) -> Fit:
    source, names = Path(task.source), [name.lower() for _, name in task.side_files]
    if task.is_clip and any(name.endswith(subtitles.SUFFIXES) for name in names):
        from uieplug.media.video.seeking import gaps_in, span_of

        start, end = span_of(source, video)
        return partial(subtitles.retimed_subtitles, start=start, end=end, gaps=gaps_in(source))
    unmoved = SAME_FOR_ANY_PART if framing else SAME_AT_ANY_SIZE
    if (is_resized or framing) and not (task.is_clip or all(n.endswith(unmoved) for n in names)):
        from uieplug.media.photo.cropping import cutout_of
        from uieplug.media.photo.formats import read_photo
        from uieplug.media.photo.resizing import size_of
        from uieplug.media.scaled_side_files import scaled_side_file

        # Any pattern lets a mosaic be read, and gives the same size.
        moves = cutout_of(read_photo(source, bayer="RGGB"), framing).pixel_map
        moves = moves.resized(size_of(read_photo(result))) if is_resized else moves
        return partial(scaled_side_file, moves=moves)
    return lambda _, data: data
