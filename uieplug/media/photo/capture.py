"""When a photo was taken, with what and how, as far as possible without decoding it."""

import math
import mmap
import re
import struct
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from uieplug.errors import FileError
from uieplug.media.photo.exif import EXIF_DIRECTORY
from uieplug.media.photo.formats import format_of, read_photo
from uieplug.media.photo.ifd import Structure, tags_in
from uieplug.media.photo.metadata import EXIF_HEADER
from uieplug.media.photo.suffixes import RAW_SUFFIXES
from uieplug.media.photo.tiff_tags import HEIGHT, WIDTH

TAKEN, TAKEN_FRACTION = 0x9003, 0x9291
CAMERA = 0x10F, 0x110, 0xA431, 0xA434  # make, model, serial number and lens
EXPOSURE_TIME, F_NUMBER, ISO, FLASH = 0x829A, 0x829D, 0x8827, 0x9209
NUMBER_CODES = {3: "H", 4: "I", 5: "II", 10: "ii"}  # by an entry's type


class _Tags:
    def __init__(self, exif: bytes) -> None:
        self.entries = tags_in(exif) | tags_in(exif, EXIF_DIRECTORY)
        self._order = ">" if exif[:2] == b"MM" else "<"

    def text(self, tag: int) -> str:
        entry = self.entries.get(tag)
        return entry.value.split(b"\0")[0].decode("latin-1").strip() if entry else ""

    def number(self, tag: int) -> float:
        """0 if it is missing or makes no sense."""
        with suppress(KeyError, struct.error, ZeroDivisionError):
            entry = self.entries[tag]
            top, *bottom = struct.unpack_from(self._order + NUMBER_CODES[entry.type], entry.value)
            return max(0.0, float(top / math.prod(bottom)))
        return 0.0


Header = tuple[_Tags, tuple[int, int]]


class Capture(NamedTuple):
    camera: tuple[str, ...]
    size: tuple[int, int]
    seconds: float | None
    """By the camera's own clock."""
    exposure: float | None
    """How bright its settings make the same ground, up to a constant."""


def capture_of(path: Path) -> Capture:
    """Raises FileError if it is no photo."""
    try:
        tags, size = _header(path)
    except Exception:  # Pillow knows fewer kinds than the decoders do, which also say what is wrong
        photo = read_photo(path, bayer="RGGB")  # any pattern lets a mosaic be read
        tags, size = _Tags(photo.metadata.exif), (photo.pixels.shape[1], photo.pixels.shape[0])
    seconds = _seconds(tags.text(TAKEN), tags.text(TAKEN_FRACTION))
    return Capture(tuple(map(tags.text, CAMERA)), size, seconds, _exposure(tags))


def _header(path: Path) -> Header:
    if not path.is_file():  # reading a pipe would wait for ever
        raise FileError("it is not a regular file")
    if path.suffix.lower() in RAW_SUFFIXES:
        return _of_raw(path)
    with path.open("rb") as file:
        name = format_of(file.read(32))
        if name == "tiff":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                structure, tags = Structure(data), _Tags(data)  # type: ignore[arg-type]
                width, height = (structure.number(tags.entries[tag]) for tag in (WIDTH, HEIGHT))
                return tags, (width, height)
        if name == "heic":
            import pillow_heif

            heif = pillow_heif.open_heif(path)
            return _Tags((heif.info["exif"] or b"").removeprefix(EXIF_HEADER)), heif.size
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            return _Tags(image.info.get("exif", b"").removeprefix(EXIF_HEADER)), image.size


def _of_raw(path: Path) -> Header:
    from uieplug.media.photo.raw import size_of
    from uieplug.media.photo.raw_tags import developed_metadata

    size = size_of(data := path.read_bytes())
    return _Tags(developed_metadata(data, 1, *size).exif), size


def _exposure(tags: _Tags) -> float | None:
    time, f_number, iso = map(tags.number, (EXPOSURE_TIME, F_NUMBER, ISO))
    if not (time or iso):
        return None
    # A flash is over long before the shutter closes, so its light counts the same at any speed.
    time = 1 / 60 if int(tags.number(FLASH)) & 1 else time
    return (time or 1) * (iso or 1) / (f_number or 1) ** 2


def _seconds(date: str, fraction: str) -> float | None:
    """A camera whose clock was never set writes zeros or blanks."""
    with suppress(ValueError, OverflowError):
        year, month, day, hour, minute, second = map(int, re.findall("[0-9]+", date)[:6])
        whole = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        return whole + (float(f"0.{fraction}") if re.fullmatch("[0-9]+", fraction) else 0)
    return None
