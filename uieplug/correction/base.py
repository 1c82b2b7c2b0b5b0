"""What every kind of correction can do: go on pixels, or on a video frame's planes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.correction.grade.curves import Space
from uieplug.correction.operators import YUV, Window, change_in_rgb
from uieplug.correction.operators.arrays import Floats, Pixels, as_rgb
from uieplug.correction.operators.yuv import Planes
from uieplug.correction.scene import Scene


@dataclass(frozen=True, eq=False, kw_only=True)
class Correction(ABC):
    """A change of colour and contrast. It is laid over the whole picture, whatever its size."""

    space: Space | None = None
    """Of the values that it is for, where None is sRGB."""

    @property
    def scene(self) -> Scene | None:
        """None for one that serves many pictures."""
        return None

    def water_in(self, colours: Floats) -> Floats:
        """Each one's share of open water, for (3, h, w) sRGB samples from all over the picture."""
        return np.zeros_like(colours[0]) if self.scene is None else self.scene.water_in(colours)

    @abstractmethod
    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        """To (H, W, 3) uint8, uint16 or float32: the whole picture, or the part in `window`.

        With `reuse` it may overwrite `pixels`.
        """

    def apply_to_grey(
        self, grey: Pixels, strength: float, grade: Grade, window: Window | None, *, reuse: bool
    ) -> Pixels:
        """For (H, W, 1) samples: the green of what `apply` makes of them."""
        return self.apply(as_rgb(grey), strength, grade, window)[..., 1:2].copy()

    def apply_to_planes(
        self, planes: Planes, yuv: YUV, out: Planes, strength: float, grade: Grade
    ) -> None:
        change_in_rgb(planes, yuv, lambda rgb: self.apply(rgb, strength, grade), out)
