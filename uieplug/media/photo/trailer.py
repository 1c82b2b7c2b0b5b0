"""Naming what lies behind a picture's end. It belongs to the old pixels, and is not carried."""

import struct
from contextlib import suppress

from uieplug.media.photo.ifd import Structure

VIDEO, GAIN_MAP = "its motion photo's video", "its HDR gain map"
PICTURES = "the further pictures in its file"
MPF, MP_ENTRIES = b"MPF\0", 0xB002
PREVIEW_CLASS, STEREO_VIEW = 1, 0x020002
GAIN_MAP_SIGNS = (b"hdr-gain-map", b"hdrgainmap", b"urn:iso:std:iso:ts:21496")
INSTA360 = "its Insta360 stitching data"
INSTA360_MARK = b"8db42d694ccc418790edff439fe026bf"  # with which that ends
SLACK = 16  # cameras leave a few stray bytes behind the end


def describe(trailer: bytes, index: bytes = b"") -> tuple[str, ...]:
    """`index` is a JPEG's list of its further pictures. Previews count as thumbnails do."""
    found, unexplained = [], len(trailer.translate(None, b"\0\xff"))
    pictures, listed = _further_pictures(index), 0
    is_gain_map = any(sign in trailer for sign in GAIN_MAP_SIGNS)
    kinds = [kind for kind, _ in pictures if kind >> 16 != PREVIEW_CLASS]
    if is_gain_map:
        found.append(GAIN_MAP)
    if STEREO_VIEW in kinds:
        found.append("the other view of its stereo pair")
    elif len(kinds) > is_gain_map:
        found.append(PICTURES)
    if b"ftyp" in trailer and b"moov" in trailer:
        found.append(VIDEO)
    if pictures:
        listed = sum(size for _, size in pictures)
        unexplained = min(unexplained, len(trailer.strip(b"\0\xff")) - listed)
    if not found and unexplained > SLACK:
        found.append(f"the {len(trailer) - listed} bytes behind its picture")
    return tuple(found) if trailer else ()


def _further_pictures(index: bytes) -> list[tuple[int, int]]:
    """The type and size of each, as CIPA DC-007 gives them."""
    with suppress(struct.error, KeyError):
        structure = Structure(index.removeprefix(MPF))
        entries = structure.directory()[MP_ENTRIES].value
        found = struct.iter_unpack(f"{structure.order}II8x", entries[16:])
        return [(flags & 0xFFFFFF, size) for flags, size in found]
    return []
