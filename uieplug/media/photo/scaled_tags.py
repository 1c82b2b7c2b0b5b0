"""The metadata that counts in pixels, made true of a resized photo.

Photogrammetry takes the focal length in pixels from it, a GIS the place of each pixel, and a
panorama viewer the field of view. EXIF is changed in place, so that no offset moves.
"""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from uieplug.media.photo.base import Metadata
from uieplug.media.photo.exif import EXIF_DIRECTORY
from uieplug.media.photo.ifd import LONG, RATIONAL, SHORT, Directory, Structure
from uieplug.media.photo.tiff_description import IMAGEJ
from uieplug.media.photo.tiff_tags import DESCRIPTION, HEIGHT, WIDTH, X_RESOLUTION, Y_RESOLUTION
from uieplug.media.photo.trailer import INSTA360
from uieplug.media.pixels import Pixels

RESOLUTIONS, MAIN_SIZES = (X_RESOLUTION, Y_RESOLUTION), (WIDTH, HEIGHT)
SHOT_SIZES, FOCAL_PLANE, SUBJECT = (0xA002, 0xA003), (0xA20E, 0xA20F), (0x9214, 0xA214)
PIXEL_SCALE, TIE_POINTS, MATRIX, GEO_KEYS, RPC = 33550, 33922, 34264, 34735, 50844
PIXEL_IS_POINT = (1025, 0, 1, 2)  # the GeoTIFF key by which whole numbers are pixels' centres
NUMBER_TYPES = {SHORT: "u2", LONG: "u4", RATIONAL: "u4", 12: "f8"}

# XMP's properties, each as a pair: across and down.
XMP_SIZES = (rb"exif:PixelXDimension|tiff:ImageWidth", rb"exif:PixelYDimension|tiff:ImageLength")
XMP_FOCAL_PLANE = (rb"exif:FocalPlaneXResolution", rb"exif:FocalPlaneYResolution")
XMP_LENGTHS = (
    rb"GPano:\w+(?:Width|Left)(?:Pixels)?|drone-dji:Calibrated(?:FocalLength|OpticalCenterX)",
    rb"GPano:\w+(?:Height|Top)(?:Pixels)?|drone-dji:CalibratedOpticalCenterY",
)
NUMBER = rb"[-+]?\d{1,20}(?:[./]\d{1,30})?"

Size = tuple[int, int]  # width and height


def scaled_metadata(metadata: Metadata, old: Size, new: Size) -> Metadata:
    scale = np.divide(new, old)
    chunks = tuple(
        (name, _pixel_size(body, scale) if name == b"sCAL" else body)
        for name, body in metadata.png_chunks
    )
    exif, xmp = _exif(metadata.exif, old, new), _xmp(metadata.xmp, old, new)
    lost = metadata.lost + (INSTA360,) * bool(metadata.insta360)  # it counts in the old pixels
    return replace(metadata, exif=exif, xmp=xmp, png_chunks=chunks, insta360=b"", lost=lost)


