"""When a photo was taken and with what, as far as possible without decoding it."""

import mmap
import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from uieplug.errors import FileError
from uieplug.media.photo.exif import EXIF_DIRECTORY
from uieplug.media.photo.formats import format_of, read_photo
from uieplug.media.photo.ifd import Directory, Structure, tags_in
from uieplug.media.photo.metadata import EXIF_HEADER
from uieplug.media.photo.suffixes import RAW_SUFFIXES
from uieplug.media.photo.tiff_tags import HEIGHT, WIDTH

TAKEN, TAKEN_FRACTION = 0x9003, 0x9291
CAMERA = 0x10F, 0x110, 0xA431, 0xA434  # make, model, serial number and lens

Header = tuple[Directory, tuple[int, int]]


class Capture(NamedTuple):
    camera: tuple[str, ...]
    size: tuple[int, int]
    seconds: float | None
    """By the camera's own clock."""


def capture_of(path: Path) -> Capture:
    """Raises FileError if it is no photo."""
    try:
        tags, size = _header(path)
    except Exception:  # Pillow knows fewer kinds than the decoders do, which also say what is wrong
        photo = read_photo(path, bayer="RGGB")  # any pattern lets a mosaic be read
        tags, size = _tags(photo.metadata.exif), (photo.pixels.shape[1], photo.pixels.shape[0])

    def text(tag: int) -> str:
        return tags[tag].value.split(b"\0")[0].decode("latin-1").strip() if tag in tags else ""

    return Capture(tuple(map(text, CAMERA)), size, _seconds(text(TAKEN), text(TAKEN_FRACTION)))


def _header(path: Path) -> Header:
    if not path.is_file():  # reading a pipe would wait for ever
        raise FileError("it is not a regular file")
    if path.suffix.lower() in RAW_SUFFIXES:
        return _of_raw(path)
    with path.open("rb") as file:
        name = format_of(file.read(32))
        if name == "tiff":
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                structure, tags = Structure(data), _tags(data)  # type: ignore[arg-type]
                return tags, (structure.number(tags[WIDTH]), structure.number(tags[HEIGHT]))
        if name == "heic":
            import pillow_heif

            heif = pillow_heif.open_heif(path)
            return _tags((heif.info["exif"] or b"").removeprefix(EXIF_HEADER)), heif.size
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            return _tags(image.info.get("exif", b"").removeprefix(EXIF_HEADER)), image.size


def _of_raw(path: Path) -> Header:
    from uieplug.media.photo.raw import size_of
    from uieplug.media.photo.raw_tags import developed_metadata

    size = size_of(data := path.read_bytes())
    return _tags(developed_metadata(data, 1, *size).exif), size


def _tags(exif: bytes) -> Directory:
    return tags_in(exif) | tags_in(exif, EXIF_DIRECTORY)


def _seconds(date: str, fraction: str) -> float | None:
    """A camera whose clock was never set writes zeros or blanks."""
    with suppress(ValueError, OverflowError):
        year, month, day, hour, minute, second = map(int, re.findall("[0-9]+", date)[:6])
        whole = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        return whole + (float(f"0.{fraction}") if re.fullmatch("[0-9]+", fraction) else 0)
    return None
