"""Which code reads and writes which photo. Reading goes by content, writing by suffix."""

import re
import struct
import zlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from uieplug.errors import FileError
from uieplug.media.metadata import without_stale_pictures
from uieplug.media.photo import Photo

SIGNATURES = {"jpeg": rb"\xff\xd8\xff", "png": rb"\x89PNG\r\n\x1a\n"}
WRITERS = {".jpg": "jpeg", ".jpeg": "jpeg", ".jpe": "jpeg", ".mpo": "jpeg", ".png": "png"}
PHOTO_SUFFIXES = frozenset(WRITERS)


def read_photo(path: Path) -> Photo:
    """Raises FileError with the cause, but not the name, which the caller has."""
    try:
        with path.open("rb") as file:
            name = _format_of(file.read(32))
            file.seek(0)
            data = file.read()
    except OSError as error:
        raise FileError(error.strerror or str(error)) from error
    try:
        return _module(name).decode(data)
    except (struct.error, zlib.error, ValueError) as error:
        raise FileError(f"damaged {name.upper()}: {error}") from error


def encode_photo(photo: Photo, suffix: str) -> bytes:
    current = replace(photo, metadata=without_stale_pictures(photo.metadata))
    return _module(WRITERS[suffix.lower()]).encode(current)


def _format_of(start: bytes) -> str:
    for name, signature in SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    raise FileError("it is not a photo in a known format" if start else "it is empty")


def _module(name: str) -> ModuleType:
    return import_module(f"uieplug.media.{name}")
