"""The metadata that counts in pixels, made true of a resized, cropped or straightened photo.

Photogrammetry takes the focal length in pixels from it, a GIS the place of each pixel, and a
panorama viewer the field of view. EXIF is changed in place, so that no offset moves.
"""

import re
import struct
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from uieplug.media.framing import PixelMap, Size
from uieplug.media.photo.base import Metadata
from uieplug.media.photo.exif import EXIF_DIRECTORY
from uieplug.media.photo.ifd import DOUBLE, LONG, RATIONAL, SHORT, Directory, Structure
from uieplug.media.photo.tiff_description import IMAGEJ
from uieplug.media.photo.tiff_tags import DESCRIPTION, HEIGHT, WIDTH, X_RESOLUTION, Y_RESOLUTION
from uieplug.media.photo.trailer import INSTA360
from uieplug.media.pixels import Pixels

RESOLUTIONS, MAIN_SIZES = (X_RESOLUTION, Y_RESOLUTION), (WIDTH, HEIGHT)
SHOT_SIZES, FOCAL_PLANE, SUBJECT = (0xA002, 0xA003), (0xA20E, 0xA20F), (0x9214, 0xA214)
FOCAL_LENGTH_35 = 0xA405
PIXEL_SCALE, TIE_POINTS, MATRIX, GEO_KEYS, RPC = 33550, 33922, 34264, 34735, 50844
PIXEL_IS_POINT = (1025, 0, 1, 2)  # the GeoTIFF key by which whole numbers are pixels' centres
NUMBER_TYPES = {SHORT: "u2", LONG: "u4", RATIONAL: "u4", DOUBLE: "f8"}

# XMP's properties, each as a pair: across and down.
XMP_SIZES = (rb"exif:PixelXDimension|tiff:ImageWidth", rb"exif:PixelYDimension|tiff:ImageLength")
XMP_FOCAL_PLANE = (rb"exif:FocalPlaneXResolution", rb"exif:FocalPlaneYResolution")
XMP_LENGTHS = (
    rb"GPano:FullPanoWidthPixels|drone-dji:CalibratedFocalLength",
    rb"GPano:FullPanoHeightPixels",
)
XMP_AREA = (rb"GPano:CroppedAreaImageWidthPixels", rb"GPano:CroppedAreaImageHeightPixels")
XMP_CORNER = (rb"GPano:CroppedAreaLeftPixels", rb"GPano:CroppedAreaTopPixels")
XMP_CENTRE = (rb"drone-dji:CalibratedOpticalCenterX", rb"drone-dji:CalibratedOpticalCenterY")
NUMBER = rb"[-+]?\d{1,20}(?:[./]\d{1,30})?"


def scaled_metadata(metadata: Metadata, moves: PixelMap) -> Metadata:
    """For a photo that is cut, `cut_metadata` first drops what this cannot make true."""
    chunks = tuple(
        (name, _pixel_size(body, moves.scale) if name == b"sCAL" else body)
        for name, body in metadata.png_chunks
    )
    exif, xmp = _exif(metadata.exif, moves), scaled_xmp(metadata.xmp, moves)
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


def _exif(exif: bytes, moves: PixelMap) -> bytes:
    edited, scale = bytearray(exif), moves.scale
    with suppress(struct.error, KeyError):  # damaged EXIF is passed on as it came
        structure = Structure(edited)
        directory = structure.directory()
        main = _Numbers(structure, directory)
        _move_on_the_map(main, moves)
        for axis in range(2):
            main.set(MAIN_SIZES[axis], moves.new[axis])
            # Elsewhere the resolution is for print, but ImageJ keeps its scale bar's there.
            if DESCRIPTION in directory and directory[DESCRIPTION].value.startswith(IMAGEJ):
                main.scale_fraction(RESOLUTIONS[axis], scale[axis])

        shot = _Numbers(structure, structure.directory(EXIF_DIRECTORY))
        earlier = _since_the_camera([int(shot[tag][:1].sum()) for tag in SHOT_SIZES], moves.old)
        for axis in range(2):
            shot.set(SHOT_SIZES[axis], moves.new[axis])
            shot.scale_fraction(FOCAL_PLANE[axis], earlier[axis] * scale[axis])
        shot.set(FOCAL_LENGTH_35, round(shot[FOCAL_LENGTH_35][:1].sum() * _narrowing(moves)))
        gone = [tag for tag in SUBJECT if not _move_subject(shot[tag][:4], earlier, moves)]
        structure.remove(structure.number(directory[EXIF_DIRECTORY]), gone)
    return bytes(edited)


def _since_the_camera(stated: list[int], old: Size) -> Pixels:
    """The scale from the size that the tags state, if an earlier program only shrank the photo."""
    is_shrunk = min(stated) > 0 and abs(old[0] * stated[1] / stated[0] - old[1]) <= 1
    return np.divide(old, stated if is_shrunk and stated[0] > old[0] else old)


def _narrowing(moves: PixelMap) -> float:
    """Of the view. A focal length "in 35 mm" counts in the picture's diagonals."""
    return float(np.hypot(*moves.old) / np.hypot(*(moves.new / moves.scale)))


