"""Which code reads and writes which photo. Reading goes by content, writing by suffix."""

import re
import struct
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from uieplug.errors import FileError
from uieplug.media import colour
from uieplug.media.metadata import is_adobe_rgb, without_stale_pictures
from uieplug.media.photo import Photo, convert
from uieplug.media.suffixes import RAW_SUFFIXES, WRITERS

SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "webp": rb"RIFF....WEBP",
    "heic": rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)",
}
LARGEST_FILE = 4 << 30
BRIGHTEST_FLOAT_MEDIAN = 4


def read_photo(path: Path) -> Photo:
    """Raises FileError with the cause, but not the name, which the caller has."""
    try:
        if not path.is_file():  # reading a pipe would wait for ever
            raise FileError(
                "it is not a regular file" if path.exists() else "there is no such file"
            )
        with path.open("rb") as file:
            # A RAW file would pass for a TIFF of its small preview.
            name = "raw" if path.suffix.lower() in RAW_SUFFIXES else _format_of(file.read(32))
            if path.stat().st_size > LARGEST_FILE:
                raise FileError(f"it is over the limit of {LARGEST_FILE >> 30} GB")
            file.seek(0)
            data = file.read()
    except OSError as error:
        raise FileError(error.strerror or str(error)) from error
    try:
        photo = replace(_module(name).decode(data), format=name)
    except (struct.error, zlib.error, ValueError) as error:
        raise FileError(f"damaged {name.upper()}: {error}") from error
    _check_float_scale(photo)
    return photo


def encode_photo(photo: Photo, suffix: str) -> bytes:
    current = replace(photo, metadata=without_stale_pictures(photo.metadata))
    return _module(WRITERS[suffix.lower()]).encode(current)


def colour_space(photo: Photo) -> colour.ColourSpace | None:
    if photo.metadata.icc:
        return colour.from_icc(photo.metadata.icc)
    if photo.colour_codes:
        return colour.from_codes(*photo.colour_codes)
    return colour.adobe_rgb() if is_adobe_rgb(photo.metadata.exif) else None


def ready_for(photo: Photo, suffix: str) -> Photo:
    """Turned into sRGB, if the other format has no way to say what its numbers mean."""
    space = colour_space(photo)
    if WRITERS[suffix.lower()] == photo.format or not photo.colour_codes:
        return photo
    if space is None or photo.metadata.icc:
        return replace(photo, colour_codes=None)
    dtype = np.uint8 if photo.pixels.dtype == np.uint8 else np.uint16
    bands = np.array_split(photo.pixels, 1 + photo.pixels.size // 2**20)
    pixels = np.concatenate(
        [convert(space.to_srgb(convert(b, np.float32).T).T, dtype) for b in bands]
    )
    alpha = None if photo.alpha is None else convert(photo.alpha, dtype)
    return replace(photo, pixels=pixels, alpha=alpha, colour_codes=None)


def left_out(photo: Photo, suffix: str) -> list[str]:
    """The metadata that the other format has no place for."""
    name, metadata = WRITERS[suffix.lower()], photo.metadata
    extra_segments = [
        body for _, body in metadata.jpeg_segments if not body.startswith((b"JFIF", b"Adobe"))
    ]
    lost = {
        "IPTC": metadata.photoshop and name in ("webp", "heic"),
        "its JPEG comments or makers' segments": extra_segments and name != "jpeg",
        "its PNG text": any(chunk.endswith(b"Xt") for chunk, _ in metadata.png_chunks)
        and name != "png",
        "the RAW file's EXIF": photo.format == "raw" and len(metadata.exif) < 32,
    }
    return [what for what, is_lost in lost.items() if is_lost]


def _check_float_scale(photo: Photo) -> None:
    if photo.pixels.dtype.kind == "f":
        sample = photo.pixels[::7, ::7]
        sample = sample[np.isfinite(sample) & (sample != photo.no_data) & (sample != 0)]
        if sample.size and (median := np.median(sample)) > BRIGHTEST_FLOAT_MEDIAN:
            raise FileError(
                f"its float samples lie around {median:.4g}; scale them so that white is 1"
            )


def _format_of(start: bytes) -> str:
    for name, signature in SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    raise FileError("it is not a photo in a known format" if start else "it is empty")


def _module(name: str) -> ModuleType:
    try:
        return import_module(f"uieplug.media.{name}")
    except ModuleNotFoundError as error:
        raise FileError(
            f"{name.upper()} needs {error.name}, from uieplug's `{name}` extra"
        ) from error
