"""TIFF's directories of tags, which are also how EXIF is stored."""

import struct
from collections.abc import Collection, Mapping
from typing import Literal

from uieplug.values import frozen

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED = 1, 2, 3, 4, 5, 7
DOUBLE, DIRECTORY = 12, 13
DIRECTORY_TYPES = (DIRECTORY, 18)  # offsets of further directories
TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
TYPE_SIZES |= {16: 8, 17: 8, 18: 8, 129: 1}
_INTEGER_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}


@frozen()
class Entry:
    type: int
    value: bytes
    """In the structure's byte order."""
    offset: int | None = None
    """Where the value already lies in the structure that is being extended."""


Directory = dict[int, Entry]


class Structure:
    """Reads directories, and appends new ones so that no existing offset moves.

    A damaged structure raises struct.error.
    """

    def __init__(self, data: bytes | bytearray | memoryview = b"II*\0\0\0\0\0") -> None:
        self.data = data
        if data[:2] not in (b"II", b"MM"):
            raise struct.error("no byte-order mark")
        self.order: Literal["<", ">"] = "<" if data[:2] == b"II" else ">"
        self._big = self._unpack("H", 2) == 43
        self._pointer = "Q" if self._big else "I"
        self.first = self._unpack(self._pointer, 8 if self._big else 4)

    def read(self, offset: int) -> tuple[Directory, int]:
        """The directory at `offset`, and where its pointer to the next one lies."""
        pointer = struct.calcsize(self._pointer)
        count = self._unpack("Q" if self._big else "H", offset)
        start, step = offset + (8 if self._big else 2), 4 + 2 * pointer
        # Any number of entries may claim the same bytes; sound ones do not overlap at all.
        directory, allowance = {}, 2 * len(self.data)
        for at in range(start, start + count * step, step):
            tag, type, items = struct.unpack_from(f"{self.order}HH{self._pointer}", self.data, at)
            size, where = items * TYPE_SIZES.get(type, 0), at + 4 + pointer
            if size > pointer:
                where = self._unpack(self._pointer, where)
            if size and where + size <= len(self.data) and size <= max(allowance, pointer):
                allowance -= size
                directory[tag] = Entry(type, bytes(self.data[where : where + size]), where)
        return directory, start + count * step

    def directory(self, *pointers: int) -> Directory:
        """The first or, through these tags, one below it. A missing tag raises KeyError."""
        tags = self.read(self.first)[0]
        for pointer in pointers:
            tags = self.read(self.number(tags[pointer]))[0]
        return tags

    def empty_header(self) -> bytes:
        """The start of a new structure in this one's byte order."""
        return bytes(self.data[:2]) + struct.pack(f"{self.order}HI", 42, 0)

    def next_offset(self, pointer_at: int) -> int:
        return self._unpack(self._pointer, pointer_at)

    def number(self, entry: Entry) -> int:
        return struct.unpack_from(self.order + _INTEGER_CODES[TYPE_SIZES[entry.type]], entry.value)[
            0
        ]

    def numbers(self, type: int, *values: int) -> Entry:
        code = _INTEGER_CODES[TYPE_SIZES[type]]
        return Entry(type, struct.pack(f"{self.order}{len(values)}{code}", *values))

    def append(self, value: bytes) -> int:
        if not isinstance(self.data, bytearray):
            self.data = bytearray(self.data)
        self.data += bytes(len(self.data) % 2)
        offset = len(self.data)
        self.data += value
        return offset

    def append_directory(self, directory: Mapping[int, Entry], following: int = 0) -> int:
        table = struct.pack(f"{self.order}H", len(directory))
        for tag, entry in sorted(directory.items()):
            field = entry.value
            if len(field) > 4:
                field = struct.pack(f"{self.order}I", entry.offset or self.append(field))
            items = len(entry.value) // TYPE_SIZES[entry.type]
            table += struct.pack(f"{self.order}HHI4s", tag, entry.type, items, field)
        return self.append(table + struct.pack(f"{self.order}I", following))

    def remove(self, offset: int, tags: Collection[int]) -> None:
        """From the directory at `offset` of a structure in a bytearray. No value moves."""
        if self._big or not isinstance(self.data, bytearray):
            raise struct.error("it cannot be changed in place")
        start, end = offset + 2, offset + 2 + 12 * self._unpack("H", offset)
        kept = [at for at in range(start, end, 12) if self._unpack("H", at) not in tags]
        table = b"".join(self.data[at : at + 12] for at in kept) + self.data[end : end + 4]
        struct.pack_into(f"{self.order}H{len(table)}s", self.data, offset, len(kept), table)

    def finish(self, first: Mapping[int, Entry], second: int = 0) -> bytes:
        """The whole structure, with `first` as its first directory and any `second` behind it."""
        offset = self.append_directory(first, second)
        return bytes(self.data[:4]) + struct.pack(f"{self.order}I", offset) + self.data[8:]

    def _unpack(self, code: str, offset: int) -> int:
        return struct.unpack_from(self.order + code, self.data, offset)[0]


def tags_in(data: bytes, *pointers: int) -> Directory:
    """`Structure.directory`, or no tags where that is missing or damaged."""
    try:
        return Structure(data).directory(*pointers)
    except (struct.error, KeyError):
        return {}
