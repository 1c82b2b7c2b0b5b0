"""Which code reads and writes which photo. Reading goes by content, writing by suffix."""

import io
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from uieplug.errors import FileError
from uieplug.extras import unimportable
from uieplug.media.bayer import demosaiced, refuse_mosaic
from uieplug.media.photo.base import FileBytes, Photo, Pieces
from uieplug.media.photo.metadata import without_stale_pictures
from uieplug.media.photo.side_holes import with_side_holes
from uieplug.media.photo.suffixes import RAW_SUFFIXES, WRITERS
from uieplug.media.pixels import LOWEST_FLOAT
from uieplug.runtime import memory

SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "webp": rb"RIFF....WEBP",
    "avif": rb"....ftyp(?:....){0,6}avi[fs]",
    "jxl": rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    "heic": rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
    "bmp": rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "pnm": rb"P[1-6][\s#]",
}
UNPACKED = ("bmp", "pnm", "tiff")  # their files may be as large as their pixels
LARGEST_FILE = 4 << 30
BRIGHTEST_FLOAT_MEDIAN, SURELY_FILL, SCALE_SAMPLE_SIDE = 4, 1e30, 128


def read_photo(path: Path, at_least: int | None = None, bayer: str | None = None) -> Photo:
    """Raises FileError with the cause, but not the name, which the caller has.

    `at_least` says that a longest side of so many pixels is enough, where that is quicker.
    `bayer` is the pattern of a grey photo that is a mosaic.
    """
    return with_side_holes(decode_photo(read_bytes(path), path.suffix, at_least, bayer), path)


def read_bytes(path: Path) -> FileBytes:
    """A file that is no photo, or is too large, is refused unread."""
    try:
        if not path.is_file():  # reading a pipe would wait for ever
            raise FileError(
                "it is not a regular file" if path.exists() else "there is no such file"
            )
        with path.open("rb", buffering=0) as file:  # a buffer would cost a copy of the whole
            name = _reader_of(file.read(32), path.suffix)
            if (size := path.stat().st_size) > LARGEST_FILE:
                raise FileError(f"it is over the limit of {LARGEST_FILE >> 30} GB")
            file.seek(0)
            if name not in UNPACKED:
                return file.readall()
            # NumPy asks for huge pages, which the system hands out several times as fast.
            room = memory.empty((size,), np.uint8).data
            with io.BufferedReader(file) as whole:  # one bare read stops at 2 GB
                return room[: whole.readinto(room)].toreadonly()
    except OSError as error:
        raise FileError(error.strerror or str(error)) from error


def decode_photo(
    data: FileBytes, suffix: str, at_least: int | None = None, bayer: str | None = None
) -> Photo:
    name = _reader_of(bytes(data[:32]), suffix)
    hints = (at_least,) if name == "raw" or (name == "jpeg" and not bayer) else ()
    try:
        photo = replace(_module(name).decode(data, *hints), format=name)
    except MemoryError:
        raise
    except ImportError as error:
        raise _lacking(name, error) from error
    except Exception as error:  # each decoder, and each of TIFF's codecs, has its own types
        if re.search("(?i)(insufficient|out of) ?memory", str(error)):
            raise MemoryError(f"the {name.upper()} decoder ran out of memory") from error
        if isinstance(error, FileError):
            raise
        if isinstance(error, NotImplementedError):
            raise FileError(f"this kind of {name.upper()} is not supported: {error}") from error
        raise FileError(f"damaged {name.upper()}: {error}") from error
    _check_float_scale(photo)
    return _developed(photo, bayer) if photo.grey and name != "raw" else photo


def encode_photo(photo: Photo, suffix: str, quality: int | None = None) -> bytes:
    return b"".join(encode_pieces(photo, suffix, quality))


def encode_pieces(photo: Photo, suffix: str, quality: int | None = None) -> Pieces:
    """A `quality` makes any format that can be lossy so, at just that. Others take no notice."""
    current = replace(
        photo, metadata=without_stale_pictures(photo.metadata), chosen_quality=quality
    )
    if suffix.lower() == ".pgm" and not photo.grey:
        raise FileError("PGM cannot hold colour; use PPM")
    if suffix.lower() == ".ppm":
        current = current.in_colour()
    try:
        encoded = _module(name := WRITERS[suffix.lower()]).encode(current)
    except ImportError as error:
        raise _lacking(name, error) from error
    return encoded if isinstance(encoded, list) else [encoded]


def _developed(photo: Photo, pattern: str | None) -> Photo:
    """A grey photo is taken for a mosaic of `pattern`. Without one, a mosaic raises FileError."""
    if pattern is None:
        refuse_mosaic(photo.samples[..., 0])
        return photo
    pixels = demosaiced(photo.samples[..., 0], pattern)
    return replace(photo, pixels=pixels, grey=False, metadata=replace(photo.metadata, icc=b""))


def _check_float_scale(photo: Photo) -> None:
    if photo.pixels.dtype.kind != "f":
        return
    down, across = (max(1, side // SCALE_SAMPLE_SIDE) for side in photo.pixels.shape[:2])
    sample = photo.samples[::down, ::across].astype(np.float64)
    sample = sample[(sample > LOWEST_FLOAT) & (sample < SURELY_FILL) & (sample != 0)]
    sample = sample[sample != photo.no_data]
    if sample.size and np.ptp(sample):  # the highest value may be fill that no tag declares
        sample = sample[sample < sample.max()]
    if sample.size and (median := np.median(sample)) > BRIGHTEST_FLOAT_MEDIAN:
        raise FileError(f"its float samples lie around {median:.4g}; scale them so that white is 1")


def _reader_of(start: bytes, suffix: str) -> str:
    if suffix.lower() == ".raw" and not start.startswith((b"II", b"MM")):
        # LibRaw would guess at a camera from the file's length.
        raise FileError("it is bare data, which does not say its size or its colours")
    # A RAW file would pass for a TIFF of its small preview.
    return "raw" if suffix.lower() in RAW_SUFFIXES else format_of(start)


def format_of(start: bytes) -> str:
    for name, signature in SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    raise FileError("it is not a photo in a known format" if start else "it is empty")


def _module(name: str) -> ModuleType:
    return import_module(f"uieplug.media.photo.{name}")


def _lacking(name: str, error: ImportError) -> FileError:
    """This one file fails, and the run goes on."""
    return FileError(str(unimportable(name.upper(), error)))
