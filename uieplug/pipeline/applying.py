"""Putting a Correction on pixels as an Edit says: at its strength, graded, and then finished."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction import Correction, Grade, Scene
from uieplug.correction.operators import YUV, Window
from uieplug.correction.operators.arrays import WHITE, Pixels, as_rgb
from uieplug.correction.operators.yuv import Planes
from uieplug.finishing import finish, finished_colours, finished_pixels
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Samples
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

    @property
    def scene(self) -> Scene:
        """Where the picture's open water is, and how far away its things are."""
        with use_backend(self.backend):
            scene = self.correction.scene
        assert scene is not None, "only a correction for many pictures has none"
        return scene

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
        self, samples: Pixels, part: Window | None = None, *, reuse: bool = False
    ) -> Pixels:
        """RGB or (H, W, 1) grey, of uint8, uint16 or float32. With `reuse` it may overwrite them.

        Given `part`, the result is only that part, exactly as it would be in the whole.
        """
        correction, edit, is_grey = self.correction, self.edit, samples.shape[2] == 1
        with use_backend(self.backend):
            if stages := edit.stages:  # which measure the whole picture
                whole = correction.apply(
                    as_rgb(samples), edit.strength, edit.grade_by_colour, reuse=reuse
                )
                result = finished_pixels(
                    WholePicture(Samples([whole]), correction.space), stages, part
                )
                return result[..., 1:2].copy() if is_grey else result
            apply = correction.apply_to_grey if is_grey else correction.apply
            own = samples[part.slices] if part else samples
            return apply(own, edit.strength, edit.grade, part, reuse=reuse)

    def apply_to_colours(self, colours: Pixels) -> Pixels:
        """For a lookup table: (H, W, 3) float32 colours, which have no neighbours."""
        edit = self.edit
        graded = self.correction.apply(colours, edit.strength, edit.grade_by_colour)
        return (
            finished_colours(graded, self.correction.space, edit.stages) if edit.stages else graded
        )

    def apply_to_planes(self, planes: Planes, yuv: YUV, out: Planes) -> None:
        edit, stages = self.edit, self.edit.stages
        corrected = [np.empty(plane.shape, plane.dtype) for plane in out] if stages else out
        with use_backend(self.backend):
            self.correction.apply_to_planes(
                planes, yuv, corrected, edit.strength, edit.grade_by_colour
            )
            if stages:
                whole = WholePicture(Samples(corrected, yuv), self.correction.space)
                finish(whole, stages, Window.of(out[0]), Samples(out, yuv))
