"""Corrections that differ from place to place: a photo's, and a video frame's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uieplug.correction.base import Correction
from uieplug.correction.operators import YUV, apply_grid, apply_grid_yuv, fit_grid
from uieplug.correction.operators.arrays import WHITE, Floats, Pixels, bands, room_for
from uieplug.correction.operators.yuv import Planes
from uieplug.correction.preview import Preview
from uieplug.runtime.backend import use_backend


@dataclass(frozen=True, eq=False)
class PhotoCorrection(Correction):
    """What a method did to one preview. Other sizes take its colour and contrast, never detail."""

    preview: Preview
    change: Floats
    """float32 (3, h, w): what the method added."""

    @cached_property
    def grid(self) -> Floats:
        """A 3×4 matrix for each pixel of the preview."""
        with use_backend(self.backend):
            return fit_grid(self.preview.planes, self.change, self.preview.weight)

    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        if pixels.shape[:2] != self.change.shape[1:]:
            return apply_grid(pixels, self.grid, strength, reuse=reuse)
        # The method saw this picture whole, so the result is its own.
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

    def _on_pixels(self, pixels: Pixels, strength: float, reuse: bool) -> Pixels:
        return apply_grid(pixels, self.grid, strength, reuse=reuse)

    def _on_planes(self, planes: Planes, yuv: YUV, strength: float, out: Planes) -> None:
        apply_grid_yuv(planes, yuv, self.grid, strength, out)
