"""Corrections that differ from place to place: a photo's, and a video frame's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uieplug.correction.base import Correction
from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators import (
    YUV,
    Grading,
    Window,
    apply_graded,
    apply_grid,
    apply_grid_yuv,
    fit_grid,
)
from uieplug.correction.operators.arrays import WHITE, Floats, Pixels, bands, room_for
from uieplug.correction.operators.graded import NO_CHANGE
from uieplug.correction.operators.grey import apply_grid_grey
from uieplug.correction.operators.knee import KNEE
from uieplug.correction.operators.yuv import Planes
from uieplug.correction.preview import Mask, Preview
from uieplug.correction.scene import Scene


@dataclass(frozen=True, eq=False)
class PhotoCorrection(Correction):
    """What a method did to one preview. Other sizes take its colour and contrast, never detail."""

    preview: Preview
    change: Floats
    """float32 (3, h, w): what the method added."""
    found: Scene | Callable[[], Scene]
    """Its Scene or, if nothing has needed that yet, what finds it."""
    overlaid: Mask | None = None
    """The preview's pixels that are not the scene, and that the method did not see."""

    @cached_property
    def scene(self) -> Scene:
        return self.found if isinstance(self.found, Scene) else self.found()

    @property
    def visible(self) -> Mask:
        """The preview's pixels that have a say in a correction for other pictures."""
        weight = self.preview.weight
        visible = np.ones(self.change.shape[1:], bool) if weight is None else weight > 0
        return visible if self.overlaid is None else visible & ~self.overlaid

    @cached_property
    def grid(self) -> Floats:
        """A 3×4 matrix for each pixel of the preview."""
        return fit_grid(self.preview.planes, self.change, self.preview.weight)

    @cached_property
    def water(self) -> Floats:
        """Where its open water is; see `Grading`."""
        from uieplug.correction.grade.outlines import WaterOutline  # most runs have no use for it

        return WaterOutline.of(self.preview, self.space, self.scene).grid()

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        window = Window.of(pixels, window)
        if not grade:
            if self._has_seen(window):
                return self._own_result(pixels, strength, window, reuse)
            return apply_grid(pixels, self.grid, strength, KNEE, window, reuse=reuse)
        grading = Grading(mapping_of(grade, self.space), self.water if grade.water_blue else None)
        if self._has_seen(window):
            result = self._own_result(pixels, strength, window, reuse=False)
            return apply_graded(result, NO_CHANGE, grading, window=window, raw=pixels, reuse=True)
        return apply_graded(pixels, self.grid, grading, strength, KNEE, window, reuse=reuse)

    def apply_to_grey(
        self, grey: Pixels, strength: float, grade: Grade, window: Window | None, *, reuse: bool
    ) -> Pixels:
        if grade or self._has_seen(Window.of(grey, window)):
            return super().apply_to_grey(grey, strength, grade, window, reuse=reuse)
        return apply_grid_grey(grey, self.grid, strength, window, reuse=reuse)

    def _has_seen(self, window: Window) -> bool:
        """Whether the method saw the picture at this very size."""
        return window.picture == self.change.shape[1:]

    def _own_result(self, pixels: Pixels, strength: float, window: Window, reuse: bool) -> Pixels:
        white, out = WHITE[pixels.dtype], room_for(pixels, reuse)
        change = self.change[:, *window.slices]
        for band in bands(*pixels.shape[:2]):
            before = pixels[band]
            after = before + np.dstack(tuple(strength * white * change[:, band]))
            if white > 1:
                out[band] = after.round().clip(0, white)
            else:
                out[band] = after.clip(np.minimum(before, 0), np.maximum(before, 1))
        return out


@dataclass(frozen=True, eq=False)
class FrameCorrection(Correction):
    """A grid only eight cells wide. It is too coarse to hold the outline of a fish, so it can be
    averaged over time without ghosts."""

    grid: Floats
    """float32 (12, h, w). The matrices give the change in colour, so zeros change nothing."""
    water: Floats | None = None
    """Where this frame's open water is, if the Grade needs to know; see `Grading`."""
    found: Scene | None = None

    @property
    def scene(self) -> Scene | None:
        return self.found

    def apply(
        self,
        pixels: Pixels,
        strength: float = 1.0,
        grade: Grade = NO_GRADE,
        window: Window | None = None,
        *,
        reuse: bool = False,
    ) -> Pixels:
        if grading := self._grading(grade):
            return apply_graded(pixels, self.grid, grading, strength, KNEE, window, reuse=reuse)
        return apply_grid(pixels, self.grid, strength, KNEE, window, reuse=reuse)

    def apply_to_planes(
        self, planes: Planes, yuv: YUV, out: Planes, strength: float, grade: Grade
    ) -> None:
        apply_grid_yuv(planes, yuv, self.grid, strength, out, grading=self._grading(grade))

    def _grading(self, grade: Grade) -> Grading | None:
        return Grading(mapping_of(grade, self.space), self.water) if grade else None
