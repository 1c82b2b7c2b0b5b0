"""Small bright places of any size, and what the speck network is told of each.

Each level of a pyramid has its own peaks, of one to three of its pixels in radius, so one network
judges all sizes. It is trained on this, the twin of csrc/cpu/kernels/specks.cpp.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import Floats
from uieplug.finishing.pyramid import around, doubled, finest_band, halved, power
from uieplug.finishing.samples import Opponents

Places = NDArray[Any]
"""Each is x + iy."""

FAINTEST = 0.7 / 255
ABOVE_TEXTURE = 3.0  # a peak's least height, against the detail on its quietest side
NEAR, FAR = 5, 3  # the reach of its two patches, at its own level and two levels up
RING = np.exp(2j * np.pi * (np.arange(12) + 0.5) / 12).astype(np.complex64)
INSIDE, OUTSIDE, SURROUNDINGS = ((radius * RING).round() for radius in (2, 4.5, 3))
"""Rings of whole pixels. The last is two levels up."""


class Peaks(NamedTuple):
    level: int
    planes: Opponents
    """At that level."""
    places: Places
    """(N,), in its pixels."""
    heights: Floats
    prominence: Floats
    """Their heights, against the least that a peak may have there."""
    water: Floats
    features: Floats
    """(N, inputs)."""

    def ring(self, places: Places, radii: Floats) -> Floats:
        """(3, N, 12): brightness and colour on circles."""
        return _nearest_of_all(self.planes, places[:, None] + radii[:, None] * RING)


def peaks_in(picture: Opponents, water: Floats, levels: int) -> Iterator[Peaks]:
    """`water` is the Scene's map."""
    height, width = picture.luma.shape
    for level in range(levels):
        luma, blue, red, is_subsampled = picture
        powers = power(half := halved(luma))
        places, heights, prominence = _summits(finest_band(half), powers)
        at, tall = places[:, None], heights[:, None]
        ground = _nearest_of_all(picture, at + OUTSIDE).mean(2, keepdims=True)
        colours = _nearest_of_all(picture, at + np.append(INSIDE, 0)) - ground
        shapes = np.hstack([_patches(luma, at, NEAR), _patches(halved(half), at / 4, FAR)])
        whole = at * 2**level + 0.5 + 0.5j
        cells = whole.real * water.shape[1] / width + 1j * whole.imag * len(water) / height
        in_water = _bilinear(water, cells - 0.5 - 0.5j)
        features = [
            (np.hstack([shapes - ground[0], *colours[1:]]) * (0.4 / tall)).clip(-2, 2),
            2 * np.sqrt(_nearest(powers, at / 4 + SURROUNDINGS)) / tall,
            *(2 * ground),
            3 * np.sqrt(tall),
            in_water,
            np.full_like(tall, level == 0),
            np.full_like(tall, np.log2(400 * 2**level / min(height, width)).clip(-1, 4) / 2),
        ]
        known = np.hstack(features, dtype=np.float32)
        yield Peaks(level, picture, places, heights, prominence, in_water[:, 0], known)
        picture = Opponents(half, *((blue, red) if is_subsampled else map(halved, (blue, red))))


def _summits(band: Floats, powers: Floats) -> tuple[Places, Floats, Floats]:
    """Their places, between pixels and at twice the band's size, their heights and prominence."""
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(powers, 3, "edge"), powers.shape)
    quietest = shifted[3 + SURROUNDINGS.imag.astype(int), 3 + SURROUNDINGS.real.astype(int)].min(0)
    least = doubled(np.maximum(ABOVE_TEXTURE * np.sqrt(quietest), FAINTEST), band)
    near = around(band)
    rows, columns = np.nonzero((band >= least) & (band >= near.max((0, 1))))
    (_, up, _), (left, top, right), (_, down, _) = near[:, :, rows, columns]
    across = (right - left) / (2 * top - left - right + 1e-6)
    below = (down - up) / (2 * top - up - down + 1e-6)
    places = (2 * columns + across + 1j * (2 * rows + below)).astype(np.complex64)
    return places, top, top / least[rows, columns]


def _at(plane: Floats, places: Places) -> Floats:
    rows, columns = (np.floor(each).astype(np.intp) for each in (places.imag, places.real))
    return plane[rows.clip(0, len(plane) - 1), columns.clip(0, plane.shape[1] - 1)]


def _nearest(plane: Floats, places: Places, step: int = 1) -> Floats:
    return _at(plane, (places + 0.5 + 0.5j) / step)


def _nearest_of_all(picture: Opponents, places: Places) -> Floats:
    colours = (_nearest(plane, places, 1 + picture.is_subsampled) for plane in picture[1:3])
    return np.stack([_nearest(picture.luma, places), *colours])


def _bilinear(plane: Floats, places: Places) -> Floats:
    across, down = places.real % 1, places.imag % 1
    corners = np.floor(places.real) + 1j * np.floor(places.imag)
    upper, lower = (
        (1 - across) * _at(plane, row) + across * _at(plane, row + 1)
        for row in (corners, corners + 1j)
    )
    return np.asarray(upper + down * (lower - upper))


def _patches(plane: Floats, middles: Places, reach: int) -> Floats:
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    return _bilinear(plane, middles + (across + 1j * down).astype(np.complex64))
