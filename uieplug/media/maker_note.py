"""Moving a maker note. Most are directories of tags, and many count their offsets from the start
of the EXIF or TIFF around them, so that a plain copy at another place is unreadable."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

from uieplug.media.ifd import DIRECTORY, LONG, TYPE_SIZES, UNDEFINED

HEADER_LENGTHS = (0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22)
SELF_CONTAINED = (b"Nikon\0\2", b"Apple iOS", b"FUJIFILM", b"OLYMPUS\0", b"OM SYSTEM", b"PENTAX \0")
MOST_TAGS, MOST_DIRECTORIES = 512, 32
TIFF_HEADERS = {"<": b"II*\0", ">": b"MM\0*"}


class _Field(NamedTuple):
    at: int
    """Where its value, or the offset of its value, lies in the note."""
    type: int
    size: int
    word: int
    """What lies there."""


@dataclass(frozen=True)
class MakerNote:
    value: bytes
    offset: int
    """Where it lay when its offsets were written."""
    surroundings: bytes | bytearray = b""
    """What those offsets count in, for values that lie outside the note."""

    def moved_to(self, offset: int) -> tuple[bytes, bytes]:
        """The note as it must read at `offset`, and the outside values that must follow it."""
        order, fields = self._own_directory()
        note, outside = bytearray(self.value), bytearray()
        for field in self._with_inner(order, fields):
            target = None
            if self._holds(field.word) and (field.size > 4 or self._is_pointer(order, field)):
                target = field.word - self.offset
            elif field.size > 4 and field.word and self._can_fetch(field, len(outside)):
                outside += bytes((len(note) + len(outside)) % 2)
                target = len(note) + len(outside)
                outside += self.surroundings[field.word : field.word + field.size]
            if target is not None:
                struct.pack_into(f"{order}I", note, field.at, offset + target)
        # Canon ends the note with its offset, by which readers mend notes that were moved.
        if fields and note.endswith(TIFF_HEADERS[order] + struct.pack(f"{order}I", self.offset)):
            struct.pack_into(f"{order}I", note, len(note) - 4, offset)
        return bytes(note), bytes(outside)

    def _own_directory(self) -> tuple[str, list[_Field]]:
        """Its byte order and fields; no fields if no offset in the note depends on its place."""
        if not self.value.startswith(SELF_CONTAINED):
            for start in HEADER_LENGTHS:
                for order in "<>":
                    if fields := self._directory(order, start):
                        return order, fields if self._counts_from_outside(fields) else []
        return "<", []

    def _counts_from_outside(self, fields: list[_Field]) -> bool:
        """Read so, values lie behind the directory. Offsets from the note's start fall short."""
        offsets = [field.word - self.offset for field in fields if field.size > 4 and field.word]
        inside = [at for at in offsets if 0 <= at < len(self.value)]
        return bool(inside) and min(inside) > fields[-1].at and 2 * len(inside) >= len(offsets)

    def _with_inner(self, order: str, fields: list[_Field]) -> list[_Field]:
        found = list(fields)
        inner = [each for field in fields if (each := self._inner(order, field))]
        for directory in inner[:MOST_DIRECTORIES]:
            found += directory
        return found

    def _inner(self, order: str, field: _Field) -> list[_Field]:
        """The directory that a field holds or points to, as Olympus's and Ricoh's do."""
        may_be = field.type == UNDEFINED if field.size > 4 else field.type in (LONG, DIRECTORY)
        if not (may_be and self._holds(field.word)):
            return []
        start = field.word - self.offset
        if self.value.startswith(b"[Ricoh Camera Info]", start):
            start += 20
        fields = self._directory(order, start)
        in_place = field.type == DIRECTORY or self._counts_from_outside(fields)
        return fields if in_place else []

    def _is_pointer(self, order: str, field: _Field) -> bool:
        """Whether a number is the offset of a directory or a preview."""
        is_preview = self.value.startswith(b"\xd8\xff", field.word - self.offset + 1)
        return bool(self._inner(order, field)) or (field.type == LONG and is_preview)

    def _directory(self, order: str, start: int) -> list[_Field]:
        """No fields, unless the bytes at `start` look like a directory."""
        count = int.from_bytes(self.value[start : start + 2], "little" if order == "<" else "big")
        if not 0 < count <= MOST_TAGS or start + 2 + 12 * count > len(self.value):
            return []
        fields = []
        for at in range(start + 2, start + 2 + 12 * count, 12):
            type, items, word = struct.unpack_from(f"{order}2xHII", self.value, at)
            if type in TYPE_SIZES and items < 1 << 24:
                fields.append(_Field(at + 8, type, items * TYPE_SIZES[type], word))
        return fields if len(fields) > 0.8 * count else []  # cameras leave a few entries blank

    def _holds(self, offset: int) -> bool:
        return 0 <= offset - self.offset < len(self.value)

    def _can_fetch(self, field: _Field, fetched: int) -> bool:
        """Values that overlap cannot make the result larger than their source."""
        return max(field.word, fetched) + field.size <= len(self.surroundings)
