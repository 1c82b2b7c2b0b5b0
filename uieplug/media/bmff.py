"""The boxes of ISO's base media file format, of which MP4, HEIF, JPEG XL and CR3 are made."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")


class Box(NamedTuple):
    name: bytes
    """Four letters, or a UUID."""
    body: bytes


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each box's name, or its UUID if it has one, and its contents, as far as they are sound."""
    at = 0
    while at + 8 <= len(data):
        size, name, start = int.from_bytes(data[at : at + 4]), bytes(data[at + 4 : at + 8]), at + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        if name == b"uuid":
            name, start = bytes(data[start : start + 16]), start + 16
        end = at + size if size else len(data)
        if end < start:
            return
        yield name, data[start:end]
        at = end


def split(data: bytes) -> list[Box]:
    return [Box(name, bytes(body)) for name, body in boxes(memoryview(data))]


def join(boxes: Iterable[Box]) -> bytes:
    parts = (b"uuid" * (len(name) == 16) + name + body for name, body in boxes)
    return b"".join((4 + len(part)).to_bytes(4) + part for part in parts)


def find(boxes: Iterable[Box], name: bytes, *inner: bytes) -> bytes:
    """The body of the first such box, or nothing."""
    body = next((box.body for box in boxes if box.name == name), b"")
    return find(split(body), *inner) if inner else body
