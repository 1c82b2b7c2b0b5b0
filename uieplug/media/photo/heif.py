"""HEIF, the container of AVIF: numbered items, each with its data, properties and references."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from uieplug.media.bmff import Box, find, join, split

VERSION_0 = bytes(4)  # and no flags
# A reader that does not know one of these must not show the picture.
ESSENTIAL = (b"av1C", b"irot", b"imir", b"clap")


@dataclass
class HeifItem:
    kind: bytes
    data: bytes = b""
    content_type: bytes = b""
    properties: list[Box] = field(default_factory=list)
    references: dict[bytes, list[int]] = field(default_factory=dict)
    """By their kind, to other items' numbers."""


@dataclass
class Heif:
    brands: bytes
    primary: int
    items: dict[int, HeifItem]

    @classmethod
    def read(cls, data: bytes) -> Self:
        """A damaged file raises struct.error or LookupError."""
        top = split(data)
        meta = split(find(top, b"meta")[len(VERSION_0) :])
        items = dict(_items(_FullBox(find(meta, b"iinf"))))
        for number, is_inside, extents in _places(_FullBox(find(meta, b"iloc"))):
            source = find(meta, b"idat") if is_inside else data
            if sum(size for _, size in extents) > len(data):
                raise struct.error("it is cut off")
            if number in items:
                parts = (source[at : at + size if size else None] for at, size in extents)
                items[number].data = b"".join(parts)
        properties = split(find(meta, b"iprp", b"ipco"))
        for number, index in _associations(_FullBox(find(meta, b"iprp", b"ipma"))):
            if number not in items or index > len(properties):
                raise struct.error("its header names a part that it does not hold")
            items[number].properties.append(properties[index - 1])
        references = _FullBox(find(meta, b"iref") or VERSION_0)
        for kind, body in split(references.read()):
            fields, width = _FullBox(VERSION_0 + body), 4 if references.version else 2
            item = items[fields.number(width)]
            item.references[kind] = [fields.number(width) for _ in range(fields.number(2))]
        return cls(find(top, b"ftyp"), int.from_bytes(find(meta, b"pitm")[4:]), items)

    def pack(self) -> bytes:
        start = len(self._header(0)) + 8
        contents = b"".join(item.data for item in self.items.values())
        return self._header(start) + join([Box(b"mdat", contents)])

    def _header(self, offset: int) -> bytes:
        """`offset` is where the items' data will begin."""
        entries, references, properties, places, associations = [], [], [], b"", b""
        for number, item in self.items.items():
            text = b"\0" + (item.content_type and item.content_type + b"\0")
            entries.append(Box(b"infe", struct.pack(">B3xH2x4s", 2, number, item.kind) + text))
            places += struct.pack(">H2xHII", number, 1, offset, len(item.data))
            offset += len(item.data)
            for kind, others in item.references.items():
                listed = struct.pack(f">{2 + len(others)}H", number, len(others), *others)
                references.append(Box(kind, listed))
            associations += struct.pack(">HB", number, len(item.properties))
            for box in item.properties:
                properties.append(box)
                associations += bytes([len(properties) | (box.name in ESSENTIAL) << 7])
        count = len(self.items)
        described = [
            Box(b"ipco", join(properties)),
            Box(b"ipma", VERSION_0 + count.to_bytes(4) + associations),
        ]
        meta = [
            Box(b"hdlr", struct.pack(">8x4s13x", b"pict")),
            Box(b"pitm", VERSION_0 + self.primary.to_bytes(2)),
            Box(b"iloc", VERSION_0 + b"\x44\0" + count.to_bytes(2) + places),
            Box(b"iinf", VERSION_0 + count.to_bytes(2) + join(entries)),
            *[Box(b"iref", VERSION_0 + join(references))] * bool(references),
            Box(b"iprp", join(described)),
        ]
        return join([Box(b"ftyp", self.brands), Box(b"meta", VERSION_0 + join(meta))])


class _FullBox(io.BytesIO):
    """The body of a box that begins with a version and flags."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self.version, self.flags = self.number(1), self.number(3)

    def number(self, size: int) -> int:
        if len(field := self.read(size)) < size:
            raise struct.error("its header is cut off")
        return int.from_bytes(field)


def _items(box: _FullBox) -> Iterator[tuple[int, HeifItem]]:
    box.number(4 if box.version else 2)
    for _, body in split(box.read()):
        entry = _FullBox(body)
        number, _, kind = entry.number(4 if entry.version > 2 else 2), entry.read(2), entry.read(4)
        texts = (entry.read() + b"\0").split(b"\0")  # its name, and any type of content
        yield number, HeifItem(kind, content_type=texts[1] if kind == b"mime" else b"")


def _places(box: _FullBox) -> Iterator[tuple[int, bool, list[tuple[int, int]]]]:
    """Each item's number, whether it lies in the header, and each extent's offset and size."""
    (offsets, sizes), (bases, indexes) = (divmod(box.number(1), 16) for _ in range(2))
    width = 4 if box.version > 1 else 2
    for _ in range(box.number(width)):
        number, is_inside = box.number(width), box.version > 0 and box.number(2) & 15 == 1
        box.number(2)
        base, extents = box.number(bases), []
        for _ in range(box.number(2) if sizes else min(box.number(2), 1)):
            box.number(indexes if box.version else 0)
            extents.append((base + box.number(offsets), box.number(sizes)))
        yield number, is_inside, extents


def _associations(box: _FullBox) -> Iterator[tuple[int, int]]:
    """An item's number, and that of one of its properties, counted from 1."""
    width = 2 if box.flags & 1 else 1
    for _ in range(box.number(4)):
        number = box.number(4 if box.version else 2)
        indexes = [box.number(width) % 2 ** (8 * width - 1) for _ in range(box.number(1))]
        yield from ((number, index) for index in indexes if index)
