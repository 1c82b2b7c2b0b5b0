"""JPEG. The codec sees only the picture's own segments; the rest are carried over here."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from uieplug.errors import FileError
from uieplug.media import xmp
from uieplug.media.colour.inks import from_inks
from uieplug.media.photo import jpeg_codec, trailer
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.exif import Exif
from uieplug.media.photo.ifd import Structure
from uieplug.media.photo.jpeg_checked import FRAME_HEADERS
from uieplug.media.photo.metadata import CREDENTIALS, EXIF_HEADER, is_readable
from uieplug.media.pixels import check_size, from_full_scale, to_full_scale, white

APP0, APP1, APP2, APP13, APP14, APP15, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xEF, 0xFE
APP11, QUANTISATION, START_OF_SCAN = 0xEB, 0xDB, 0xDA
END_OF_PICTURE = re.compile(rb"\xff\xd9")  # several times faster than bytes.find
LOSSLESS, HIERARCHICAL = (0xC3, 0xCB), (0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF)  # frame headers
JPEG_LS = 0xF7
SEGMENT_ROOM, LONGEST_SIDE = 65533, 65500
JFIF = b"JFIF\0"
MIN_QUALITY = 95
STANDARD_LUMA_SUM = 3688  # of the quantisation table at quality 50

FIELDS = {
    "exif": (APP1, EXIF_HEADER),
    "xmp": (APP1, b"http://ns.adobe.com/xap/1.0/\0"),
    "icc": (APP2, b"ICC_PROFILE\0"),
    "photoshop": (APP13, b"Photoshop 3.0\0"),
}
XMP_EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"
EXTENSION_PLACE = struct.Struct(">32sII")  # its digest, its length, and this part's offset
# Pointers to the further images of an MPO file, a gain map's description, and a thumbnail.
STALE = (trailer.MPF, b"urn:iso:std:iso:ts:21496", b"JFXX\0")


Segment = tuple[int, bytes]


def decode(data: bytes, at_least: int | None = None) -> Photo:
    segments, scan = _split(data)
    kind, frame = next((s for s in segments if s[0] in (*FRAME_HEADERS, JPEG_LS)), (0, b""))
    if kind in (*HIERARCHICAL, JPEG_LS):
        raise FileError("hierarchical JPEG and JPEG-LS are not supported")
    precision, height, width, components = struct.unpack_from(">BHHB", frame)
    check_size(width, height)
    if components not in (1, 3, 4):
        raise FileError(f"its {components} bands are not grey, RGB or CMYK")

    needed = [s for s in segments if not _is_metadata(s[0]) or s[0] in (APP0, APP14)]
    stream, metadata = _join(needed, scan), _read_metadata(segments)
    top, colours = 2**precision - 1, "CMYK" if components == 4 else "RGB"
    narrowest = 0 if kind in LOSSLESS or not at_least else _narrowest(width, height, at_least)
    try:
        pixels = to_full_scale(jpeg_codec.decode(stream, colours, narrowest), top)
    except ValueError as error:
        raise FileError(f"damaged JPEG: {error}") from error
    if components == 4:  # stored inverted, as Photoshop began and all have followed
        pixels, metadata = from_inks(~pixels, metadata.icc), replace(metadata, icc=b"")
    end = END_OF_PICTURE.search(scan)
    behind = bytes(scan[end.end() :]) if end else b""
    if behind.endswith(trailer.INSTA360_MARK):
        metadata, behind = replace(metadata, insta360=behind), b""
    index = next((body for _, body in segments if body.startswith(trailer.MPF)), b"")
    return Photo(
        pixels,
        grey=components == 1,
        metadata=metadata,
        lost=trailer.describe(behind, index),
        quality=None if kind in LOSSLESS else _quality(segments),
        stored_white=top,
        subsampling=jpeg_codec.subsampling_of(frame),
    )


def encode(photo: Photo) -> bytes:
    if max(photo.pixels.shape) > LONGEST_SIDE:
        raise FileError(f"JPEG cannot hold more than {LONGEST_SIDE} pixels a side")
    own, scan = _split(_encode_pixels(photo.opaque("JPEG")))
    carried = list(_write_metadata(photo.metadata))
    if any(marker == APP14 for marker, _ in own):  # it is RGB, and these would call it YCbCr
        carried = [s for s in carried if not s[1].startswith((JFIF, b"Adobe"))]
    if carried and carried[0][0] in (APP0, APP1):  # JFIF and EXIF each want to come first
        own = [segment for segment in own if segment[0] != APP0]
    segments = sorted(own + carried, key=lambda segment: _order(segment[0]))
    return _join(segments, scan, photo.metadata.insta360)


def _narrowest(width: int, height: int, at_least: int) -> int:
    """libjpeg is quickest at an eighth, a quarter and a half of the size."""
    parts = (part for part in (8, 4, 2) if part <= width and part * at_least <= max(width, height))
    return -(-width // next(parts, 1))


def _encode_pixels(photo: Photo) -> bytes:
    """Few programs read more than 8 bits or lossless coding, so only such a JPEG gives one."""
    quality = photo.chosen_quality or max(photo.quality or 0, MIN_QUALITY)
    top = photo.stored_white if photo.format == "jpeg" else None
    is_lossless = photo.quality is None and photo.chosen_quality is None
    if top is None or (top <= white(np.uint8) and not is_lossless):
        return jpeg_codec.encode(photo.channels(np.uint8), quality, photo.subsampling)
    bits = top.bit_length() if is_lossless else 12
    samples = from_full_scale(photo.channels(np.uint8, np.uint16), 2**bits - 1)
    return jpeg_codec.encode_deep(
        samples, bits, None if is_lossless else quality, photo.subsampling
    )


def read_metadata(data: bytes) -> Metadata:
    return _read_metadata(_split(data)[0])


def for_other_formats(metadata: Metadata) -> Metadata:
    """With XMP in one piece. A JPEG keeps what does not fit a segment in an extension."""
    parts, others = [], []
    for segment in metadata.jpeg_segments:
        if segment[1].startswith(XMP_EXTENSION):
            parts.append(segment[1].removeprefix(XMP_EXTENSION))
        else:
            others.append(segment)
    named = re.search(rb"HasExtendedXMP\W{1,8}(\w{32})", metadata.xmp)
    if not named or not (parts := sorted(part for part in parts if part.startswith(named[1]))):
        return metadata
    whole = xmp.joined(metadata.xmp, b"".join(part[EXTENSION_PLACE.size :] for part in parts))
    return replace(metadata, xmp=whole, jpeg_segments=tuple(others)) if whole else metadata


def from_other_formats(metadata: Metadata) -> Metadata:
    """Many readers stop after EXIF's first segment, so all but the maker note goes there."""
    if len(EXIF_HEADER + metadata.exif) <= SEGMENT_ROOM or not is_readable(metadata.exif):
        return metadata
    return replace(metadata, exif=Exif.read(Structure(metadata.exif)).pack())


