"""Wiped stretches that FFmpeg would pass over in silence, or take for the end of the file."""

import io
import re
import struct
from typing import BinaryIO, NamedTuple

from uieplug.media.bmff import join, split
from uieplug.media.video import mp4

# A fragment's header, or the list of fragments that follows the last.
FRAGMENT = re.compile(rb"moof\0\0\0\x10mfhd|mfra....(?:tfra|mfro)", re.DOTALL)
BYTES_SEARCHED, OVERLAP = 4 << 20, 16
MXF_KEY, MXF_KEY_SIZE = b"\x06\x0e\x2b\x34", 16


class Hole(NamedTuple):
    """In bytes."""

    start: int
    end: int


def between_fragments(file: BinaryIO) -> list[Hole]:
    """Of a fragmented MP4: each stretch from a spoilt fragment to the next that is whole."""
    holes: list[Hole] = []
    movie = next((span for span in mp4.spans(file) if span.name == b"moov"), None)
    if movie is None or not _is_fragmented(file, movie):
        return holes
    start = _end_of_fragments(file, movie.start + movie.size)
    while (end := _next_fragment(file, start + OVERLAP)) is not None:
        if holes and holes[-1].end == start:  # what seemed a fragment was none
            start = holes.pop().start
        holes.append(Hole(start, end))
        start = _end_of_fragments(file, end)
    return holes


def _is_fragmented(file: BinaryIO, movie: mp4.Span) -> bool:
    inner = mp4.spans(file, movie.start + 8, movie.start + movie.size)
    return any(span.name == b"mvex" for span in inner)


def _end_of_fragments(file: BinaryIO, at: int) -> int:
    """Of those that follow each other whole from `at` on."""
    awaits_samples = False
    for span in mp4.spans(file, at):
        is_spoilt = span.name == b"moof" and not _is_whole(span.read(file).body)
        if is_spoilt or not span.name.isalnum() or (awaits_samples and span.name != b"mdat"):
            break
        awaits_samples = span.name == b"moof"
        at = at if awaits_samples else span.start + span.size
    return at


def _is_whole(header: bytes) -> bool:
    tracks = [box.body for box in split(header) if box.name == b"traf"]
    names = (box.name for body in (header, *tracks) for box in split(body))
    is_filled = all(join(split(body)) == body for body in (header, *tracks))
    return bool(tracks) and is_filled and all(name.isalnum() or len(name) > 4 for name in names)


def _next_fragment(file: BinaryIO, at: int) -> int | None:
    while True:
        file.seek(at)
        if found := FRAGMENT.search(data := file.read(BYTES_SEARCHED)):
            return at + found.start() - 4
        if len(data) < BYTES_SEARCHED:
            return None
        at += BYTES_SEARCHED - OVERLAP


def breaks_in_mxf(file: BinaryIO, start: int, end: int) -> bool:
    """Whether the chain of keys, lengths and values from `start` fails to lead to `end`."""
    at = start
    while at < end:
        file.seek(at)
        head = file.read(MXF_KEY_SIZE + 9)
        if not head.startswith(MXF_KEY) or len(head) <= MXF_KEY_SIZE:
            return at > start  # if not, all frames lie in one value
        length, at = head[MXF_KEY_SIZE], at + MXF_KEY_SIZE + 1
        if (digits := length - 0x80) >= 0:  # the length of the length
            length, at = int.from_bytes(head[MXF_KEY_SIZE + 1 :][:digits]), at + digits
        at += length
    return False


class Mended(io.RawIOBase):
    """An MP4 as if it ended at `end`, and as if each hole were a box that holds nothing."""

    def __init__(self, file: BinaryIO, holes: list[Hole], end: int | None = None) -> None:
        self._file, self._end = file, end or file.seek(0, io.SEEK_END)
        self._headers = {at: struct.pack(">I4sQ", 1, b"free", until - at) for at, until in holes}
        file.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        left = max(0, self._end - start)
        data = bytearray(self._file.read(left if size < 0 else min(size, left)))
        for at, header in self._headers.items():
            first, last = max(at, start), min(at + len(header), start + len(data))
            if first < last:
                data[first - start : last - start] = header[first - at : last - at]
        return bytes(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            return self._file.seek(self._end + offset)
        return self._file.seek(offset, whence)
