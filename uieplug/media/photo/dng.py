"""What a DNG says about its development that LibRaw leaves to its caller."""

import struct
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from uieplug.media.photo.ifd import Directory, Structure
from uieplug.media.photo.tiff_tags import COMPRESSION, HEIGHT, PHOTOMETRIC, SUBFILE_TYPE, WIDTH

SUB_DIRECTORIES, VERSION, ACTIVE_AREA = 330, 50706, 50829
CROP_ORIGIN, CROP_SIZE, USER_CROP = 50719, 50720, 51125
BASELINE_EXPOSURE, EXPOSURE_OFFSET = 50730, 51109
MOSAIC, DEMOSAICED = 32803, 34892  # of PHOTOMETRIC
GOPRO_VC5, LOSSY_JPEG, JPEG_XL = 9, 34892, 52546  # of COMPRESSION
MOST_DIRECTORIES, MOST_STOPS = 16, 10

_NUMBER_TYPES = {1: "u1", 3: "u2", 4: "u4", 8: "i2", 9: "i4", 11: "f4", 12: "f8", 13: "u4"}
_NUMBER_TYPES |= {16: "u8", 18: "u8"}
_FRACTION_TYPES = {5: "u4", 10: "i4"}


class Area(NamedTuple):
    """In the sensor's pixels, counted from the corner of all that is stored."""

    top: int
    left: int
    bottom: int
    right: int


class Dng(NamedTuple):
    structure: Structure
    tags: Directory
    """Those of the sensor's picture, on top of those of the whole file."""

    @classmethod
    def read(cls, data: bytes) -> Self | None:
        """None for any other kind of RAW, and for a file too damaged to tell."""
        with suppress(struct.error):
            structure = Structure(data)
            first = cls(structure, structure.directory())
            offsets = first.numbers(SUB_DIRECTORIES)[:MOST_DIRECTORIES]
            for offset in (structure.first, *offsets) if VERSION in first.tags else ():
                own = cls(structure, structure.read(int(offset))[0])
                is_preview = own.number(SUBFILE_TYPE) != 0
                if own.number(PHOTOMETRIC) in (MOSAIC, DEMOSAICED) and not is_preview:
                    whole = {tag: entry for tag, entry in first.tags.items() if tag >= VERSION}
                    camera = {tag: first.tags[tag] for tag in first.tags.keys() & {271, 272, 274}}
                    return cls(structure, whole | camera | own.tags)
        return None

    def numbers(self, tag: int) -> list[float]:
        """Empty if the tag is missing. 0/0, by which some writers mean "unknown", is 0."""
        entry, order = self.tags.get(tag), self.structure.order
        if entry and entry.type in _FRACTION_TYPES:
            pairs = np.frombuffer(entry.value, order + _FRACTION_TYPES[entry.type]).reshape(-1, 2)
            return [above / below if below else 0 for above, below in pairs.tolist()]
        if entry and entry.type in _NUMBER_TYPES:
            return np.nan_to_num(
                np.frombuffer(entry.value, order + _NUMBER_TYPES[entry.type])
            ).tolist()
        return []

    def number(self, tag: int, default: int = 0) -> int:
        return int(next(iter(self.numbers(tag)), default))

    @property
    def compression(self) -> int:
        return self.number(COMPRESSION)

    @property
    def stops(self) -> float:
        """By how much the picture is meant to be brighter than the sensor's own scale."""
        stops = sum(self.numbers(BASELINE_EXPOSURE)[:1] + self.numbers(EXPOSURE_OFFSET)[:1])
        return stops if abs(stops) <= MOST_STOPS else 0

    @property
    def active_area(self) -> Area:
        """The part of the sensor that light reaches."""
        if len(stated := self.numbers(ACTIVE_AREA)) == 4:
            return Area(*map(int, stated))
        return Area(0, 0, self.number(HEIGHT), self.number(WIDTH))

    @property
    def crop(self) -> Area:
        """The default crop, and within it any digital zoom or aspect ratio chosen in the camera."""
        active, origin, size = self.active_area, *map(self.numbers, (CROP_ORIGIN, CROP_SIZE))
        left, top = origin if len(origin) == 2 else (0, 0)
        whole = active.right - active.left, active.bottom - active.top
        width, height = size if len(size) == 2 else whole
        shares = self.numbers(USER_CROP) if len(self.numbers(USER_CROP)) == 4 else [0, 0, 1, 1]
        corner = np.array([active.top + top, active.left + left] * 2)
        return Area(*map(round, (corner + np.multiply(shares, [height, width] * 2)).tolist()))
