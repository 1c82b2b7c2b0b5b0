"""After `--strip-metadata`: the files in the output folder that may still give a place away.

A place can hide in a maker note, a caption or a data track, so a file is clean only if it holds no
more than stripping leaves.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from uieplug.errors import FileError
from uieplug.media.folders import FRAMES_FOLDER, STATE_FOLDER, holds_results
from uieplug.media.photo.formats import decode_photo, read_bytes
from uieplug.media.photo.marking import unmarked
from uieplug.media.photo.metadata import stripped
from uieplug.media.photogrammetry import PHOTO_LISTS
from uieplug.media.recognise import is_readable
from uieplug.media.side_files import AFTER_THE_NAME, AFTER_THE_STEM, SideFiles
from uieplug.media.suffixes import (
    PHOTO_SUFFIXES,
    PREVIEW_SUFFIXES,
    RAW_SUFFIXES,
    UNSUPPORTED_SUFFIXES,
    is_comparison,
)
from uieplug.outputs.events import NotStripped, PassedOver
from uieplug.outputs.folder import OutputFolder
from uieplug.outputs.manifest import ManifestEntry, manifest_of, read_entries, untouched
from uieplug.outputs.tasks import Task

SIDE_FILE, CHANGED = "it is a side file", "it has been changed since uieplug made it"
CLEAN = {"strip_metadata": True}
LAST_BYTES = {"jpeg": b"\xff\xd9", "png": b"IEND\xaeB`\x82"}
WORLD_FILE = re.compile(r"\.(tf|tif+|jg|jpe?g|pg|png|bp|bmp|wp|webp)w\Z")


def not_stripped(
    folder: OutputFolder, tasks: list[Task], check: Callable[[], None]
) -> Iterator[NotStripped | PassedOver]:
    if folder.is_one_file:  # the rest of that folder is none of this run's business
        for side_file, _ in SideFiles().of(folder.path / tasks[0].name, tasks[0].name):
            if not folder.is_input(Path(side_file)):
                yield NotStripped(Path(side_file), SIDE_FILE)
        return
    unknown = list[Path]()
    yield from _search(folder.path, unknown, check)
    if unknown:
        yield PassedOver("files that uieplug cannot search for a place", tuple(unknown))


def _search(root: Path, unknown: list[Path], check: Callable[[], None]) -> Iterator[NotStripped]:
    """`root` holds results, and may hold further folders of results."""
    history, names_inputs = defaultdict[str, list[ManifestEntry]](list), False
    for entry in read_entries(manifest_of(root)) if manifest_of(root).is_file() else ():
        names_inputs |= entry.input is not None
        is_clean = is_comparison(entry.result) or entry.made_with.get("strip_metadata")
        history[entry.result].append(
            replace(entry, made_with=CLEAN if is_clean else {}, measures=None)
        )
    if names_inputs:
        yield NotStripped(manifest_of(root), "it holds the paths of its inputs")
    if (root / FRAMES_FOLDER).exists():
        yield NotStripped(root / FRAMES_FOLDER, "it holds clips' frames as they were")
    for parent, folders, files in os.walk(root, onerror=lambda e: unknown.append(Path(e.filename))):
        children = [Path(parent, name) for name in sorted(folders) if name != STATE_FOLDER]
        folders.clear()
        for child in children:
            if child.is_symlink():
                unknown.append(child)
            elif holds_results(child):
                yield from _search(child, unknown, check)
            else:
                folders.append(child.name)
        for name in sorted(files):
            check()
            path = Path(parent, name)
            if name == ".DS_Store" or name.startswith("._"):
                continue
            made = history.get(path.relative_to(root).as_posix(), [])
            current = untouched(made, path)
            if any(entry.made_with == CLEAN for entry in current):
                continue
            if why := CHANGED if made and not current else _objection(path):
                yield NotStripped(path, why)
            elif why is None:
                unknown.append(path)


def _objection(path: Path) -> str | None:
    """Empty for a clean photo, and None for a kind of file that uieplug does not know."""
    name, suffix = path.name.lower(), path.suffix.lower()
    if name.endswith((*AFTER_THE_STEM, *AFTER_THE_NAME, *PHOTO_LISTS)) or WORLD_FILE.search(name):
        return SIDE_FILE
    if suffix in PHOTO_SUFFIXES and suffix not in RAW_SUFFIXES:
        try:
            photo = decode_photo(data := read_bytes(path), suffix, at_least=1)
        except FileError:
            return "it cannot be read"
        if not bytes(data[-8:]).endswith(LAST_BYTES.get(photo.format, b"")):
            return "it has data behind its picture"
        metadata = unmarked(photo).metadata
        others = (each for each in metadata.jpeg_segments if not each[1].startswith(b"JFIF\0"))
        metadata = replace(metadata, jpeg_segments=tuple(others), dots_an_inch=None)
        return "" if metadata == stripped(metadata) else "it has metadata"
    if is_readable(path) or suffix in PREVIEW_SUFFIXES | UNSUPPORTED_SUFFIXES:
        return "its metadata has not been stripped"
    return None
