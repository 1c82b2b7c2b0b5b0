"""The files beside a picture or clip that say where it was taken, or where it lies on a map.

Unless pixels or frames move, they hold for its result too.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from uieplug.media.photogrammetry import masked_by, shows_a_mask
from uieplug.media.raw_settings import without_pending

NAMING_THE_PICTURE = (".tab", ".map", ".kml")  # MapInfo, OziExplorer, a ground overlay
AFTER_THE_STEM = (
    *(".wld", ".prj", ".rpb", "_rpc.txt", ".xmp", *NAMING_THE_PICTURE),
    *(".gpx", ".srt", ".ass", ".vtt"),  # a vehicle's track, and its telemetry as subtitles
)
AFTER_THE_NAME = (".aux.xml", ".msk", ".points", ".xmp")
MASKS_OF = "masks/"  # before a photo's stem or name, as a key that no file's name can be
SAME_FOR_ANY_PART = (".prj", ".gpx")
SAME_AT_ANY_SIZE = (*SAME_FOR_ANY_PART, ".xmp", ".kml")


def _endings(old: str, new: str) -> Iterator[tuple[str, str]]:
    """What follows the stem of each side file, for pictures with the `old` and `new` suffixes."""
    if old:  # world files: .tfw and .tifw
        yield f"{old[:2]}{old[-1]}w", f"{new[:2]}{new[-1]}w".lower()
        yield f"{old}w", f"{new}w".lower()
    yield from ((ending, ending) for ending in AFTER_THE_STEM)
    yield from ((old + ending, new + ending) for ending in AFTER_THE_NAME)


class SideFiles:
    """Finds them in any letter case, and lists a folder only once for all its pictures."""

    def __init__(self) -> None:
        self._candidates = lru_cache(64)(_candidates)

    def of(self, source: Path, result: str) -> tuple[tuple[str, str], ...]:
        """Each one's path, and its name beside the `result` of `source`."""
        candidates, found = self._candidates(source.parent), {}
        if not candidates:
            return ()
        stem, (new_stem, suffix) = source.stem, os.path.splitext(result)  # noqa: PTH122
        for old, new in _endings(source.suffix, suffix):
            if names := candidates.get((stem + old).lower()):
                name = max(names, key=lambda name: name.startswith(stem))
                ending = name[len(stem) :] if old.lower() == new.lower() else new
                found[new_stem + ending] = str(source.parent / name)
        for old, new in ((stem, new_stem), (source.name, result)):
            for name in candidates.get(f"{MASKS_OF}{old.lower()}", ()):
                if name != source.name and shows_a_mask(source.parent / name):
                    found[new + name[len(old) :]] = str(source.parent / name)
        return tuple((path, name) for name, path in found.items())


def _candidates(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            key = entry.name.lower()
            if key.endswith(("w", *AFTER_THE_STEM, *AFTER_THE_NAME)) and entry.is_file():
                names[key].append(entry.name)
            elif (photo := masked_by(key)) and entry.is_file():
                names[MASKS_OF + photo].append(entry.name)
    return names


def for_result(side_file: Path, source_name: str, result_name: str) -> bytes:
    """Its contents, less whatever is true of the input alone."""
    data, name = side_file.read_bytes(), side_file.name.lower()
    if name.endswith(".aux.xml"):
        return _without_statistics(data)
    if name.endswith(".xmp"):
        return without_pending(data, is_side_file=True)
    if name.endswith(NAMING_THE_PICTURE) and result_name != source_name:
        # With any folders before it, which would lead back to the input.
        old = rb"(?i)(?<![^\"<>\r\n])(?:[^\"<>\r\n]*[/\\])?" + re.escape(os.fsencode(source_name))
        return re.sub(old, lambda _: os.fsencode(result_name), data)
    return data


def _without_statistics(data: bytes) -> bytes:
    """A GIS would stretch the result's colours by the input's histograms."""
    if not re.search(b"<Histograms|STATISTICS_", data):
        return data
    from xml.etree import ElementTree  # slow to import, and few pictures have such a file

    try:
        root = ElementTree.fromstring(data)
    except ElementTree.ParseError:
        return data  # nor can a GIS read them
    for parent in list(root.iter()):
        for child in list(parent):
            if child.tag == "Histograms" or child.get("key", "").startswith("STATISTICS_"):
                parent.remove(child)
    return ElementTree.tostring(root, "utf-8")
