"""What the stages measure on the whole picture, so that any part is finished as it is there."""

from functools import cached_property
from itertools import product

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import Window, shrink, shrink_plane
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.correction.operators.grid import stretched
from uieplug.correction.scene import Scene
from uieplug.finishing.pyramid import BANDS, halved, power
from uieplug.finishing.samples import Samples
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels
from uieplug.values import frozen

PATCH, PATCHES = 128, 4  # noise is measured on 4×4 patches of this side
ROWS_A_CELL, LEAST_ROWS = 3, 360  # that are read for a small copy
MOST_NOISE = np.array([[10, 18], [3, 6], [1.6, 4], [1, 2.5], [0.7, 1.8]]) / 255
"""Of brightness and of colour, finest band first. More is the picture, even if it is everywhere."""
LEAST_NOISE = np.array([[0.7], [0.6], [0.5], [0.45], [0.35]]) / 255
QUIETEST_LUMA, ABOVE_QUIETEST = 0.03, 1.55
"""Texture is far more common in brightness, so only its very quietest places count. Pure noise has
so many times their power on average."""
FALL = 0.4, 0.5, 0.5, 0.5
"""The most that noise keeps of its size from band to band. Texture keeps more."""


@frozen(eq=False)
class WholePicture:
    samples: Samples
    """Corrected and graded."""
    space: Space | None = None
    """Of their values, where None is sRGB."""
    scene: Scene | None = None
    """If a stage `needs_scene`."""

    @property
    def water(self) -> Floats:
        assert self.scene is not None
        return self.scene.water

    def no_finer(self, grid: Floats) -> Floats:
        """The kernel only ever enlarges a grid, and a picture can be smaller than its Scene."""
        size = map(min, grid.shape[1:], self.samples.planes[-1].shape)
        return stretched(grid, *size).astype(np.float32)

    @cached_property
    def luma_noise(self) -> Floats:
        """The power of the noise in each band of brightness."""
        found = ABOVE_QUIETEST * self.quiet_powers(QUIETEST_LUMA)[:, 0]
        floors = np.minimum(found, MOST_NOISE[:, 0] ** 2)
        for band, fall in enumerate(FALL, 1):
            floors[band] = min(floors[band], fall**2 * floors[band - 1])
        return np.maximum(floors, LEAST_NOISE[:, 0] ** 2).astype(np.float32)

    def small(self, height: int, width: int) -> Floats:
        """RGB (3, height, width), from 0 to 1."""
        planes, yuv = self.samples.planes, self.samples.yuv
        if yuv is None:
            return shrink(_some_rows(planes[0], height), height, width).clip(0, 1)
        small = [shrink_plane(_some_rows(plane, height), height, width) for plane in planes]
        return yuv.rgb(np.stack(small)).clip(0, 1)

    def small_luma(self, height: int, width: int) -> Floats:
        first, coding = _some_rows(self.samples.planes[0], height), self.samples.coding
        if self.samples.yuv:
            return np.multiply(shrink_plane(first, height, width) - coding[3], coding[6])
        return np.einsum("c,chw", LUMA, shrink(first, height, width))

    def quiet_powers(self, share: float) -> Floats:
        """(BANDS, 2): the power in brightness and in colour below which `share` of it lies."""
        return np.array([each[:, int(share * each.shape[1])] for each in self._ranked_powers])

    @cached_property
    def _ranked_powers(self) -> list[Floats]:
        found = [band_powers(self.samples.cut(patch)) for patch in _patches(*self.samples.size)]
        ranked = []
        for both in map(np.hstack, zip(*found, strict=True)):
            is_picture = both[0] > 1e-12  # black bars and a burnt sun tell nothing of the noise
            ranked.append(np.sort(both.compress(is_picture, 1) if is_picture.any() else both))
        return ranked


def band_powers(samples: Samples) -> list[Floats]:
    """For each band (2, N): its local powers in brightness and in colour."""
    if takes_kernels():
        height, width = samples.size
        counts = [2 * (-height >> 1 + band) * (-width >> 1 + band) for band in range(BANDS)]
        out = np.empty(sum(counts), np.float32)
        native.call("band_powers", *samples.arguments, out)
        return [part.reshape(2, -1) for part in np.split(out, np.cumsum(counts[:-1]))]
    (luma, blue, red, _), found = samples.opponents(), list[Floats]()
    for _ in range(BANDS):
        colour = 0 * (light := power(luma))
        if len(found) >= samples.shift:
            colour, blue, red = power(blue, red), halved(blue), halved(red)
        found.append(np.reshape([light, colour], (2, -1)))
        luma = halved(luma)
    return found


def _some_rows(plane: Pixels, height: int) -> Pixels:
    """Enough of them to shrink it to that height."""
    step = max(1, len(plane) // max(ROWS_A_CELL * height, LEAST_ROWS))
    return plane[step // 2 :: step]


def _patches(height: int, width: int) -> list[Window]:
    """Spread evenly, and beginning on even numbers."""

    def starts(side: int) -> list[int]:
        count = min(PATCHES, -(-side // PATCH))
        return [2 * int(at) for at in np.linspace(0, max(0, side - PATCH) // 2, count)]

    size = min(PATCH, height), min(PATCH, width)
    return [Window(*at, *size, (height, width)) for at in product(starts(height), starts(width))]
