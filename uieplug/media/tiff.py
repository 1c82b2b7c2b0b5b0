"""TIFF. Its descriptive tags, GeoTIFF's among them, travel as EXIF, which is built alike."""

import io
import math
import struct
import zlib
from contextlib import suppress

import numpy as np
import tifffile

from uieplug.errors import FileError
from uieplug.media.colour import LINEAR
from uieplug.media.ifd import BYTE, LONG, RATIONAL, SHORT, UNDEFINED, Directory, Entry, Structure
from uieplug.media.metadata import (
    EXIF_DIRECTORY,
    GPS_DIRECTORY,
    INTEROPERABILITY_DIRECTORY,
    PHOTOSHOP_IPTC,
    iptc_block,
    photoshop_blocks,
)
from uieplug.media.photo import Metadata, Photo, Pixels, check_size, convert, white

XMP, IPTC, PHOTOSHOP, ICC, MAKER_NOTE, NO_DATA = 700, 33723, 34377, 34675, 37500, 42113
SUB_DIRECTORIES = (EXIF_DIRECTORY, GPS_DIRECTORY, INTEROPERABILITY_DIRECTORY)
LAYERS, X_RESOLUTION, RESOLUTION_UNIT, INCH = 37724, 282, 296, 2
# How the old samples were stored.
LAYOUT_TAGS = {254, 255, 256, 257, 258, 259, 262, 263, 266, 273, 277, 278, 279, 280, 281, 284, 317}
LAYOUT_TAGS |= {320, 322, 323, 324, 325, 330, 338, 339, 340, 341, 347, *range(512, 522), 529, 530}
LAYOUT_TAGS |= {531, 532}
FARTHEST_MAKER_NOTE = 32 << 10
STRIP_BYTES = 1 << 20
INVERTED_GREY, GREY, RGB, PALETTE, YCBCR = 0, 1, 2, 3, 6
PREMULTIPLIED = 1


def decode(data: bytes) -> Photo:
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            channels = _read_channels(file, len(data))
    except (FileError, MemoryError):
        raise
    except Exception as error:  # each of its codecs has an error type of its own
        raise FileError(f"damaged TIFF: {error}") from error

    structure = Structure(data)
    tags = structure.read(structure.first)[0]
    if LAYERS in tags:
        raise FileError("it has Photoshop layers, which would be lost; flatten it first")
    blobs = {
        tag: tags.pop(tag).value if tag in tags else b"" for tag in (XMP, IPTC, PHOTOSHOP, ICC)
    }
    photoshop = blobs[PHOTOSHOP]
    if blobs[IPTC] and all(id != PHOTOSHOP_IPTC for id, _, _ in photoshop_blocks(photoshop)):
        photoshop += iptc_block(blobs[IPTC])
    exif = extract_exif(structure, {t: entry for t, entry in tags.items() if t not in LAYOUT_TAGS})
    return Photo.from_channels(
        channels,
        metadata=Metadata(exif, blobs[ICC], blobs[XMP], photoshop),
        no_data=float(tags[NO_DATA].value.rstrip(b"\0")) if NO_DATA in tags else None,
        colour_codes=(1, LINEAR) if channels.dtype.kind == "f" else None,
    )


