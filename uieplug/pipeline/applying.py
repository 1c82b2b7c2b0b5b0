"""Putting a Correction on pixels as an Edit says: at its strength, graded, and then finished."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction import Correction, Grade
from uieplug.correction.operators import YUV, Window
from uieplug.correction.operators.arrays import WHITE, Pixels, as_rgb
from uieplug.correction.operators.yuv import Planes
from uieplug.finishing.stage import ALIGNMENT, patch_windows
from uieplug.media.pixels import checked_image, enlarged
from uieplug.pipeline.edit import Edit
from uieplug.runtime.backend import use_backend


@dataclass(frozen=True, eq=False)
class EditedCorrection:
    """What `Enhancer.estimate` gives, and what programs know as `uieplug.Correction`."""

    correction: Correction
    edit: Edit
    backend: str = "auto"
    scale: int = 1
    """Of a method that enlarges. Its Correction is for the bicubic enlargement."""

    def graded(self, grade: Grade) -> Self:
        """With another Grade. Nothing is estimated or fitted again."""
        return replace(self, edit=replace(self.edit, grade=grade))

    def apply(self, image: ArrayLike, strength: float | None = None) -> Pixels:
        """An RGB (H, W, 3) array of uint8, uint16 or floats in [0, 1] in, and the same out."""
        return self.apply_to_array(checked_image(image), strength)

    def apply_to_array(self, pixels: Pixels, strength: float | None = None) -> Pixels:
        """`apply`, without its pass over the values."""
        own = replace(self, edit=self.edit.adjusted(strength=strength))
        pixels = pixels if self.scale == 1 else enlarged(pixels, self.scale)
        if pixels.dtype in WHITE:
            return own.apply_to_samples(pixels, reuse=self.scale > 1)
        single = pixels.astype(np.float32)  # only the change is rounded to it, not the picture
        result = pixels + (own.apply_to_samples(single) - single)
        return result.clip(np.minimum(pixels, 0), np.maximum(pixels, 1)).astype(pixels.dtype)

    def apply_to_samples(
        self,
        samples: Pixels,
        window: Window | None = None,
        patches: Sequence[Pixels] = (),
        *,
        reuse: bool = False,
    ) -> Pixels:
        """RGB or (H, W, 1) grey, of uint8, uint16 or float32. With `reuse` it may overwrite them.

        A part of a picture comes with its `window` and the picture's `patches`; see `around`.
        """
        correction, edit, stages = self.correction, self.edit, self.edit.stages
        is_grey = samples.shape[2] == 1
        with use_backend(self.backend):
            apply = correction.apply_to_grey if is_grey and not stages else correction.apply
            samples = as_rgb(samples) if stages else samples
            result = apply(samples, edit.strength, edit.grade, window, reuse=reuse)
            if not stages:
                return result
            patches = patches or [result[w.slices].copy() for w in patch_windows(*result.shape[:2])]
            for stage in stages:
                stage.on_pixels(result, patches)
        return result[..., 1:2].copy() if is_grey else result

    def around(self, part: Window, read: Callable[[Window], Pixels]) -> tuple[Window, list[Pixels]]:
        """The window and patches with which `part` comes out as it does in the whole picture."""
        if not (stages := self.edit.stages):
            return part, []
        unfinished = replace(self, edit=self.edit.without_finishing())
        patches = [unfinished.apply_to_samples(read(w), w) for w in patch_windows(*part.picture)]
        return part.grown(sum(stage.margin for stage in stages), ALIGNMENT), patches

    def apply_to_planes(self, planes: Planes, yuv: YUV, out: Planes) -> None:
        with use_backend(self.backend):
            self.correction.apply_to_planes(planes, yuv, out, self.edit.strength, self.edit.grade)
            for stage in self.edit.stages:
                stage.on_planes(out, yuv)
