"""The few changes that metadata needs in order to stay true of an enhanced photo."""

import re
import struct
from contextlib import suppress
from dataclasses import replace

from uieplug.media import xmp
from uieplug.media.photo.base import Metadata
from uieplug.media.photo.exif import EXIF_DIRECTORY, INTEROPERABILITY_DIRECTORY
from uieplug.media.photo.ifd import ASCII, LONG, SHORT, Entry, Structure, tags_in

EXIF_HEADER = b"Exif\0\0"
ORIENTATION, THUMBNAIL_START, THUMBNAIL_LENGTH = 0x0112, 0x0201, 0x0202
PHOTOSHOP_THUMBNAILS, PHOTOSHOP_IPTC = (0x0409, 0x040C), 0x0404
COLOUR_SPACE, UNCALIBRATED = 0xA001, 0xFFFF
PNG_COLOUR_CHUNKS = (b"sRGB", b"gAMA", b"cHRM", b"cICP")
CREDENTIALS = "its C2PA content credentials, which vouch for the old pixels"
PROFILE = "its colour profile (it is now sRGB)"

# Thumbnails, and pointers to what phones put behind the picture: gain maps, depth, video.
_STALE_XMP = (
    rb"xmp:Thumbnails|xap:Thumbnails|G?Container:Directory|Device:Container|hdrgm:Version"
    rb"|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
)


def without_stale_pictures(metadata: Metadata) -> Metadata:
    """Drops the thumbnails, which would still show the uncorrected photo."""
    blocks = photoshop_blocks(metadata.photoshop)
    return replace(
        metadata,
        exif=_without_thumbnail(metadata.exif),
        xmp=xmp.without(metadata.xmp, _STALE_XMP),
        photoshop=b"".join(whole for id, whole, _ in blocks if id not in PHOTOSHOP_THUMBNAILS),
    )


def stripped(metadata: Metadata) -> Metadata:
    """Only what a viewer needs in order to show the picture: orientation and colour profile."""
    turn, exif, tags = orientation(metadata.exif), Structure(), {}
    if turn != 1:
        tags[ORIENTATION] = exif.numbers(SHORT, turn)
    if is_adobe_rgb(metadata.exif):
        index = exif.append_directory({1: Entry(ASCII, b"R03\0")})
        inner = {COLOUR_SPACE: exif.numbers(SHORT, UNCALIBRATED)}
        inner[INTEROPERABILITY_DIRECTORY] = exif.numbers(LONG, index)
        tags[EXIF_DIRECTORY] = exif.numbers(LONG, exif.append_directory(inner))
    return Metadata(
        exif=exif.finish(tags) if tags else b"",
        icc=metadata.icc,
        png_chunks=tuple(chunk for chunk in metadata.png_chunks if chunk[0] in PNG_COLOUR_CHUNKS),
    )


def orientation(exif: bytes) -> int:
    with suppress(struct.error, KeyError):
        structure = Structure(exif)
        if 1 <= (turn := structure.number(structure.directory()[ORIENTATION])) <= 8:
            return turn
    return 1


def upright(metadata: Metadata) -> Metadata:
    """For pixels that a decoder has turned already."""
    packet = re.sub(rb"""(tiff:Orientation(?:=["']|>))\d""", rb"\g<1>1", metadata.xmp)
    exif = bytearray(metadata.exif)
    if orientation(metadata.exif) != 1:
        structure = Structure(metadata.exif)
        entry = structure.directory()[ORIENTATION]
        value, at = structure.numbers(entry.type, 1).value, entry.offset or 0
        exif[at : at + len(value)] = value
    return replace(metadata, exif=bytes(exif), xmp=packet)


def unboxed_exif(box: bytes) -> bytes:
    """AVIF and JPEG XL put the offset of its byte-order mark before it."""
    return box[4 + int.from_bytes(box[:4]) :].removeprefix(EXIF_HEADER)


def boxed_exif(exif: bytes) -> bytes:
    return bytes(4) + exif


def is_readable(exif: bytes) -> bool:
    with suppress(struct.error):
        Structure(exif).directory()
        return True
    return False


def is_dated(metadata: Metadata) -> bool:
    """A camera whose clock was never set writes zeros or blanks."""
    in_exif = re.search(rb"[12]\d{3}:\d\d:\d\d \d\d:\d\d", metadata.exif)
    return bool(
        in_exif or re.search(rb":(DateTimeOriginal|CreateDate|DateCreated)\b", metadata.xmp)
    )


def is_placed(exif: bytes) -> bool:
    """Whether it holds GeoTIFF's tie points or matrix, which count only in a TIFF."""
    return bool(tags_in(exif).keys() & {33922, 34264})


def is_adobe_rgb(exif: bytes) -> bool:
    """Cameras say so with the interoperability index R03, and embed no profile."""
    tags = tags_in(exif, EXIF_DIRECTORY, INTEROPERABILITY_DIRECTORY)
    return 1 in tags and tags[1].value.startswith(b"R03")


def photoshop_blocks(resources: bytes) -> list[tuple[int, bytes, bytes]]:
    """Each block's number, all its bytes, and its contents."""
    blocks, at = [], 0
    while at + 12 <= len(resources):
        size_at = at + 6 + (resources[at + 6] + 2) // 2 * 2
        size = int.from_bytes(resources[size_at : size_at + 4])
        end = size_at + 4 + size
        whole = resources[at:end] + bytes(size % 2)
        blocks.append(
            (int.from_bytes(resources[at + 4 : at + 6]), whole, resources[end - size : end])
        )
        at += len(whole)
    return blocks


def iptc_block(iptc: bytes) -> bytes:
    """Bare IPTC as a Photoshop resource block."""
    return struct.pack(">4sH2xI", b"8BIM", PHOTOSHOP_IPTC, len(iptc)) + iptc + bytes(len(iptc) % 2)


def _without_thumbnail(exif: bytes) -> bytes:
    edited = bytearray(exif)
    with suppress(struct.error, KeyError):  # damaged EXIF is passed on as it came
        structure = Structure(exif)
        pointer_at = structure.read(structure.first)[1]
        if second := structure.next_offset(pointer_at):
            edited[pointer_at : pointer_at + 4] = bytes(4)
            tags = structure.read(second)[0]
            start = structure.number(tags[THUMBNAIL_START])
            old = exif[start : start + structure.number(tags[THUMBNAIL_LENGTH])]
            if old.startswith(b"\xff\xd8"):  # blanked in place, so that no offset moves
                edited[start : start + len(old)] = bytes(len(old))
    return bytes(edited)
