"""Putting an MP4's index before its samples, so that it plays while it is still arriving."""

from typing import BinaryIO

import numpy as np

from uieplug.media.bmff import Box, join, split
from uieplug.media.video import mp4

TO_SAMPLE_TABLES = b"mdia", b"minf", b"stbl"
BEFORE_OFFSETS = 8
OFFSET_TYPES = {b"stco": ">u4", b"co64": ">u8"}
BYTES_MOVED = 4 << 20  # at a time


def write_index_first(file: BinaryIO, movie: list[Box], trailing: list[Box]) -> None:
    """In place of the muxer's own, which ends the file. It needs no room for a second copy."""
    spans = list(mp4.spans(file))
    start, end = spans[0].size, next(span.start for span in spans if span.name == b"moov")
    index, size = b"", None
    while size != len(index):  # it grows if it pushes an offset past 4 GB
        size = len(index)
        index = join([Box(b"moov", join(_shifted(box, size) for box in movie))])
    for until in range(end, start, -BYTES_MOVED):
        at = file.seek(max(start, until - BYTES_MOVED))
        samples = file.read(until - at)
        file.seek(at + len(index))
        file.write(samples)
    file.seek(start)
    file.write(index)
    file.seek(end + len(index))
    file.write(join(trailing))
    file.truncate()


def _shifted(box: Box, distance: int) -> Box:
    def tables(body: bytes) -> bytes:
        return join(_shifted_offsets(table, distance) for table in split(body))

    if box.name != b"trak":
        return box
    return Box(box.name, join(mp4.changed(split(box.body), TO_SAMPLE_TABLES, tables)))


def _shifted_offsets(table: Box, distance: int) -> Box:
    if table.name not in OFFSET_TYPES:
        return table
    stored = np.frombuffer(table.body, OFFSET_TYPES[table.name], offset=BEFORE_OFFSETS)
    offsets = stored.astype(np.int64) + distance
    name = b"stco" if offsets.max(initial=0) < 2**32 else b"co64"
    return Box(name, table.body[:BEFORE_OFFSETS] + offsets.astype(OFFSET_TYPES[name]).tobytes())
