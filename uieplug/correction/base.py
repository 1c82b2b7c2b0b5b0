"""What every kind of correction can do: go on pixels, or on a video frame's planes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction.operators import YUV, change_in_rgb
from uieplug.correction.operators.arrays import WHITE, Pixels
from uieplug.correction.operators.yuv import Planes
from uieplug.errors import UsageError
from uieplug.runtime.backend import use_backend

FLOAT_OVERSHOOT = 0.5  # resampling overshoots [0, 1] a little; more means another scale


@dataclass(frozen=True, eq=False, kw_only=True)
class Correction(ABC):
    """A change of colour and contrast that a picture of any size can take."""

    strength: float = 1.0
    backend: str = "auto"
    """Both are those of the enhancer that it comes from."""

    def apply(self, image: ArrayLike, strength: float | None = None) -> Pixels:
        """An RGB (H, W, 3) array of uint8, uint16 or floats in [0, 1] in, and the same out."""
        return self.apply_to_pixels(checked_image(image), strength)

    def apply_to_pixels(
        self, pixels: Pixels, strength: float | None = None, *, reuse: bool = False
    ) -> Pixels:
        """`apply`, without its pass over the values. With `reuse` it may overwrite `pixels`."""
        strength = self.strength if strength is None else checked_strength(strength)
        with use_backend(self.backend):
            if pixels.dtype in WHITE:
                return self._on_pixels(pixels, strength, reuse)
            single = pixels.astype(np.float32)  # only the change is rounded to it, not the picture
            result = pixels + (self._on_pixels(single, strength, reuse=False) - single)
        return result.clip(np.minimum(pixels, 0), np.maximum(pixels, 1)).astype(pixels.dtype)

    def apply_to_planes(self, planes: Planes, yuv: YUV, out: Planes) -> None:
        with use_backend(self.backend):
            self._on_planes(planes, yuv, self.strength, out)

    @abstractmethod
    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        """They are uint8, uint16 or float32."""

    def _on_planes(self, planes: Planes, yuv: YUV, strength: float, out: Planes) -> None:
        change_in_rgb(planes, yuv, lambda rgb: self._on_pixels(rgb, 1, reuse=False), strength, out)


def checked_image(image: ArrayLike) -> Pixels:
    array = np.asarray(image)
    if array.ndim != 3 or array.shape[2] != 3 or array.size == 0:
        raise UsageError(
            f"the image must be an RGB (H, W, 3) array, not one of shape {array.shape}"
        )
    if array.dtype.kind == "f":
        low, high = array.min(), array.max()
        if not -FLOAT_OVERSHOOT <= low <= high <= 1 + FLOAT_OVERSHOOT:
            raise UsageError(f"a float image must lie in [0, 1], not run from {low} to {high}")
    elif array.dtype not in (np.uint8, np.uint16):
        raise UsageError(f"the image must be uint8, uint16 or float, not {array.dtype}")
    return array


def checked_strength(strength: float) -> float:
    if not (isinstance(strength, Real) and 0 <= float(strength) <= 1):
        raise UsageError(f"strength must be a number from 0 to 1, not {strength!r}")
    return float(strength)