def _read_channels(file: tifffile.TiffFile, file_size: int) -> Pixels:
    page = file.pages.first
    if pictures := sum(not getattr(other, "is_reduced", False) for other in file.pages[1:]):
        raise FileError(f"it has {pictures + 1} pages, and only the first could be kept")
    check_size(page.imagewidth, page.imagelength * page.imagedepth)
    is_colour = page.photometric == RGB or (page.photometric == YCBCR and page.compression == 7)
    counts = (
        (3, 4)
        if is_colour
        else {GREY: (1, 2), INVERTED_GREY: (1,), PALETTE: (1,)}.get(page.photometric, ())
    )
    if page.samplesperpixel not in counts or page.imagedepth > 1:
        raise FileError("it is not grey or RGB, with or without alpha")
    ends = [at + size for at, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
    if len(ends) < math.prod(page.chunked) or max(ends) > file_size:
        raise FileError("damaged TIFF: it is cut off")

    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    channels = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
    if page.photometric == PALETTE and page.colormap is not None:
        return convert(page.colormap.T[channels[..., 0].astype(np.intp)], np.uint8)
    whole = channels.dtype in (np.uint8, np.uint16) and page.bitspersample == 8 * channels.itemsize
    if not (whole or channels.dtype.kind == "f"):
        raise FileError(f"its {page.bitspersample}-bit {channels.dtype} samples are not supported")
    if PREMULTIPLIED in page.extrasamples:
        alpha = channels[..., -1:] / np.float32(white(channels.dtype))
        straight = channels[..., :-1] / np.where(alpha > 0, alpha, 1) / white(channels.dtype)
        channels[..., :-1] = convert(straight, channels.dtype)
    return white(channels.dtype) - channels if page.photometric == INVERTED_GREY else channels


def extract_exif(source: Structure, tags: Directory) -> bytes:
    """A structure of its own for `tags` and the directories that they point to."""
    target = Structure(source.empty_header())

    def copy(directory: Directory, allowed: tuple[int, ...]) -> Directory:
        copied = {
            tag: Entry(e.type, e.value)
            for tag, e in directory.items()
            if tag not in SUB_DIRECTORIES
        }
        note = directory.get(MAKER_NOTE)
        # Many maker notes point into themselves from the file's start, so they must stay put.
        if note and note.offset and len(target.data) <= note.offset <= FARTHEST_MAKER_NOTE:
            target.data = bytearray(target.data).ljust(note.offset, b"\0") + note.value
            copied[MAKER_NOTE] = note
        for tag in sorted(directory.keys() & allowed):
            with suppress(struct.error, KeyError):
                inner = source.read(source.number(directory[tag]))[0]
                offset = target.append_directory(copy(inner, allowed[allowed.index(tag) + 1 :]))
                copied[tag] = target.numbers(LONG, offset)
        return copied

    return target.finish(copy(tags, SUB_DIRECTORIES)) if tags else b""


def encode(photo: Photo) -> bytes:
    """Deflate-compressed strips, appended to the EXIF so that none of its offsets moves."""
    metadata, structure, tags = photo.metadata, Structure(), {}
    with suppress(struct.error):
        exif = Structure(metadata.exif)
        structure, tags = exif, exif.read(exif.first)[0]
    tags = {tag: entry for tag, entry in tags.items() if tag not in LAYOUT_TAGS}

    channels = photo.channels(np.uint8, np.uint16, np.float16, np.float64, np.float32)
    height, width, count = channels.shape
    is_float, rows = channels.dtype.kind == "f", max(1, STRIP_BYTES // channels[0].nbytes)
    offsets, sizes = [], []
    for strip in np.split(channels, range(rows, height, rows)):
        values = strip if is_float else np.diff(strip, axis=1, prepend=np.zeros_like(strip[:, :1]))
        packed = zlib.compress(
            values.astype(channels.dtype.newbyteorder(structure.order)).tobytes(), 1
        )
        offsets.append(structure.append(packed))
        sizes.append(len(packed))
    if len(structure.data) > 0xFF000000:
        raise FileError("the result is over TIFF's limit of 4 GB")

    longs = {256: [width], 257: [height], 273: offsets, 278: [rows], 279: sizes}
    shorts = {258: [8 * channels.itemsize] * count, 259: [8], 262: [GREY if photo.grey else RGB]}
    shorts |= {
        277: [count],
        284: [1],
        317: [1 if is_float else 2],
        339: [3 if is_float else 1] * count,
    }
    shorts |= {} if photo.alpha is None else {338: [2]}
    tags |= {tag: structure.numbers(LONG, *values) for tag, values in longs.items()}
    tags |= {tag: structure.numbers(SHORT, *values) for tag, values in shorts.items()}
    if metadata.dots_an_inch and X_RESOLUTION not in tags:
        for tag, dots in enumerate(metadata.dots_an_inch, X_RESOLUTION):
            tags[tag] = Entry(RATIONAL, structure.numbers(LONG, dots, 1).value)
        tags[RESOLUTION_UNIT] = structure.numbers(SHORT, INCH)
    iptc = b"".join(
        body for id, _, body in photoshop_blocks(metadata.photoshop) if id == PHOTOSHOP_IPTC
    )
    blobs = {XMP: Entry(BYTE, metadata.xmp), ICC: Entry(UNDEFINED, metadata.icc)}
    blobs |= {
        IPTC: Entry(LONG, iptc + bytes(-len(iptc) % 4)),
        PHOTOSHOP: Entry(BYTE, metadata.photoshop),
    }
    return structure.finish(tags | {tag: entry for tag, entry in blobs.items() if entry.value})
