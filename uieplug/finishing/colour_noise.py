"""Taking out colour noise, which lifting red brings up, in place.

The picture is split into bands of detail, from single pixels to blotches of some thirty. Where a
band's colour varies no more than its noise does, and its brightness shows no shape either, that
colour is taken out. An edge shows in several bands at once, and keeps all of them. Brightness is
never changed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators import YUV
from uieplug.correction.operators.arrays import WHITE, Floats, Pixels
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.operators.yuv import Planes
from uieplug.finishing.stage import patch_windows
from uieplug.runtime import threads

MOST_NOISE = np.array([[10, 18], [3, 6], [1.6, 4], [1, 2.5], [0.7, 1.8]]) / 255
"""Of brightness and of colour, finest band first. More is the picture, even if it is everywhere."""
LEAST_NOISE = np.array([[0.7], [0.6], [0.5], [0.45], [0.35]]) / 255
QUIETEST = 0.25  # the share of the picture whose detail is taken for noise
GONE, KEPT = 1.8, 3.5  # detail, in units of the noise
SHAPE_COUNTS = 0.5  # detail in brightness, against that in colour
TILE, MARGIN = 1024, 96
TO_OPPONENTS = np.array([LUMA, [0, 0, 1] - LUMA, [1, 0, 0] - LUMA], np.float32)

Plane = NDArray[Any]
Box = tuple[slice, slice]
Reader = Callable[[Box], list[Plane]]
"""Gives brightness and two colour differences, as float32 with white at 1."""

threads.tell_libraries()  # OpenCV is among them now


def denoise_pixels(pixels: Pixels, patches: Sequence[Pixels], amount: float) -> None:
    noisy, white = pixels.copy(), WHITE[pixels.dtype]
    back = -amount * white * np.linalg.inv(TO_OPPONENTS) * [0, 1, 1]

    def split(part: Pixels) -> list[Plane]:
        return list(cv2.split(cv2.transform(part.astype(np.float32), TO_OPPONENTS / white)))

    floors = _floors(map(split, patches), 0)
    for box, (blue, red) in _noise_in(lambda box: split(noisy[box]), pixels.shape[:2], floors):
        old, change = noisy[box], cv2.transform(cv2.merge([blue, blue, red]), back)
        if white > 1:
            pixels[box] = cv2.add(old, change, dtype=cv2.CV_8U if white == 255 else cv2.CV_16U)
        else:
            pixels[box] = (old + change).clip(np.minimum(old, 0), np.maximum(old, 1))


def denoise_planes(planes: Planes, yuv: YUV, amount: float) -> None:
    luma, *chroma = planes
    scale = np.float32(1.7 / yuv.peak)  # about that of B - Y and R - Y
    small = cv2.resize(luma, chroma[0].shape[::-1], interpolation=cv2.INTER_AREA)
    noisy = [small / np.float32(yuv.peak), *(plane * scale for plane in chroma)]
    patches = ([p[window.slices] for p in noisy] for window in patch_windows(*small.shape))
    floors = _floors(patches, max(yuv.shifts))
    for box, noise in _noise_in(lambda box: [p[box] for p in noisy], small.shape, floors):
        for plane, part in zip(chroma, noise, strict=True):
            plane[box] = (plane[box] - part * (amount / scale) + 0.5).clip(0, yuv.peak)


class _Band(NamedTuple):
    rest: list[Plane]
    """What is coarser, at half the size."""
    colour: list[Plane]
    powers: list[Plane]
    """Of the band's brightness and colour, at half the size."""


def _noise_in(
    read: Reader, size: tuple[int, ...], floors: Floats
) -> Iterator[tuple[Box, list[Plane]]]:
    """Tile by tile, so that a large photo takes little memory."""
    for top, left in product(*(range(0, side, TILE) for side in size)):
        rows, columns = (slice(max(0, at - MARGIN), at + TILE + MARGIN) for at in (top, left))
        noise, _ = _noise(read((rows, columns)), floors)
        inner = [part[top - rows.start :, left - columns.start :][:TILE, :TILE] for part in noise]
        yield (slice(top, top + TILE), slice(left, left + TILE)), inner


def _finest_band(picture: list[Plane]) -> _Band:
    rest = [cv2.pyrDown(plane) for plane in picture]
    light, *colour = (old - _doubled(new, old) for old, new in zip(picture, rest, strict=True))
    powers = np.square(light), np.square(colour[0]) + np.square(colour[1])
    return _Band(rest, colour, [cv2.blur(cv2.pyrDown(power), (3, 3)) for power in powers])


def _doubled(plane: Plane, like: Plane) -> Plane:
    return cv2.pyrUp(plane, dstsize=like.shape[::-1])


def _floors(patches: Iterable[list[Plane]], finest: int) -> Floats:
    """(bands, 2): the power of the noise, in brightness and in colour."""
    found: list[list[Plane]] = [[] for _ in MOST_NOISE[finest:]]
    for picture in patches:
        for samples in found:
            picture, _, powers = _finest_band(picture)
            samples.append(np.reshape(powers, (2, -1)))
    floors = []
    for both in map(np.hstack, found):
        is_picture = both[0] > 1e-12  # black bars and a burnt sun tell nothing of the noise
        ranked = np.sort(both[:, is_picture] if is_picture.any() else both)
        floors.append(ranked[:, int(QUIETEST * ranked.shape[1])])
    return np.clip(floors, LEAST_NOISE[finest:] ** 2, MOST_NOISE[finest:] ** 2)


def _noise(picture: list[Plane], floors: Floats) -> tuple[list[Plane], list[Plane]]:
    """In each colour difference; and at half the size, the finest bands' detail in colour."""
    band, (light_floor, colour_floor) = _finest_band(picture), floors[0].tolist()
    details = [np.sqrt(band.powers[1] / colour_floor)]
    coarser: list[Plane] = []
    if len(floors) > 1:
        coarser, above = _noise(band.rest, floors[1:])
        # Noise may hide an edge that the next two bands show. For a coarse band those would
        # reach too far from the edge.
        details += [_doubled(each, details[0]) for each in above[: min(2, len(floors) - 2)]]
    most = reduce(np.maximum, details, np.sqrt(band.powers[0] * (SHAPE_COUNTS**2 / light_floor)))
    share = _doubled(((KEPT - most) / (KEPT - GONE)).clip(0, 1), picture[0])
    for part in band.colour:
        part *= share
    for part, more in zip(band.colour, coarser, strict=False):
        part += _doubled(more, part)
    return band.colour, details
