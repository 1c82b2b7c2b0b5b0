"""What every kind of correction can do: go on pixels, or on a video frame's planes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import YUV, change_in_rgb
from uieplug.correction.operators.arrays import WHITE, Pixels, as_rgb
from uieplug.correction.operators.yuv import Planes
from uieplug.errors import UsageError
from uieplug.runtime.backend import use_backend

FLOAT_OVERSHOOT = 0.5  # resampling overshoots [0, 1] a little; more means another scale


@dataclass(frozen=True, eq=False, kw_only=True)
class Correction(ABC):
    """A change of colour and contrast that a picture of any size can take."""

    strength: float = 1.0
    backend: str = "auto"
    grade: Grade = NO_GRADE
    denoise: float = 0.0
    """All four are those of the enhancer that it comes from."""
    space: Space | None = None
    """Of the values that it is for, where None is sRGB."""

    def graded(self, grade: Grade) -> Self:
        """With another Grade. Nothing is estimated or fitted again."""
        return replace(self, grade=checked_grade(grade))

    def apply(self, image: ArrayLike, strength: float | None = None) -> Pixels:
        """An RGB (H, W, 3) array of uint8, uint16 or floats in [0, 1] in, and the same out."""
        return self.apply_to_pixels(checked_image(image), strength)

    def apply_to_pixels(
        self, pixels: Pixels, strength: float | None = None, *, reuse: bool = False
    ) -> Pixels:
        """`apply`, without its pass over the values. With `reuse` it may overwrite `pixels`."""
        strength = self.strength if strength is None else checked_share("strength", strength)
        with use_backend(self.backend):
            if pixels.dtype in WHITE:
                return self._denoised(self._on_pixels(pixels, strength, reuse))
            single = pixels.astype(np.float32)  # only the change is rounded to it, not the picture
            changed = self._denoised(self._on_pixels(single, strength, reuse=False))
            result = pixels + (changed - single)
        return result.clip(np.minimum(pixels, 0), np.maximum(pixels, 1)).astype(pixels.dtype)

    def apply_to_grey(self, grey: Pixels, *, reuse: bool = False) -> Pixels:
        """For (H, W, 1) samples: the green of what `apply_to_pixels` makes of them."""
        return self.apply_to_pixels(as_rgb(grey))[..., 1:2].copy()

    def apply_to_planes(self, planes: Planes, yuv: YUV, out: Planes) -> None:
        with use_backend(self.backend):
            self._on_planes(planes, yuv, out)
        if self.denoise:
            from uieplug.correction.denoising import denoise_planes

            denoise_planes(out, yuv, self.denoise)

    @abstractmethod
    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        """They are uint8, uint16 or float32."""

    def _on_planes(self, planes: Planes, yuv: YUV, out: Planes) -> None:
        correct = partial(self._on_pixels, strength=self.strength, reuse=False)
        change_in_rgb(planes, yuv, correct, out)

    def _denoised(self, pixels: Pixels) -> Pixels:
        if self.denoise:
            from uieplug.correction.denoising import denoise_pixels  # OpenCV is slow to import

            denoise_pixels(pixels, self.denoise)
        return pixels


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


def checked_share(name: str, share: float) -> float:
    if not (isinstance(share, Real) and 0 <= float(share) <= 1):
        raise UsageError(f"{name} must be a number from 0 to 1, not {share!r}")
    return float(share)


def checked_grade(grade: Grade) -> Grade:
    if not isinstance(grade, Grade):
        raise UsageError(f"grade must be a uieplug.Grade, not {grade!r:.60}")
    return grade
