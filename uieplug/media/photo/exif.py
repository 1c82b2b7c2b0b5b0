"""EXIF taken out of a larger structure, such as a TIFF or a RAW file, and packed on its own."""

import struct
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from uieplug.media.photo.ifd import DIRECTORY_TYPES, LONG, UNDEFINED, Directory, Entry, Structure
from uieplug.media.photo.maker_note import MakerNote

EXIF_DIRECTORY, GPS_DIRECTORY, INTEROPERABILITY_DIRECTORY = 0x8769, 0x8825, 0xA005
MAKER_NOTE, KODAK_DIRECTORY = 0x927C, 0x8290
# A maker note stays where it was if that wastes little, and leaves room in one JPEG segment.
NEAR_NOTE_END = 48 << 10


@dataclass
class Exif:
    header: bytes
    """Of an empty structure, in the byte order of the entries."""
    main: Directory
    shot: Directory = field(default_factory=dict)
    """What the standard calls the Exif IFD."""
    gps: Directory = field(default_factory=dict)
    interoperability: Directory = field(default_factory=dict)
    note: MakerNote | None = None

    @classmethod
    def read(cls, source: Structure, main: Directory | None = None) -> Self:
        """`main`, by default the first directory, and those that it points to."""
        main = source.directory() if main is None else main

        def follow(directory: Directory, tag: int) -> Directory:
            with suppress(struct.error, KeyError):
                return source.read(source.number(directory[tag]))[0]
            return {}

        shot, gps = follow(main, EXIF_DIRECTORY), follow(main, GPS_DIRECTORY)
        inner = follow(shot, INTEROPERABILITY_DIRECTORY) or follow(main, INTEROPERABILITY_DIRECTORY)
        entry = shot.get(MAKER_NOTE) or main.get(MAKER_NOTE)
        note = MakerNote(entry.value, entry.offset or 0, source.data) if entry else None
        main, shot, gps, inner = map(values_of, (main, shot, gps, inner))
        return cls(source.empty_header(), main, shot, gps, inner, note)

    def pack(self) -> bytes:
        note = self.note
        if note is None or len(note.value) <= 4:
            tags = {MAKER_NOTE: Entry(UNDEFINED, note.value)} if note else {}
            return self._directories(self.header, tags)
        if note.offset >= len(self.header):
            value, outside = note.moved_to(note.offset)
            if note.offset + len(value) + len(outside) <= NEAR_NOTE_END:
                start = self.header.ljust(note.offset, b"\0") + value + outside
                return self._directories(start, {MAKER_NOTE: Entry(UNDEFINED, value, note.offset)})

        # Last, so that a reader that stops after one JPEG segment has all the other tags.
        def pointing_to(offset: int) -> bytes:
            return self._directories(
                self.header, {MAKER_NOTE: Entry(UNDEFINED, note.value, offset)}
            )

        offset = len(pointing_to(len(self.header)))
        return b"".join([pointing_to(offset), *note.moved_to(offset)])

    def _directories(self, start: bytes, note: Directory) -> bytes:
        target = Structure(start)

        def pointer(tag: int, directory: Directory) -> Directory:
            if not directory:
                return {}
            return {tag: target.numbers(LONG, target.append_directory(directory))}

        shot = self.shot | note | pointer(INTEROPERABILITY_DIRECTORY, self.interoperability)
        main = self.main | pointer(EXIF_DIRECTORY, shot) | pointer(GPS_DIRECTORY, self.gps)
        return target.finish(main) if main else b""


def values_of(directory: Directory) -> Directory:
    """The entries that can be copied anywhere."""
    pointers = (
        EXIF_DIRECTORY,
        GPS_DIRECTORY,
        INTEROPERABILITY_DIRECTORY,
        MAKER_NOTE,
        KODAK_DIRECTORY,
    )
    return {
        tag: Entry(entry.type, entry.value)
        for tag, entry in directory.items()
        if tag not in pointers and entry.type not in DIRECTORY_TYPES
    }
