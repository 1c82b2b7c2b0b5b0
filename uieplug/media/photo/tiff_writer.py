"""Writing a TIFF. Its directories and strips follow the EXIF, so that no offset in that moves."""

import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple, cast

import imagecodecs
import numpy as np

from uieplug.errors import FileError
from uieplug.media.photo import gdal_tag
from uieplug.media.photo import tiff_tags as tag
from uieplug.media.photo.base import Photo, Pieces
from uieplug.media.photo.exif import EXIF_DIRECTORY, GPS_DIRECTORY
from uieplug.media.photo.ifd import (
    ASCII,
    BYTE,
    LONG,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Directory,
    Entry,
    Structure,
)
from uieplug.media.photo.metadata import ORIENTATION
from uieplug.media.photo.tiff_description import for_shape
from uieplug.media.pixels import Pixels, bytes_of, interleaved, planes_of
from uieplug.runtime import threads

STRIP_BYTES, LARGEST_STRIPS = 1 << 20, 0xFF000000
TRIAL_BYTES, TRIAL_EVERY, MOST_TRIALS, WORTH_DEFLATING = 1 << 10, 1 << 17, 127, 0.85
ALIGNMENT = 8  # so that unpacked samples can be read in place
HIGHEST_VALUES = {ORIENTATION: 8, tag.RESOLUTION_UNIT: 3}
INCH, AS_DIFFERENCES, MASK_SUBFILE = 2, 2, 4


class _Page(NamedTuple):
    tags: Directory
    strips: Pieces


def encode(photo: Photo) -> Pieces:
    exif, tags = Structure(), {}
    with suppress(struct.error):
        own = Structure(photo.metadata.exif)
        exif, tags = own, own.directory()
    tags = {number: entry for number, entry in tags.items() if _is_fit(number, entry, exif)}
    pages = [_picture(photo, exif, _with_metadata(tags, photo, exif))]
    if photo.coverage is not None:
        pages.append(_mask(photo.coverage, exif))
    strips = [strip for page in pages for strip in page.strips]
    if len(exif.data) + sum(map(len, strips)) > LARGEST_STRIPS:
        raise FileError("the result is over TIFF's limit of 4 GB")
    size = len(_head(exif, pages, 0))
    start = size + -size % ALIGNMENT
    return [_head(exif, pages, start).ljust(start, b"\0"), *strips]


def _head(exif: Structure, pages: list[_Page], start: int) -> bytes:
    """All that comes before the strips, if they lie at `start`."""
    head, directories = Structure(bytes(exif.data)), []
    for tags, strips in pages:
        *offsets, start = accumulate(map(len, strips), initial=start)
        places = {tag.STRIP_OFFSETS: offsets, tag.STRIP_SIZES: list(map(len, strips))}
        directories.append(tags | _entries(head, LONG, places))
    return head.finish(directories[0], *map(head.append_directory, directories[1:]))


def _is_fit(number: int, entry: Entry, exif: Structure) -> bool:
    """A JPEG's readers overlook faults in EXIF for which libtiff refuses the whole file."""
    try:
        if number in (EXIF_DIRECTORY, GPS_DIRECTORY):
            return bool(exif.read(exif.number(entry))[0])
        if number in HIGHEST_VALUES:
            return 1 <= exif.number(entry) <= HIGHEST_VALUES[number]
    except struct.error:
        return False
    return number not in tag.LAYOUT_TAGS


def _with_metadata(tags: Directory, photo: Photo, exif: Structure) -> Directory:
    metadata, defaults = photo.metadata, {}
    # It outlives --strip-metadata, or the holes would show.
    if photo.no_data not in (None, gdal_tag.no_data_value(_gdal(tags))):
        defaults[tag.NO_DATA] = Entry(ASCII, b"%.17g\0" % photo.no_data)
    if iptc := tag.iptc_in(metadata.photoshop):
        defaults[tag.IPTC] = Entry(LONG, iptc + bytes(-len(iptc) % 4))
    blocks = {
        tag.XMP: Entry(BYTE, metadata.xmp),
        tag.ICC: Entry(UNDEFINED, metadata.icc),
        tag.PHOTOSHOP: Entry(BYTE, metadata.photoshop),
    }
    if metadata.dots_an_inch and tag.X_RESOLUTION not in tags:
        for number, dots in enumerate(metadata.dots_an_inch, tag.X_RESOLUTION):
            blocks[number] = Entry(RATIONAL, exif.numbers(LONG, dots, 1).value)
        blocks[tag.RESOLUTION_UNIT] = exif.numbers(SHORT, INCH)
    return defaults | tags | {number: entry for number, entry in blocks.items() if entry.value}


