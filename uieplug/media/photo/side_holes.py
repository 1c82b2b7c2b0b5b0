"""The holes that GDAL marks in files beside a photo: a mask, or a no-data value."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from uieplug.errors import FileError
from uieplug.files import fingerprint
from uieplug.media.photo.base import Photo
from uieplug.media.pixels import as_sample, check_size, nearest, white

NO_DATA = re.compile(rb"<NoDataValue[^<>]*+>([^<]*+)<")


def with_side_holes(photo: Photo, path: Path) -> Photo:
    """What the photo's own file says comes first. It may have been decoded smaller."""
    if photo.coverage is None and (mask := _beside(path, ".msk")):
        photo = _masked(photo, mask)
    if photo.no_data is None and (notes := _beside(path, ".aux.xml")):
        with suppress(ValueError, OSError):
            value = _no_data(notes)
            if not value or photo.stored_white in (None, white(photo.pixels.dtype)):  # unscaled
                no_data = as_sample(value, photo.pixels.dtype)
                photo = replace(photo, no_data=no_data, has_holes_beside=True)
    return photo


def holes_beside(path: Path) -> dict[str, str]:
    """All that `with_side_holes` goes by, for a manifest. A GIS changes the rest as it likes."""
    mask, notes = _beside(path, ".msk"), _beside(path, ".aux.xml")
    facts = {"mask": fingerprint(mask)} if mask else {}
    with suppress(ValueError, OSError):
        facts |= {"no_data": str(_no_data(notes))} if notes else {}
    return facts


def _no_data(notes: Path) -> float:
    """Raises ValueError unless all bands have the same."""
    (value,) = set(map(float, NO_DATA.findall(notes.read_bytes())))
    return value


def _beside(path: Path, ending: str) -> Path | None:
    names = (f"{path}{ending}", f"{path}{ending.upper()}")
    return next(map(Path, filter(os.path.isfile, names)), None)  # which never raises


def _masked(photo: Photo, mask: Path) -> Photo:
    import tifffile  # slow to import, and few photos have a mask

    from uieplug.media.photo.tiff_pixels import read_mask

    try:
        with tifffile.TiffFile(mask) as file:
            check_size(file.pages.first.imagewidth, file.pages.first.imagelength)
            coverage = read_mask(file.pages.first)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each of TIFF's codecs has its own types
        raise FileError(f"its mask, {mask.name}, cannot be read: {error}") from error
    height, width, _ = photo.pixels.shape
    if coverage.shape != (height, width):
        coverage = nearest(coverage, (width, height))
    return replace(photo, coverage=coverage, has_holes_beside=True)
