"""The metadata of a cropped or straightened photo. What holds only for the whole is named."""

import re
import struct
from contextlib import suppress
from dataclasses import replace

import numpy as np

from uieplug.media import xmp
from uieplug.media.framing import PixelMap
from uieplug.media.photo import jpeg, scaled_tags
from uieplug.media.photo.base import Metadata
from uieplug.media.photo.carrying import STEREO_CHUNK, STEREO_MARK, STEREO_SEGMENT
from uieplug.media.photo.ifd import ASCII, DOUBLE, Directory, Entry, Structure
from uieplug.media.photo.metadata import photoshop_blocks
from uieplug.media.photo.scaled_tags import MATRIX, PIXEL_SCALE, RPC, TIE_POINTS
from uieplug.media.photo.tiff_description import for_crop
from uieplug.media.photo.tiff_tags import DESCRIPTION

REGIONS, LENS, PANORAMA = (
    "its marked regions",
    "its lens's calibration",
    "its panorama's projection",
)
XMP_OF_THE_WHOLE = {
    REGIONS: rb"mwg-rs:Regions|MP:RegionInfo|Iptc4xmpExt:ImageRegion|acdsee-rs:Regions"
    rb"|apple-fi:Regions|exif:Subject(?:Area|Location)",
    "the second picture or depth map inside its XMP": rb"G(?:Image|Depth):\w+",
    # Pix4D's, which survey cameras write, and RealityCapture's.
    LENS: rb"Camera:(?:PrincipalPoint|Vignetting\w+)|xcr:(?:PrincipalPoint[UV]|FocalLength35mm)",
}
PHOTOSHOP_PATHS = range(2000, 3000)
IMAGEJ_SIZES, IMAGEJ_NOTES = 50838, 50839
IMAGEJ_REGIONS = b"roi ", b"over", b" ior", b"revo"  # in either byte order
# A JPEG's start. Some makers overwrite its first byte.
PREVIEW = re.compile(rb"\xd8\xff(?:\xdb\0[\x43\x84\xc5]|\xe0\0\x10JFIF|\xc4\x01\xa2|\xc0\0\x11)")
PAGE_CHUNKS = b"oFFs", b"vpAg", b"caNv"


def cut_metadata(metadata: Metadata, moves: PixelMap) -> Metadata:
    metadata = jpeg.for_other_formats(metadata)  # a second picture lies in XMP's extension
    packet, lost = without_the_whole(metadata.xmp, moves)
    exif, blocks = _main_tags(metadata.exif, moves, lost), photoshop_blocks(metadata.photoshop)
    names = {name for name, _ in metadata.png_chunks}
    segments = tuple(s for s in metadata.jpeg_segments if not s[1].startswith(STEREO_SEGMENT))
    lost += ["its Photoshop paths"] * any(id in PHOTOSHOP_PATHS for id, _, _ in blocks)
    lost += [STEREO_MARK] * (STEREO_CHUNK in names or segments != metadata.jpeg_segments)
    # A preview may go on in further segments of its kind.
    previews = {marker for marker, body in segments if PREVIEW.search(body)}
    lost += ["its maker's segments with a preview"] * bool(previews)
    lost += ["its place on a page"] * bool(names.intersection(PAGE_CHUNKS))
    metadata = replace(
        metadata,
        exif=_without_previews(exif),
        xmp=packet,
        photoshop=b"".join(whole for id, whole, _ in blocks if id not in PHOTOSHOP_PATHS),
        jpeg_segments=tuple(s for s in segments if s[0] not in previews),
        png_chunks=tuple(
            c for c in metadata.png_chunks if c[0] not in (STEREO_CHUNK, *PAGE_CHUNKS)
        ),
        lost=tuple(dict.fromkeys([*metadata.lost, *lost])),
    )
    return scaled_tags.scaled_metadata(metadata, moves)


def without_the_whole(packet: bytes, moves: PixelMap) -> tuple[bytes, list[str]]:
    """XMP less what `scaled_xmp` cannot make true, and that in words."""
    untrue, lost = dict(XMP_OF_THE_WHOLE), []
    if moves.is_turned:
        untrue[LENS] += rb"|drone-dji:DewarpData"
    area = scaled_tags.numbers_in(packet, scaled_tags.XMP_AREA)
    if moves.is_turned or tuple(area) != moves.old:  # else it says which part of a sphere it is
        untrue[PANORAMA] = rb"GPano:\w+"
    for what, names in untrue.items():
        before, packet = packet, xmp.without(packet, names)
        lost += [what] * (packet != before)
    return packet, lost


def _without_previews(exif: bytes) -> bytes:
    """A maker note's would still show what was cut away. They are blanked, so no offset moves."""
    edited, end = bytearray(exif), 0
    while (found := PREVIEW.search(exif, end)) and (end := exif.find(b"\xff\xd9", found.end())) > 0:
        edited[found.start() : end] = bytes(end - found.start())
    return bytes(edited)


def _main_tags(exif: bytes, moves: PixelMap, lost: list[str]) -> bytes:
    """Those of TIFF that must be rewritten at another length. It adds to `lost`."""
    with suppress(struct.error):  # damaged EXIF is passed on as it came
        structure = Structure(exif)
        before = structure.directory()
        tags = dict(before)
        if (old := tags.get(DESCRIPTION)) and (
            text := for_crop(old.value, *moves.new)
        ) != old.value:
            tags[DESCRIPTION] = Entry(ASCII, text)
        if (notes := tags.get(IMAGEJ_NOTES)) and any(n in notes.value[:64] for n in IMAGEJ_REGIONS):
            tags = {tag: e for tag, e in tags.items() if tag not in (IMAGEJ_SIZES, IMAGEJ_NOTES)}
            lost.append(REGIONS)
        if moves.is_turned:
            lost += ["its RPC camera model"] * bool(tags.pop(RPC, None))
            _place_by_matrix(tags, structure.order)
        return exif if tags == before else structure.finish(tags)
    return exif


def _place_by_matrix(tags: Directory, order: str) -> None:
    """GeoTIFF's pixel scale can only state a picture whose rows run from west to east."""
    if PIXEL_SCALE in tags and TIE_POINTS in tags:
        across, down, up = struct.unpack_from(f"{order}3d", tags.pop(PIXEL_SCALE).value)
        point = np.array(struct.unpack_from(f"{order}6d", tags.pop(TIE_POINTS).value))
        matrix = np.diag([across, -down, up, 1])
        matrix[:3, 3] = point[3:] - matrix[:3, :3] @ point[:3]
        tags[MATRIX] = Entry(DOUBLE, matrix.astype(f"{order}f8").tobytes())