def _gdal(tags: Directory) -> bytes:
    return tags[tag.GDAL].value if tag.GDAL in tags else b""


def _picture(photo: Photo, exif: Structure, tags: Directory) -> _Page:
    if (places := gdal_tag.colour_places(_gdal(tags))) and places != gdal_tag.RGB_ORDER:
        planes = planes_of(photo.pixels)
        photo = replace(photo, pixels=interleaved(planes[at] for at in np.argsort(places)))
    channels = photo.channels(np.uint8, np.uint16, np.float16, np.float64, np.float32)
    colours, extra = 1 if photo.grey else 3, [tag.UNSPECIFIED] * len(photo.bands)
    if photo.bands:
        planes = planes_of(channels)
        before, after = photo.bands[: photo.alpha_at], photo.bands[photo.alpha_at :]
        channels = interleaved([*planes[:colours], *before, *planes[colours:], *after])
    if photo.alpha is not None:
        extra.insert(photo.alpha_at, tag.ALPHA)
    is_float, (_, width, count) = channels.dtype.kind == "f", channels.shape
    if tag.DESCRIPTION in tags:
        old = tags[tag.DESCRIPTION]
        if (new := for_shape(old.value, *channels.shape)) != old.value:
            tags = tags | {tag.DESCRIPTION: Entry(ASCII, new)}
    shorts = {
        tag.BITS: [8 * channels.itemsize] * count,
        tag.PHOTOMETRIC: [tag.GREY if photo.grey else tag.RGB],
        tag.SAMPLES: [count],
        tag.SAMPLE_FORMAT: [tag.FLOAT if is_float else tag.WHOLE] * count,
        tag.PREDICTOR: [] if is_float else [AS_DIFFERENCES],
        tag.EXTRA_SAMPLES: extra,
    }
    is_packed = not is_float or (photo.is_packed and _shrinks(bytes_of(channels)))
    return _page(channels, width, exif, tags | _entries(exif, SHORT, shorts), is_packed)


def _mask(coverage: Pixels, exif: Structure) -> _Page:
    shorts = {tag.BITS: [1], tag.PHOTOMETRIC: [tag.MASK], tag.SAMPLES: [1]}
    tags = _entries(exif, SHORT, shorts) | {tag.SUBFILE_TYPE: exif.numbers(LONG, MASK_SUBFILE)}
    return _page(np.packbits(coverage, axis=1), coverage.shape[1], exif, tags, is_packed=True)


def _page(samples: Pixels, width: int, exif: Structure, tags: Directory, is_packed: bool) -> _Page:
    height, rows = len(samples), max(1, STRIP_BYTES // samples[0].nbytes)
    parts = np.split(samples, range(rows, height, rows))
    stored = samples.dtype.newbyteorder(exif.order)
    if is_packed:
        pack = partial(_packed, stored=stored, as_differences=tag.PREDICTOR in tags)
        with ThreadPoolExecutor(threads.count()) as pool:
            strips: Pieces = list(pool.map(pack, parts))
    else:
        strips = [bytes_of(part.astype(stored, copy=False)) for part in parts]
    longs = {tag.WIDTH: [width], tag.HEIGHT: [height], tag.STRIP_ROWS: [rows]}
    shorts = {tag.COMPRESSION: [tag.DEFLATE if is_packed else tag.UNCOMPRESSED], tag.PLANAR: [1]}
    return _Page(tags | _entries(exif, LONG, longs) | _entries(exif, SHORT, shorts), strips)


def _entries(exif: Structure, type: int, numbers: dict[int, list[int]]) -> Directory:
    return {number: exif.numbers(type, *values) for number, values in numbers.items() if values}


def _packed(strip: Pixels, stored: np.dtype[np.generic], as_differences: bool) -> bytes:
    if as_differences:
        strip = np.diff(strip, axis=1, prepend=np.zeros_like(strip[:, :1]))
    data = bytes_of(strip.astype(stored, copy=False))
    level = 1 if _shrinks(data) else 0
    return bytes(imagecodecs.deflate_encode(cast(bytes, data), level))  # any buffer will do


def _shrinks(data: memoryview) -> bool:
    """What would hardly do so, as noisy floats do not, is stored at a copy's speed."""
    step = max(TRIAL_EVERY, len(data) // MOST_TRIALS)
    trial = b"".join(data[at : at + TRIAL_BYTES] for at in range(0, len(data), step))
    return len(imagecodecs.deflate_encode(trial, 1)) < WORTH_DEFLATING * len(trial)
