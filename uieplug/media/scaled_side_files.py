"""A picture's side files, made true of a resized, cropped or straightened result."""

import re

import numpy as np

from uieplug.media.framing import PixelMap
from uieplug.media.photo.cut_tags import without_the_whole
from uieplug.media.photo.scaled_tags import scaled_xmp
from uieplug.media.photogrammetry import MASK_SUFFIXES

# These count in the input's pixels, or hold a picture of its size.
TIED_TO_THE_SIZE = (".tab", ".map", ".rpb", "_rpc.txt", ".msk", ".points", *MASK_SUFFIXES)
GEO_TRANSFORM = re.compile(rb"(?<=<GeoTransform>)[^<]*")
KML_OVERLAY = re.compile(rb"<(?:\w+:)?(?:Ground|Photo)Overlay")  # it is stretched to fixed bounds


def scaled_side_file(name: str, data: bytes, moves: PixelMap) -> bytes | None:
    """None if it cannot be made true."""
    name = name.lower()
    if moves.old == moves.new and not moves.is_cut:
        return data
    try:
        if name.endswith(("w", ".wld")):
            return _world_file(data, moves)
        if name.endswith(".aux.xml") and not re.search(rb"<GCP|\"RPC\"|<GeodataXform", data):
            return GEO_TRANSFORM.sub(lambda found: _transform(found[0], moves), data)
    except ValueError:
        return None
    if moves.is_cut and name.endswith(".xmp"):
        return None if without_the_whole(data, moves)[1] else scaled_xmp(data, moves)
    if moves.is_cut and name.endswith(".kml") and KML_OVERLAY.search(data):
        return None
    return None if name.endswith((".aux.xml", *TIED_TO_THE_SIZE)) else data


def _world_file(data: bytes, moves: PixelMap) -> bytes:
    """A step across, a step down, and the first pixel's centre, each as x and y."""
    numbers = data.removeprefix(b"\xef\xbb\xbf").replace(b",", b".").split()[:6]
    old = np.array([float(number) for number in numbers]).reshape(3, 2)
    new = moves.from_centres().to_old.T @ old + 0.0  # which takes the sign off a zero
    return b"".join(b"%.16g\n" % number for number in new.flat)


def _transform(text: bytes, moves: PixelMap) -> bytes:
    """GDAL's: for x and then y, the corner, a step across and a step down."""
    old = np.array([float(number) for number in text.split(b",")]).reshape(2, 3)
    new = np.roll(np.roll(old, -1, axis=1) @ moves.to_old, 1, axis=1)
    return b", ".join(b"%.16e" % number for number in new.flat)