def _move_subject(area: Pixels, earlier: Pixels, moves: PixelMap) -> bool:
    """Its centre, and then any diameter or sides. False if the centre has been cut away."""
    if len(area) < 2:
        return True
    centre, sides = moves.moved(area[:2] * earlier), (earlier * moves.scale)[: len(area) - 2]
    room = np.minimum(centre, moves.new - centre) if moves.is_cut else np.full(2, np.inf)
    if room.min() < 0:
        return False
    sides = np.minimum(area[2:] * sides, 2 * (room if len(area) == 4 else room.min()))
    area[:] = np.round([*centre, *sides])
    return True


def _move_on_the_map(tags: _Numbers, moves: PixelMap) -> None:
    def doubles(tag: int, count: int) -> Pixels:
        found = tags[tag] if tags[tag].dtype.kind == "f" else np.zeros(0)
        return found[: len(found) // count * count].reshape(-1, count)

    keys = tags[GEO_KEYS].tolist()
    is_point = any(tuple(keys[at : at + 4]) == PIXEL_IS_POINT for at in range(4, len(keys), 4))
    own = moves.from_centres() if is_point else moves
    steps, points = doubles(PIXEL_SCALE, 3)[:, :2], doubles(TIE_POINTS, 6)
    steps /= moves.scale
    points[:, :2] = own.moved(points[:, :2])
    if moves.is_cut and len(steps) == len(points) == 1:  # many readers take it for the corner
        points[:, 3:5] -= points[:, :2] * steps * (1, -1)
        points[:, :2] = 0
    for matrix in doubles(MATRIX, 16).reshape(-1, 4, 4):
        matrix[:, (0, 1, 3)] = matrix[:, (0, 1, 3)] @ own.to_old
    for model in doubles(RPC, 92):  # rows come first
        model[2:4] = moves.from_centres().moved(model[3:1:-1])[::-1]
        model[7:9] *= moves.scale[::-1]


def numbers_in(packet: bytes, names: tuple[bytes, bytes]) -> list[float]:
    """A pair of XMP's properties, with 0 for one that is missing."""
    found = (_property(name).search(packet) for name in names)
    return [float(each[2]) if each and b"/" not in each[2] else 0 for each in found]


def scaled_xmp(packet: bytes, moves: PixelMap) -> bytes:
    def changed(text: bytes, names: bytes, factor: float, more: float = 0) -> bytes:
        return _property(names).sub(lambda found: found[1] + _times(found[2], factor, more), text)

    scale, corner = moves.scale, moves.to_old[:2, 2]
    earlier = _since_the_camera([*map(int, numbers_in(packet, XMP_SIZES))], moves.old)
    centre = moves.moved(np.array(numbers_in(packet, XMP_CENTRE)))
    for axis in range(2):
        packet = _property(XMP_SIZES[axis]).sub(rb"\g<1>%d" % moves.new[axis], packet)
        packet = changed(packet, XMP_FOCAL_PLANE[axis], earlier[axis] * scale[axis])
        packet = changed(packet, XMP_LENGTHS[axis], scale[axis])
        packet = changed(packet, XMP_AREA[axis], moves.new[axis] / moves.old[axis])
        packet = changed(packet, XMP_CORNER[axis], scale[axis], scale[axis] * corner[axis])
        packet = changed(packet, XMP_CENTRE[axis], 0, centre[axis])
    if moves.is_cut:
        packet = changed(packet, rb"exif:FocalLengthIn35mmFilm", _narrowing(moves))
    shift = moves.moved(np.divide(moves.old, 2)) - np.divide(moves.new, 2)

    def dewarp(found: re.Match[bytes]) -> bytes:
        """DJI's lens model begins with two focal lengths and the axis's offset from the middle."""
        lengths = map(_times, found[2].split(b","), np.tile(scale, 2), (0, 0, *shift))
        return found[1] + b",".join(lengths)

    four = b",".join([NUMBER] * 4)
    return re.sub(rb"(drone-dji:DewarpData[^;<]{1,40};\s*)(%s)" % four, dewarp, packet)


def _property(names: bytes) -> re.Pattern[bytes]:
    """It finds what comes before the number, and the number."""
    return re.compile(rb"""((?<=[\s<])(?:%s)(?:\s*=\s*["']|>)\s*)(%s)""" % (names, NUMBER))


def _times(number: bytes, factor: float, more: float) -> bytes:
    """Whole numbers stay whole, and fractions stay fractions."""
    above, is_fraction, below = number.partition(b"/")
    if is_fraction:
        scaled = int(above) * factor + int(below) * more
        return b"%d/%d" % (round(1000 * scaled), 1000 * int(below))
    value = float(number) * factor + more
    return b"%.6f" % value if b"." in number else b"%d" % round(value)


def _pixel_size(chunk: bytes, scale: Pixels) -> bytes:
    with suppress(ValueError):
        width, height = (float(side) for side in chunk[1:].split(b"\0"))
        return chunk[:1] + b"%.12g\0%.12g" % (width / scale[0], height / scale[1])
    return chunk
