"""Whether a file with no record is what has just been made again.

Another release, processor or library rounds differently, and packs the same pixels otherwise.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from uieplug.correction.operators.arrays import bands
from uieplug.correction.storage import read_correction
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.photo.marking import is_marked, unmarked
from uieplug.media.pixels import Pixels, white

# The most that samples may differ by, in levels of 255: on average, and anywhere.
LOSSLESS, LOSSY = (0.02, 1), (0.02, 16)
COMPARISON = 2, 255  # it only illustrates its result, and may have been shrunk in another way
COLOURS_APART = 1e-3


def are_alike_photos(new: Path, old: Path, *, are_comparisons: bool) -> bool:
    """In their metadata but for provenance, which names a release, and pixels but for rounding."""
    try:
        one, other = read_photo(new), read_photo(old)
        if (one.pixels.shape, one.pixels.dtype) != (other.pixels.shape, other.pixels.dtype):
            return False
        limits = COMPARISON if are_comparisons else LOSSLESS if one.quality is None else LOSSY
        if not (_differences(one.pixels, other.pixels) <= limits).all():
            return False
        if is_marked(other) and not is_marked(one):  # it is to be stripped
            return False
        one, other = unmarked(one), replace(unmarked(other), pixels=one.pixels)
        return encode_photo(one, new.suffix) == encode_photo(other, new.suffix)
    except FileError:
        return False


def is_alike_cube(new: bytes, old: Path) -> bool:
    ours, theirs = (text.split(b"\n", 2) for text in (new, old.read_bytes()))
    try:
        numbers = [np.array(lines[2].split(), float) for lines in (ours, theirs)]
        return ours[:2] == theirs[:2] and bool(abs(numbers[0] - numbers[1]).max() < COLOURS_APART)
    except (ValueError, IndexError):
        return False


def is_alike_correction(new: UniformCorrection, old: Path) -> bool:
    try:
        other = read_correction(old)
    except FileError:
        return False
    colours = np.indices((9, 9, 9), np.float32).reshape(1, 3, -1).swapaxes(1, 2) / 8
    apart = abs(new.apply(colours) - other.apply(colours)).max()
    return new.origin == other.origin and bool(apart < COLOURS_APART)


def _differences(one: Pixels, other: Pixels) -> Pixels:
    total = largest = np.float64(0)
    for band in bands(*one.shape[:2]):
        a, b = one[band].astype(float), other[band].astype(float)
        differ = (a != b) & ~(np.isnan(a) & np.isnan(b))
        apart = abs(a[differ] - b[differ])
        total, largest = total + apart.sum(), np.maximum(largest, apart.max(initial=0))
    return np.multiply([total / one.size, largest], 255) / white(one.dtype)
