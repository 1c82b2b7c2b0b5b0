"""Photogrammetry's files that belong to a whole folder, and not to one photo."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from uieplug.errors import FileError, cause_of
from uieplug.media.photogrammetry import CONTROL_POINTS, PHOTO_LISTS, with_new_names
from uieplug.outputs.events import Event, Failed, Outdated, PassedOver, SideFilesCopied
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.resuming import InTheWay
from uieplug.outputs.side_files import place_side_files
from uieplug.outputs.tasks import Task, TaskList


def place_project_files(
    folder: OutputFolder, listed: TaskList, moves_pixels: bool, strip_metadata: bool
) -> Iterator[Event]:
    """Each is its own owner, so that it is there whichever of the photos are."""
    untrue, outdated = list[Path](), list[Path]()
    for source, name in listed.project_files:
        owner = Task(source, name, "photo", side_files=((source, name),))
        try:
            placed = place_side_files(
                folder, owner, partial(_fit, listed, moves_pixels), strip_metadata
            )
        except (FileError, OSError) as error:
            yield Failed(
                source, cause_of(error), error.remedy if isinstance(error, InTheWay) else None
            )
            continue
        untrue += [Path(source)] * bool(placed.left_out)
        outdated += placed.outdated
        if placed.written:
            yield SideFilesCopied(source, placed.written)
    if untrue:
        yield PassedOver("untrue of resized or cropped results", tuple(untrue))
    if outdated:
        yield Outdated(tuple(outdated), are_removed=False)


def _fit(listed: TaskList, moves_pixels: bool, name: str, data: bytes) -> bytes | None:
    path = PurePosixPath(name)
    is_list = path.name.lower() in PHOTO_LISTS
    if moves_pixels and (path.name.lower() == CONTROL_POINTS or not is_list):
        return None
    if not is_list:
        return data
    below = (
        x
        for x in listed.tasks
        if x.kind == "photo" and path.parent in PurePosixPath(x.name).parents
    )
    names = ((Path(task.source).name, PurePosixPath(task.name).name) for task in below)
    return with_new_names(data, {old: new for old, new in names if old != new})
