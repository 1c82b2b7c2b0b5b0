"""Moving a maker note. Most are directories of tags, and many count their offsets from the start
of the EXIF or TIFF around them, so that a plain copy at another place is unreadable."""

import re
import struct
from typing import NamedTuple

from uieplug.media.photo.ifd import DIRECTORY, LONG, TYPE_SIZES, UNDEFINED
from uieplug.values import frozen

NIKON, NIKON_ORIGIN = b"Nikon\0\2", 10  # it has a TIFF header of its own there
SELF_CONTAINED = re.compile(
    rb"Apple iOS|FUJIFILM|GENERALE|OLYMPUS\0|OM SYSTEM|PENTAX \0|KYOCERA|MOT\0|RICOH\0(II|MM)"
    rb"|II\*\0|MM\0\*"
)
TIFF_HEADERS = {"<": b"II*\0", ">": b"MM\0*"}
LONGEST_HEADER, MOST_TAGS, MOST_DIRECTORIES = 22, 512, 32
OVERHANG = 64 << 10  # some notes run on past their stated length
SLACK = 16  # Nikon puts an empty directory just behind it


@frozen()
class MakerNote:
    value: bytes
    offset: int
    """Where it lay when its offsets were written."""
    surroundings: bytes | bytearray | memoryview = b""
    """What it lay in, for values outside the note."""

    def moved_to(self, offset: int) -> tuple[bytes, bytes]:
        """The note as it must read at `offset`, and the outside values that must follow it."""
        size = len(self.value)
        layout, is_fixed = self._layout()
        fields = layout.pointers()
        near = [field for field in fields if layout.holds(field)]
        end = max([size + SLACK, *(field.word - layout.origin + field.size for field in near)])
        note = bytearray(layout.data[: max([end, *(field.at + 4 for field in fields)])])
        if is_fixed:
            return self.value, bytes(note[size:])

        for field in fields:
            target = field.word - layout.origin
            if not layout.holds(field):
                value = self.surroundings[field.word : field.word + field.size]
                if len(value) < field.size or len(note) > len(self.surroundings):
                    continue  # it was lost before, or values overlap without end
                note += bytes(len(note) % 2)
                target = len(note)
                note += value
            struct.pack_into(f"{layout.order}I", note, field.at, offset + target)
        if fields and self._footer(layout.order) is not None:
            struct.pack_into(f"{layout.order}I", note, size - 4, offset)
        return bytes(note[:size]), bytes(note[size:])

    def _layout(self) -> tuple["_Layout", bool]:
        """And whether its offsets count from the note itself, and so need no change."""
        end = self.offset + len(self.value)
        data = self.value + self.surroundings[end : end + OVERHANG]
        if self.value.startswith(NIKON):
            order = "<" if data.startswith(b"II", NIKON_ORIGIN) else ">"
            return _Layout(data, order, NIKON_ORIGIN + 8, -NIKON_ORIGIN), True
        candidates = (
            _Layout(self.value, order, start, self._footer(order) or self.offset)
            for start in range(0, LONGEST_HEADER + 1, 2)
            for order in "<>"
        )
        layout = max(candidates, key=_Layout.likelihood)
        if SELF_CONTAINED.match(self.value) or not layout.directory(layout.start):
            return _Layout(b"", "<", 0, 0), True
        layout = layout._replace(data=data)
        own = layout._replace(origin=0)
        return (own, True) if own.gap() < min(layout.gap(), 32) else (layout, False)

    def _footer(self, order: str) -> int | None:
        """Canon ends the note with its first offset, which stays true when an editor moves it."""
        if self.value[-8:-4] != TIFF_HEADERS[order]:
            return None
        return struct.unpack(f"{order}I", self.value[-4:])[0]


class _Field(NamedTuple):
    at: int
    """Where its value, or the offset of its value, lies in the note."""
    type: int
    size: int
    word: int
    """What lies there."""


class _Layout(NamedTuple):
    """One way to read a note."""

    data: bytes
    order: str
    start: int
    """Of its directory."""
    origin: int
    """The offset by which it calls its own first byte."""

    def pointers(self) -> list[_Field]:
        """The fields that hold offsets, in its directory and in those within it."""
        fields = self.directory(self.start)
        inner = [found for field in fields if (found := self._inner(field))]
        fields += [field for found in inner[:MOST_DIRECTORIES] for field in found]
        return [field for field in fields if field.word and self._is_pointer(field)]

    def directory(self, start: int) -> list[_Field]:
        """No fields, unless the bytes at `start` look like a directory."""
        if not 0 <= start <= len(self.data) - 2:
            return []
        (count,) = struct.unpack_from(f"{self.order}H", self.data, start)
        if count > MOST_TAGS or start + 2 + 12 * count > len(self.data):
            return []
        fields = []
        for at in range(start + 2, start + 2 + 12 * count, 12):
            type, items, word = struct.unpack_from(f"{self.order}2xHII", self.data, at)
            if type in TYPE_SIZES and items < 1 << 24:
                fields.append(_Field(at + 8, type, items * TYPE_SIZES[type], word))
        return fields if 2 * len(fields) > count else []  # cameras leave some entries blank

    def likelihood(self) -> float:
        """More for each sound entry, and less for each other."""
        if not (sound := len(self.directory(self.start))):
            return 0
        return 2 * sound - struct.unpack_from(f"{self.order}H", self.data, self.start)[0]

    def gap(self) -> float:
        """Between the directory and the nearest value. Read rightly, there is hardly any."""
        fields = self.directory(self.start)
        places = [field.word - self.origin for field in fields if field.size > 4 and field.word]
        return abs(min(places) - fields[-1].at - 4) if places else float("inf")

    def holds(self, field: _Field) -> bool:
        return 0 <= field.word - self.origin <= len(self.data) - field.size

    def _inner(self, field: _Field) -> list[_Field]:
        """The directory that a field holds or points to, as Olympus's, Nikon's and Ricoh's do."""
        if field.type not in ((UNDEFINED,) if field.size > 4 else (LONG, DIRECTORY)):
            return []
        start = field.word - self.origin
        if start <= field.at:
            return []
        if self.data.startswith(b"[Ricoh Camera Info]", start):
            start += 20
        fields = self.directory(start)
        is_sound = all(self.holds(each) for each in fields if each.size > 4 and each.word)
        return fields if is_sound and (len(fields) > 1 or field.type == DIRECTORY) else []

    def _is_pointer(self, field: _Field) -> bool:
        is_preview = self.holds(field) and self.data.startswith(
            b"\xd8\xff", field.word - self.origin + 1
        )
        return field.size > 4 or bool(self._inner(field)) or (field.type == LONG and is_preview)
