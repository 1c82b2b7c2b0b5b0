"""Finding and changing the boxes of an MP4 or MOV file, without touching its samples."""

import io
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from uieplug.media.bmff import Box, find, join, split

TO_SAMPLE_ENTRIES = b"mdia", b"minf", b"stbl", b"stsd"
BEFORE_SAMPLE_ENTRIES = 8
# The fixed fields of a sample entry, which its boxes follow. QuickTime's sound has three versions.
VIDEO_FIELDS, SOUND_FIELDS = 78, {0: 28, 1: 44, 2: 64}


class Span(NamedTuple):
    name: bytes
    """Empty for a remainder that is no box."""
    start: int
    size: int

    def read(self, file: BinaryIO) -> Box:
        file.seek(self.start)
        return split(file.read(self.size))[0]


def spans(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The outermost boxes, of which only the first bytes are read."""
    end = end or file.seek(0, io.SEEK_END)
    while start + 8 <= end:
        file.seek(start)
        size, name, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        if not size and not any(name):
            return  # padding
        size, least = (long_size, 16) if size == 1 else (size or end - start, 8)
        if not least + 16 * (name == b"uuid") <= size <= end - start or min(name) < 32:
            yield Span(b"", start, end - start)
            return
        yield Span(name, start, size)
        start += size


def broken_fragment(file: BinaryIO, start: int = 0) -> int | None:
    """Where the last fragment of a fragmented file begins, if the file ends within it."""
    found, end = list(spans(file, start)), file.seek(0, io.SEEK_END)
    if not any(span.name == b"moof" for span in found):
        return None
    last = found[-1]
    if not last.name:
        file.seek(last.start + 4)
        if (name := file.read(4)) not in (b"moof", b"mdat"):
            return None  # a trailer, or the index of fragments
        return last.start if name == b"moof" else found[-2].start
    whole = last.start + last.size
    return last.start if last.name == b"moof" else whole if 0 < end - whole < 8 else None


def merged(boxes: Iterable[Box], new: list[Box]) -> list[Box]:
    names = {box.name for box in new}
    return [box for box in boxes if box.name not in names] + new


def changed(boxes: list[Box], path: Iterable[bytes], change: Callable[[bytes], bytes]) -> list[Box]:
    name, *inner = path
    body = find(boxes, name)
    new = Box(name, join(changed(split(body), inner, change)) if inner else change(body))
    return [new if box.name == name else box for box in boxes]


def track_id(track: list[Box]) -> int:
    header = find(track, b"tkhd")
    return int.from_bytes(header[20:24] if header.startswith(b"\1") else header[12:16])


def entry_boxes(track: list[Box]) -> list[Box]:
    """Those that describe a video or sound track's samples."""
    entries = split(find(track, *TO_SAMPLE_ENTRIES)[BEFORE_SAMPLE_ENTRIES:])
    return split(entries[0].body[_fields(track, entries[0]) :]) if entries else []


def with_entry_boxes(track: list[Box], new: list[Box]) -> list[Box]:
    def change(body: bytes) -> bytes:
        first, *others = split(body[BEFORE_SAMPLE_ENTRIES:])
        fields = first.body[: _fields(track, first)]
        first = Box(first.name, fields + join(merged(entry_boxes(track), new)))
        return body[:BEFORE_SAMPLE_ENTRIES] + join([first, *others])

    return changed(track, TO_SAMPLE_ENTRIES, change) if new else track


def _fields(track: list[Box], entry: Box) -> int:
    kind = find(track, b"mdia", b"hdlr")[8:12]
    if kind != b"soun":
        return VIDEO_FIELDS if kind == b"vide" else len(entry.body)
    is_quicktime = find(track, *TO_SAMPLE_ENTRIES).startswith(b"\0")
    return SOUND_FIELDS.get(int.from_bytes(entry.body[8:10]) * is_quicktime, len(entry.body))
