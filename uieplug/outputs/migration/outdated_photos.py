"""The kinds of photo that earlier releases misread or carried in part, whose results are stale."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from PIL import WebPImagePlugin

from uieplug.media.colour import icc
from uieplug.media.photo import gdal_tag, jpeg, png, tiff_tags
from uieplug.media.photo.base import Metadata
from uieplug.media.photo.exif import Exif
from uieplug.media.photo.formats import format_of, read_photo
from uieplug.media.photo.ifd import Directory, Structure
from uieplug.media.photo.metadata import is_adobe_rgb
from uieplug.media.photo.side_holes import may_have_side_holes
from uieplug.media.photo.spaces import from_png_gamma
from uieplug.media.photo.tiff_description import stated_whites
from uieplug.media.photo.tiff_tags import BITS, COMPRESSION, EXTRA_SAMPLES, FLOAT, SAMPLE_FORMAT
from uieplug.media.pixels import white
from uieplug.media.suffixes import COMPARISON_SUFFIX, RAW_SUFFIXES, WRITERS

PNG_DEPTH_AT = 24


def misread_until_0_3(source: Path) -> bool:
    """Only a photo that gives grounds for doubt is decoded. An unreadable file gives False."""
    with suppress(Exception), _mapped(source) as data:  # it is named when it is read in earnest
        name = format_of(data[:32])
        if name == "tiff" and _has_misread_tags(data):
            return True
        if _states_bits(name, data) or may_have_side_holes(source):
            photo = read_photo(source)
            is_scaled = photo.stored_white not in (None, white(photo.pixels.dtype))
            return is_scaled or (photo.has_holes_beside and photo.visible() is not None)
    return False


def made_wrongly_before(source: Path, result_suffix: str) -> bool:
    """By 0.2. It decodes no pixels, and errs towards True. An unreadable file gives False."""
    if source.suffix.lower() in RAW_SUFFIXES:
        return True
    with suppress(Exception), _mapped(source) as data:
        name = format_of(data[:32])
        if name == "heic":
            return _is_odd_heic(source)
        if name == "tiff":
            return _is_odd_tiff(data)
        if name == "webp":
            with WebPImagePlugin.WebPImageFile(source) as image:
                return _is_odd(Metadata(icc=image.info.get("icc_profile", b"")))
        metadata = (jpeg if name == "jpeg" else png).read_metadata(data)
        # A comparison did not say that its colours were Adobe RGB.
        is_comparison = result_suffix.lower().endswith(COMPARISON_SUFFIX)
        changes_format = WRITERS.get(result_suffix.lower()) != name
        return (
            _is_odd(metadata)
            or (changes_format and b"HasExtendedXMP" in metadata.xmp)
            or (changes_format and len(metadata.exif) > jpeg.SEGMENT_ROOM)
            or (is_comparison and is_adobe_rgb(metadata.exif))
        )
    return False


@contextmanager
def _mapped(source: Path) -> Iterator[bytes]:
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        yield cast(bytes, mapped)


def _first_tags(data: bytes) -> tuple[Directory, dict[int, int]]:
    """A TIFF's tags, and the first number in those that say how its samples are stored."""
    structure = Structure(data)
    tags = structure.read(structure.first)[0]
    stored = tags.keys() & {BITS, COMPRESSION, EXTRA_SAMPLES, SAMPLE_FORMAT}
    return tags, {tag: structure.number(tags[tag]) for tag in stored}


def _has_misread_tags(data: bytes) -> bool:
    tags, first = _first_tags(data)
    gdal = tags[tiff_tags.GDAL].value if tiff_tags.GDAL in tags else b""
    may_have_mask = first.get(SAMPLE_FORMAT) == FLOAT or EXTRA_SAMPLES in tags
    return (
        gdal_tag.colour_places(gdal) not in (None, gdal_tag.RGB_ORDER)
        or (gdal_tag.no_data_value(gdal) is not None and tiff_tags.NO_DATA not in tags)
        or (first.get(COMPRESSION) == tiff_tags.LERC and may_have_mask)
        or tiff_tags.PHOTOMETRIC not in tags  # it was inverted
    )


def _states_bits(name: str, data: bytes) -> bool:
    """Whether a 16-bit file may say that it uses fewer."""
    if name != "tiff":
        return name == "png" and data[PNG_DEPTH_AT] == 16 and b"sBIT" in data[: data.find(b"IDAT")]
    tags, first = _first_tags(data)
    text = tags[tiff_tags.DESCRIPTION].value if tiff_tags.DESCRIPTION in tags else b""
    has_highest = tags.keys() & {tiff_tags.MAX_SAMPLE, tiff_tags.MAX_TYPED_SAMPLE}
    return first.get(BITS) == 16 and bool(has_highest or stated_whites(text))


def _is_odd(metadata: Metadata) -> bool:
    chunks = dict(metadata.png_chunks)
    space = icc.from_icc(metadata.icc)
    has_odd_profile = space and (space.is_linear or not icc.is_plain(metadata.icc))
    return bool(has_odd_profile or metadata.lost or b"cICP" in chunks or from_png_gamma(chunks))


def _is_odd_heic(source: Path) -> bool:
    import pillow_heif  # an extra

    info = pillow_heif.open_heif(source).info
    has_more = info.get("metadata") or len(info.get("exif") or b"") > jpeg.SEGMENT_ROOM
    return bool(has_more) or _is_odd(Metadata(icc=info.get("icc_profile") or b""))


def _is_odd_tiff(data: bytes) -> bool:
    tags, first = _first_tags(data)
    return (
        first.get(EXTRA_SAMPLES) == tiff_tags.UNSPECIFIED
        or first.get(SAMPLE_FORMAT) == FLOAT
        or bool(tags.keys() & {tiff_tags.NO_DATA, tiff_tags.C2PA})
        or Exif.read(Structure(data), tags).note is not None
        or _is_odd(tiff_tags.take_blocks(tags))
        or tiff_tags.IPTC in tags  # still, if it differs from Photoshop's copy
    )