def _order(marker: int) -> int:
    return 0 if marker == APP0 else 1 if _is_metadata(marker) else 2


def _is_metadata(marker: int) -> bool:
    return APP0 <= marker <= APP15 or marker == COMMENT


def _split(data: bytes) -> tuple[list[Segment], memoryview]:
    """The segments before the first scan, and everything from there on."""
    segments: list[Segment] = []
    at, next_marker = 2, re.compile(rb"\xff[^\x00\xff]")
    while found := next_marker.search(data, at):
        marker, start = data[found.end() - 1], found.end()
        if marker == START_OF_SCAN:
            return segments, memoryview(data)[found.start() :]
        at = start + int.from_bytes(data[start : start + 2])
        segments.append((marker, data[start + 2 : at]))
    raise FileError("damaged JPEG: it ends before its pixels begin")


def _join(segments: list[Segment], scan: memoryview, behind: bytes = b"") -> bytes:
    parts = (struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments)
    return b"".join([b"\xff\xd8", *parts, scan, behind])


def _quality(segments: list[Segment]) -> int:
    """The libjpeg quality whose luma table is, on the whole, no coarser than the file's."""
    table = next((body for marker, body in segments if marker == QUANTISATION), b"\x10")
    is_coarse = table[0] >> 4  # 16-bit steps
    steps = sum(table[1:65])
    return 0 if is_coarse else 100 if steps == 64 else 100 - int(50 * steps / STANDARD_LUMA_SUM)


