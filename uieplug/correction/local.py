"""Corrections that differ from place to place: a photo's, and a video frame's."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from uieplug.correction.base import Correction
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators import (
    YUV,
    Grading,
    apply_graded,
    apply_grid,
    apply_grid_yuv,
    fit_grid,
)
from uieplug.correction.operators.arrays import WHITE, Floats, Pixels, bands, room_for
from uieplug.correction.operators.graded import NO_CHANGE
from uieplug.correction.operators.grey import apply_grid_grey
from uieplug.correction.operators.yuv import Planes
from uieplug.correction.preview import Preview
from uieplug.runtime.backend import use_backend


@dataclass(frozen=True, eq=False)
class PhotoCorrection(Correction):
    """What a method did to one preview. Other sizes take its colour and contrast, never detail."""

    preview: Preview
    change: Floats
    """float32 (3, h, w): what the method added."""
    _fits: dict[str, Floats] = field(default_factory=dict, repr=False)
    """Shared with its copies at other strengths and Grades."""

    @property
    def grid(self) -> Floats:
        """A 3×4 matrix for each pixel of the preview."""
        planes, weight = self.preview.planes, self.preview.weight
        return self._fitted("grid", lambda: fit_grid(planes, self.change, weight))

    def apply_to_grey(self, grey: Pixels, *, reuse: bool = False) -> Pixels:
        if self.grade or self.denoise or grey.shape[:2] == self.change.shape[1:]:
            return super().apply_to_grey(grey)
        with use_backend(self.backend):
            return apply_grid_grey(grey, self.grid, self.strength, reuse=reuse)

    @property
    def water(self) -> Floats:
        """Where its open water is; see `Grading`."""
        from uieplug.correction.grade.water import open_water  # most runs have no use for it

        return self._fitted("water", lambda: open_water(self.preview, self.space))

    def _fitted(self, name: str, fit: Callable[[], Floats]) -> Floats:
        if name not in self._fits:
            with use_backend(self.backend):
                self._fits[name] = fit()
        return self._fits[name]

    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        is_whole = pixels.shape[:2] == self.change.shape[1:]
        if not self.grade:
            if is_whole:
                return self._own_result(pixels, strength, reuse)
            return apply_grid(pixels, self.grid, strength, reuse=reuse)
        water = self.water if self.grade.water_blue else None
        grading = Grading(mapping_of(self.grade, self.space), water)
        if is_whole:
            result = self._own_result(pixels, strength, reuse=False)
            return apply_graded(result, NO_CHANGE, grading, raw=pixels, reuse=True)
        return apply_graded(pixels, self.grid, grading, strength, reuse=reuse)

    def _own_result(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        """The method saw this picture whole."""
        white, out = WHITE[pixels.dtype], room_for(pixels, reuse)
        for band in bands(*pixels.shape[:2]):
            before = pixels[band]
            after = before + np.dstack(tuple(strength * white * self.change[:, band]))
            if white > 1:
                out[band] = after.round().clip(0, white)
            else:
                out[band] = after.clip(np.minimum(before, 0), np.maximum(before, 1))
        return out


@dataclass(frozen=True, eq=False)
class FrameCorrection(Correction):
    """A few wide cells, which hold no shape and so can be smoothed over time."""

    grid: Floats
    """float32 (12, h, w). The matrices give the change in colour, so zeros change nothing."""
    water: Floats | None = None
    """Where this frame's open water is, if the Grade needs to know; see `Grading`."""

    @property
    def _grading(self) -> Grading | None:
        return Grading(mapping_of(self.grade, self.space), self.water) if self.grade else None

    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        if grading := self._grading:
            return apply_graded(pixels, self.grid, grading, strength, reuse=reuse)
        return apply_grid(pixels, self.grid, strength, reuse=reuse)

    def _on_planes(self, planes: Planes, yuv: YUV, out: Planes) -> None:
        apply_grid_yuv(planes, yuv, self.grid, self.strength, out, grading=self._grading)
