"""TIFF. Its descriptive tags, GeoTIFF's among them, travel as EXIF, which is built alike."""

import io
import logging
from dataclasses import replace
from typing import IO, Any, cast

import tifffile
from tifffile import TiffPage

from uieplug.errors import FileError
from uieplug.media.colour.space import LINEAR
from uieplug.media.photo import gdal_tag
from uieplug.media.photo.base import FileBytes, Photo
from uieplug.media.photo.exif import Exif
from uieplug.media.photo.ifd import ASCII, Entry, Structure
from uieplug.media.photo.metadata import CREDENTIALS
from uieplug.media.photo.tiff_description import at_full_scale, is_stack
from uieplug.media.photo.tiff_pixels import check_page, read_mask, read_page
from uieplug.media.photo.tiff_tags import (
    C2PA,
    DESCRIPTION,
    FILTER_TAGS,
    GDAL,
    GREY,
    INK_TAGS,
    INKS,
    INVERTED_GREY,
    LAYERS,
    LAYOUT_TAGS,
    NO_DATA,
    PALETTE,
    PHOTOMETRIC,
    UNCOMPRESSED,
    take_blocks,
)
from uieplug.media.photo.tiff_writer import encode as encode
from uieplug.media.photo.trailer import PICTURES
from uieplug.media.pixels import interleaved, white

MOST_OVERVIEWS = 64

# tifffile would print each oddity that it meets. Those that cost pixels are raised as well.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def decode(data: FileBytes) -> Photo:
    structure = Structure(data)
    tags = structure.directory()
    if LAYERS in tags:
        raise FileError("it has Photoshop layers, which would be lost; flatten it first")
    metadata, lost = take_blocks(tags), (CREDENTIALS,) if tags.pop(C2PA, None) else ()
    gdal = gdal_tag.without_statistics(tags[GDAL].value) if GDAL in tags else b""
    no_data = (
        float(tags[NO_DATA].value.strip(b"\0")) if NO_DATA in tags else gdal_tag.no_data_value(gdal)
    )
    places = gdal_tag.colour_places(gdal)
    with tifffile.TiffFile(cast(IO[bytes], _InMemory(data))) as file:
        page, mask = _picture_and_mask(file)
        has_more = not all(map(_is_overview, page.pages[:MOST_OVERVIEWS] if page.pages else []))
        if has_more and page.is_reduced:
            raise FileError("its first picture is only a preview; a RAW file needs its own suffix")
        if PHOTOMETRIC not in tags and page.photometric == INVERTED_GREY:
            page.photometric = tifffile.PHOTOMETRIC.MINISBLACK  # libtiff's guess, not tifffile's
        if page.photometric == tifffile.PHOTOMETRIC.CFA:  # a Bayer frame, which --bayer develops
            page.photometric = tifffile.PHOTOMETRIC.MINISBLACK
        if places and page.photometric == GREY and page.samplesperpixel >= len(places):
            page.photometric, page.extrasamples = tifffile.PHOTOMETRIC.RGB, page.extrasamples[2:]
        for each in (page,) if mask is None else (page, mask):
            check_page(each, len(data))
        photo = read_page(page, data, no_data, metadata.icc)
        coverage = None if mask is None else read_mask(mask)

    stale = LAYOUT_TAGS | INK_TAGS | FILTER_TAGS
    if page.photometric in (PALETTE, INKS) or photo.no_data not in (None, no_data):
        stale |= {NO_DATA}
    if page.photometric == INKS:
        metadata = replace(metadata, icc=b"")
    if places and places != gdal_tag.RGB_ORDER:
        photo = replace(photo, pixels=interleaved(photo.pixels[..., at] for at in places))
    if gdal:
        tags[GDAL] = Entry(ASCII, gdal)
    if DESCRIPTION in tags and photo.stored_white not in (None, white(photo.pixels.dtype)):
        tags[DESCRIPTION] = Entry(ASCII, at_full_scale(tags[DESCRIPTION].value))
    exif = Exif.read(structure, {tag: entry for tag, entry in tags.items() if tag not in stale})
    return replace(
        photo,
        metadata=replace(metadata, exif=exif.pack(), lost=lost),
        colour_codes=(1, LINEAR) if photo.pixels.dtype.kind == "f" and not metadata.icc else None,
        coverage=coverage,
        is_packed=page.compression != UNCOMPRESSED,
        lost=(PICTURES,) if has_more else (),
    )


def _picture_and_mask(file: tifffile.TiffFile) -> tuple[TiffPage, TiffPage | None]:
    """GDAL keeps a picture's mask on a further page, among the overviews."""
    page, others = file.pages.first, [each.aspage() for each in file.pages[1 : MOST_OVERVIEWS + 2]]
    masks = (each for each in others if each.is_mask and each.shaped[2:4] == page.shaped[2:4])
    mask = next((each for each in masks if not _is_overview(each)), None)
    helpers = sum(map(_is_overview, others[:MOST_OVERVIEWS])) + (mask is not None)
    if helpers < len(others):
        pages = len(file.pages) - helpers
        raise FileError(f"it has {pages} pages, and only the first could be kept")
    # A picture that was cut out of a stack may still have its description.
    has_room = page.compression == UNCOMPRESSED and file.filehandle.size > 2 * page.nbytes
    if has_room and is_stack(page.description.encode(errors="replace")):
        raise FileError("it is a stack of pictures, and only the first could be kept")
    if page.is_mask:
        raise FileError("it is only a mask")
    return page, mask


def _is_overview(page: object) -> bool:
    return getattr(page, "is_reduced", False)


class _InMemory(io.RawIOBase):
    """`io.BytesIO` would copy a view."""

    def __init__(self, data: FileBytes) -> None:
        self._data, self._at = memoryview(data), 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, len(self._data))[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        part = self._data[self._at :][: None if size < 0 else size]
        self._at += len(part)
        return bytes(part)

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        part = self._data[self._at :][: len(target)]
        target[: len(part)] = part
        self._at += len(part)
        return len(part)