def _read_metadata(segments: list[Segment]) -> Metadata:
    parts: dict[str, list[bytes]] = {name: [] for name in FIELDS}
    others, credentials = [], _credentials(segments)
    for marker, body in segments:
        known = (n for n, (m, header) in FIELDS.items() if m == marker and body.startswith(header))
        if marker == APP11 and body[:4] in credentials:
            continue
        if parts["exif"] and body.startswith((EXIF_HEADER + b"II*\0", EXIF_HEADER + b"MM\0*")):
            others.append((marker, body))  # a second EXIF, not the rest of the first
        elif name := next(known, None):
            parts[name].append(body[len(FIELDS[name][1]) :])
        elif marker == APP0 and body.startswith(JFIF):
            others.append((marker, body[:12] + b"\0\0"))  # less its thumbnail
        elif marker == APP14 and body.startswith(b"Adobe"):
            others.append((marker, body[:11] + b"\1"))  # lossy results are always YCbCr
        elif _is_metadata(marker) and not body.startswith(STALE):
            others.append((marker, body))
    parts["icc"] = [part[2:] for part in sorted(parts["icc"])]  # each starts with its number
    others += [(APP1, FIELDS["xmp"][1] + packet) for packet in parts["xmp"][1:]]
    del parts["xmp"][1:]
    exif, packet, icc, photoshop = (b"".join(parts[name]) for name in FIELDS)
    jfif = next((body for _, body in others if body.startswith(JFIF)), b"").ljust(12, b"\0")
    unit, *density = struct.unpack_from(">BHH", jfif, 7)
    across, down = (round(dots * {1: 1, 2: 2.54}.get(unit, 0)) for dots in density)
    dots = (across, down) if across and down else None
    lost = (CREDENTIALS,) if credentials else ()
    return Metadata(exif, icc, packet, photoshop, dots, jpeg_segments=tuple(others), lost=lost)


def _credentials(segments: list[Segment]) -> set[bytes]:
    """How the segments of each C2PA box begin. Only the first of them says what the box is."""
    return {body[:4] for marker, body in segments if marker == APP11 and b"jumdc2pa" in body[:40]}


def _write_metadata(metadata: Metadata) -> Iterator[Segment]:
    xmp_room = SEGMENT_ROOM - len(FIELDS["xmp"][1])
    if len(metadata.xmp) > xmp_room:  # it has grown, and a packet can have only one extension
        metadata = for_other_formats(metadata)
    yield from (segment for segment in metadata.jpeg_segments if segment[0] == APP0)
    if metadata.dots_an_inch and not metadata.jpeg_segments:
        yield (
            APP0,
            JFIF + struct.pack(">3B2H2x", 1, 1, 1, *(min(n, 65535) for n in metadata.dots_an_inch)),
        )
    packet, extension = xmp.split(metadata.xmp, xmp_room)
    metadata = replace(metadata, xmp=packet)
    for name, (marker, header) in FIELDS.items():
        value, room = getattr(metadata, name), SEGMENT_ROOM - len(header) - 2 * (name == "icc")
        parts = [value[at : at + room] for at in range(0, len(value), room)]
        if len(parts) > {"xmp": 1, "icc": 255}.get(name, len(parts)):
            raise FileError(f"JPEG cannot hold its {len(value)} bytes of {name.upper()}")
        for number, part in enumerate(parts, 1):
            yield marker, header + (bytes([number, len(parts)]) if name == "icc" else b"") + part
    digest, room = xmp.digest(extension), SEGMENT_ROOM - len(XMP_EXTENSION) - EXTENSION_PLACE.size
    for at in range(0, len(extension), room):
        place = EXTENSION_PLACE.pack(digest, len(extension), at)
        yield APP1, XMP_EXTENSION + place + extension[at : at + room]
    yield from (segment for segment in metadata.jpeg_segments if segment[0] != APP0)
