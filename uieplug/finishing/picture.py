"""What the stages measure on the whole picture, so that any part is finished as it is there."""

from functools import cached_property
from itertools import product

import numpy as np

from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import Window, shrink, shrink_plane
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.grade_curves import LUMA
from uieplug.finishing.pyramid import BANDS, halved, power
from uieplug.finishing.samples import Samples
from uieplug.runtime import native
from uieplug.runtime.backend import takes_kernels
from uieplug.values import frozen

PATCH, PATCHES = 128, 4  # noise is measured on 4×4 patches of this side


@frozen(eq=False)
class WholePicture:
    samples: Samples
    """Corrected and graded."""
    space: Space | None = None
    """Of their values, where None is sRGB."""

    def small_luma(self, height: int, width: int) -> Floats:
        first, coding = self.samples.planes[0], self.samples.coding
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


def _patches(height: int, width: int) -> list[Window]:
    """Spread evenly, and beginning on even numbers."""

    def starts(side: int) -> list[int]:
        count = min(PATCHES, -(-side // PATCH))
        return [2 * int(at) for at in np.linspace(0, max(0, side - PATCH) // 2, count)]

    size = min(PATCH, height), min(PATCH, width)
    return [Window(*at, *size, (height, width)) for at in product(starts(height), starts(width))]
