"""The tags of a camera RAW file, as they are true of the picture developed from it."""

import struct
from contextlib import suppress

from uieplug.errors import FileError
from uieplug.media.bmff import boxes
from uieplug.media.photo import jpeg
from uieplug.media.photo.base import Metadata
from uieplug.media.photo.exif import Exif, values_of
from uieplug.media.photo.ifd import ASCII, LONG, SHORT, Entry, Structure
from uieplug.media.photo.maker_note import MakerNote
from uieplug.media.photo.metadata import COLOUR_SPACE, ORIENTATION
from uieplug.media.photo.tiff_tags import FILTER_TAGS, LAYOUT_TAGS, take_blocks

PANASONIC, PANASONIC_PREVIEW, FUJIFILM = b"IIU\0", 0x2E, b"FUJIFILMCCD-RAW"
MINOLTA, MINOLTA_TAGS = b"\0MRM", b"\0TTW"
CANON_TAGS = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")
XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
PRIVATE_DATA, WIDTH, HEIGHT, GAMMA, SRGB = 50740, 0xA002, 0xA003, 0xA500, 1

# Of DNG's own tags, these name the camera, the lens and the file. The rest tell how to develop it.
DNG_TAGS, DESCRIPTIVE_DNG_TAGS = range(50706, 53000), {50708, 50709, 50735, 50736, 50781, 50827}
# The colour filter, the claim to be TIFF/EP, and colours that are not sRGB's.
MOSAIC_TAGS = {*FILTER_TAGS, 37398, 301, 318, 319}
# TIFF/EP puts these in the first directory, but readers of a TIFF or JPEG look in EXIF's own.
SHOT_TAGS = {33434, 33437, 34850, 34852, *range(34855, 34870), *range(36864, 37387), 37396}
SHOT_TAGS |= {*range(37510, 37523), *range(40960, 42081)}


def developed_metadata(data: bytes, turn: int, width: int, height: int) -> Metadata:
    try:
        exif, xmp, photoshop = _cr3(data) if data.startswith(b"ftyp", 4) else _tiff_like(data)
    except (struct.error, KeyError, FileError):
        exif, xmp, photoshop = Exif(Structure().empty_header(), {}), b"", b""
    lost = () if exif.main or exif.shot else ("the RAW file's EXIF",)

    numbers = Structure(exif.header).numbers
    main = {tag: entry for tag, entry in exif.main.items() if _stays_true(tag)}
    exif.shot = {tag: main.pop(tag) for tag in main.keys() & SHOT_TAGS} | exif.shot
    exif.main = main | {ORIENTATION: numbers(SHORT, turn)}
    # The camera's colour setting, and these sizes, were those of its own JPEG.
    exif.shot.pop(GAMMA, None)
    exif.shot[COLOUR_SPACE] = numbers(SHORT, SRGB)
    exif.shot |= {WIDTH: numbers(LONG, width), HEIGHT: numbers(LONG, height)}
    if exif.interoperability:
        exif.interoperability[1] = Entry(ASCII, b"R98\0")
    return Metadata(exif.pack(), xmp=xmp, photoshop=photoshop, lost=lost)


def _stays_true(tag: int) -> bool:
    if tag in DNG_TAGS:
        return tag in DESCRIPTIVE_DNG_TAGS
    return tag not in LAYOUT_TAGS and tag not in MOSAIC_TAGS


def _tiff_like(data: bytes) -> tuple[Exif, bytes, bytes]:
    """EXIF, XMP and Photoshop's blocks. Two makers keep them in the JPEG preview."""
    if data.startswith(FUJIFILM):
        start, size = struct.unpack_from(">II", data, 84)
        return _of_preview(data[start : start + size])
    if data.startswith(MINOLTA):  # a TIFF structure in one of its blocks
        data = data[data.find(MINOLTA_TAGS) + 8 :]
    structure = Structure(data)
    tags = structure.directory()
    blocks = take_blocks(tags)
    if data.startswith(PANASONIC):
        if PANASONIC_PREVIEW in tags:
            exif, xmp, photoshop = _of_preview(tags[PANASONIC_PREVIEW].value)
            return exif, blocks.xmp or xmp, blocks.photoshop or photoshop
        # Its lower numbers are not TIFF's, but for the make and the model.
        tags = {tag: entry for tag, entry in tags.items() if tag in (271, 272) or tag >= 305}
    exif = Exif.read(structure, tags)
    if exif.note is None and PRIVATE_DATA in tags:
        exif.note = _private_note(tags[PRIVATE_DATA].value)
    return exif, blocks.xmp, blocks.photoshop


def _of_preview(preview: bytes) -> tuple[Exif, bytes, bytes]:
    metadata = jpeg.read_metadata(preview)
    return Exif.read(Structure(metadata.exif)), metadata.xmp, metadata.photoshop


def _private_note(private: bytes) -> MakerNote | None:
    """A DNG keeps the camera's maker note apart, as Pentax or as Adobe's converter wrote it."""
    if private.startswith((b"PENTAX \0", b"RICOH\0")):
        return MakerNote(private, 0)
    with suppress(struct.error):
        if private.startswith(b"Adobe\0MakN"):
            size, offset = struct.unpack_from(">I2xI", private, 10)
            return MakerNote(private[20 : 14 + size], offset)
    return None


def _cr3(data: bytes) -> tuple[Exif, bytes, bytes]:
    """Each directory is a TIFF structure of its own, in a box."""
    top = dict(boxes(memoryview(data)))
    parts = {name: bytes(body) for name, body in boxes(dict(boxes(top[b"moov"]))[CANON_TAGS])}
    exif = Exif.read(Structure(parts[b"CMT1"]))
    exif.shot, exif.gps = (
        values_of(Structure(parts[name]).directory()) if name in parts else {}
        for name in (b"CMT2", b"CMT4")
    )
    if note := parts.get(b"CMT3"):
        start = Structure(note).first
        exif.note = MakerNote(note[start:], start)
    return exif, bytes(top.get(XMP_BOX, b"")).rstrip(b"\0"), b""