class _Numbers:
    """The numbers in an EXIF directory, as arrays that write through to its bytes."""

    def __init__(self, structure: Structure, directory: Directory) -> None:
        self._arrays = {
            tag: np.frombuffer(structure.data, dtype, len(entry.value) // dtype.itemsize, at)
            for tag, entry in directory.items()
            if entry.type in NUMBER_TYPES and (at := entry.offset) is not None
            for dtype in [np.dtype(structure.order + NUMBER_TYPES[entry.type])]
        }

    def __getitem__(self, tag: int) -> Pixels:
        return self._arrays.get(tag, np.zeros(0))

    def set(self, tag: int, value: int) -> None:
        self[tag][:1] = min(value, 2 ** (8 * self[tag].itemsize) - 1)

    def scale_fraction(self, tag: int, factor: float) -> None:
        if len(self[tag]) == 2 and self[tag][1] and self[tag].dtype.kind == "u":
            value = Fraction(*self[tag].tolist()) * Fraction(factor)
            largest = 2 ** (8 * self[tag].itemsize) - 1
            if value < largest:
                near = value.limit_denominator(largest // (int(value) + 1))
                self[tag][:] = near.as_integer_ratio()


def _exif(exif: bytes, old: Size, new: Size) -> bytes:
    edited, scale = bytearray(exif), np.divide(new, old)
    with suppress(struct.error, KeyError):  # damaged EXIF is passed on as it came
        structure = Structure(edited)
        directory = structure.directory()
        main = _Numbers(structure, directory)
        _move_on_the_map(main, scale)
        for axis in range(2):
            main.set(MAIN_SIZES[axis], new[axis])
            # Elsewhere the resolution is for print, but ImageJ keeps its scale bar's there.
            if DESCRIPTION in directory and directory[DESCRIPTION].value.startswith(IMAGEJ):
                main.scale_fraction(RESOLUTIONS[axis], scale[axis])

        shot = _Numbers(structure, structure.directory(EXIF_DIRECTORY))
        stated = [int(shot[tag][:1].sum()) for tag in SHOT_SIZES]
        factors = _since_the_camera(stated, old, new)
        for axis in range(2):
            shot.set(SHOT_SIZES[axis], new[axis])
            shot.scale_fraction(FOCAL_PLANE[axis], factors[axis])
        for tag in SUBJECT:
            shot[tag][:] = (shot[tag] * np.resize(factors, len(shot[tag]))).round()
    return bytes(edited)


def _since_the_camera(stated: list[int], old: Size, new: Size) -> Pixels:
    """The scale from the size that the tags state, if an earlier program only shrank the photo."""
    is_shrunk = min(stated) > 0 and abs(old[0] * stated[1] / stated[0] - old[1]) <= 1
    return np.divide(new, stated if is_shrunk and stated[0] > old[0] else old)


def _move_on_the_map(tags: _Numbers, scale: Pixels) -> None:
    def doubles(tag: int, count: int) -> Pixels:
        found = tags[tag] if tags[tag].dtype.kind == "f" else np.zeros(0)
        return found[: len(found) // count * count].reshape(-1, count)

    keys = tags[GEO_KEYS].tolist()
    is_point = any(tuple(keys[at : at + 4]) == PIXEL_IS_POINT for at in range(4, len(keys), 4))
    half = 0.5 if is_point else 0
    doubles(PIXEL_SCALE, 3)[:, :2] /= scale
    points = doubles(TIE_POINTS, 6)[:, :2]
    points[:] = (points + half) * scale - half
    for matrix in doubles(MATRIX, 16).reshape(-1, 4, 4):
        matrix[:, 3] += matrix[:, :2] @ (half / scale - half)
        matrix[:, :2] /= scale
    for model in doubles(RPC, 92):  # rows come first, and count from pixels' centres
        model[2:4] = (model[2:4] + 0.5) * scale[::-1] - 0.5
        model[7:9] *= scale[::-1]


def _xmp(packet: bytes, old: Size, new: Size) -> bytes:
    def pattern(names: bytes) -> re.Pattern[bytes]:
        return re.compile(rb"""((?<=[\s<])(?:%s)(?:\s*=\s*["']|>)\s*)(%s)""" % (names, NUMBER))

    def changed(text: bytes, names: bytes, change: Callable[[bytes], bytes]) -> bytes:
        return pattern(names).sub(lambda found: found[1] + change(found[2]), text)

    found = [pattern(names).search(packet) for names in XMP_SIZES]
    stated = [int(size[2]) if size and size[2].isdigit() else 0 for size in found]
    scale, factors = np.divide(new, old), _since_the_camera(stated, old, new)
    for axis in range(2):
        packet = pattern(XMP_SIZES[axis]).sub(rb"\g<1>%d" % new[axis], packet)
        packet = changed(packet, XMP_FOCAL_PLANE[axis], _times(factors[axis]))
        packet = changed(packet, XMP_LENGTHS[axis], _times(scale[axis]))

    def dewarp(found: re.Match[bytes]) -> bytes:
        """DJI's lens model begins with two focal lengths and the centre's offset."""
        lengths = zip(found[2].split(b","), np.tile(scale, 2), strict=True)
        return found[1] + b",".join(_times(factor)(length) for length, factor in lengths)

    four = b",".join([NUMBER] * 4)
    return re.sub(rb"(drone-dji:DewarpData[^;<]{1,40};\s*)(%s)" % four, dewarp, packet)


def _times(factor: float) -> Callable[[bytes], bytes]:
    """Whole numbers stay whole, and fractions stay fractions."""

    def scaled(number: bytes) -> bytes:
        above, is_fraction, below = number.partition(b"/")
        if is_fraction:
            return b"%d/%d" % (round(1000 * int(above) * factor), 1000 * int(below))
        value = float(number) * factor
        return b"%.6f" % value if b"." in number else b"%d" % round(value)

    return scaled


def _pixel_size(chunk: bytes, scale: Pixels) -> bytes:
    with suppress(ValueError):
        width, height = (float(side) for side in chunk[1:].split(b"\0"))
        return chunk[:1] + b"%.12g\0%.12g" % (width / scale[0], height / scale[1])
    return chunk
