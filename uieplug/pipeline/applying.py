"""Putting a Correction on pixels as an Edit says: at its strength, graded, and then finished."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction import Correction, Grade, Scene
from uieplug.correction.operators import YUV, Window
from uieplug.correction.operators.arrays import WHITE, Floats, Pixels, as_rgb
from uieplug.correction.operators.yuv import Planes
from uieplug.media.framing import Cutout
from uieplug.media.pixels import checked_image, enlarged
from uieplug.pipeline.edit import Edit
from uieplug.runtime.backend import use_backend
from uieplug.values import frozen

if TYPE_CHECKING:  # most runs have no use for finishing, so it is imported where it is needed
    from uieplug.finishing.picture import WholePicture


@frozen(eq=False)
class EditedCorrection:
    """What `Enhancer.estimate` gives, and what programs know as `uieplug.Correction`."""

    correction: Correction
    edit: Edit
    backend: str = "auto"
    scale: int = 1
    """Of a method that enlarges. Its Correction is for the bicubic enlargement."""
    picture: tuple[int, int] | None = None
    """The height and width in which a crop counts; by default, those of what it is applied to."""
    found: Scene | None = None
    """The picture's Scene, where the Correction serves many and so has none."""

    @property
    def scene(self) -> Scene:
        """Where the picture's open water is, and how far away its things are."""
        with use_backend(self.backend):
            scene = self.found or self.correction.scene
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
        cutout = self.edit.framing.cutout(*self.picture or pixels.shape[:2])
        pixels = pixels if self.scale == 1 else enlarged(pixels, self.scale)
        cutout = cutout.at_size(*pixels.shape[:2])
        part = cutout.source
        if pixels.dtype in WHITE:
            return cutout.straightened(own.apply_to_samples(pixels, part, reuse=self.scale > 1))
        single = pixels.astype(np.float32)  # only the change is rounded to it, not the picture
        pixels = pixels[part.slices]
        result = pixels + (own.apply_to_samples(single, part) - single[part.slices])
        result = result.clip(np.minimum(pixels, 0), np.maximum(pixels, 1))
        return cutout.straightened(result.astype(pixels.dtype))

    def apply_to_samples(
        self, samples: Pixels, part: Window | None = None, *, reuse: bool = False
    ) -> Pixels:
        """RGB or (H, W, 1) grey, of uint8, uint16 or float32. With `reuse` it may overwrite them.

        Given `part`, the result is only that part, exactly as it would be in the whole.
        Cropping and straightening are left to the caller.
        """
        correction, edit, is_grey = self.correction, self.edit, samples.shape[2] == 1
        with use_backend(self.backend):
            if stages := edit.stages:  # which measure the whole picture
                from uieplug.finishing import finished_pixels

                whole = correction.apply(
                    as_rgb(samples), edit.strength, edit.grade_by_colour, reuse=reuse
                )
                result = finished_pixels(self._whole([whole]), stages, part)
                return result[..., 1:2].copy() if is_grey else result
            apply = correction.apply_to_grey if is_grey else correction.apply
            own = samples[part.slices] if part else samples
            if not own.flags.c_contiguous and samples.flags.c_contiguous:
                own, reuse = own.copy(), True
            return apply(own, edit.strength, edit.grade, part, reuse=reuse)

    def apply_to_colours(self, colours: Pixels) -> Pixels:
        """For a lookup table: (H, W, 3) float32 colours, which have no neighbours."""
        from uieplug.finishing import finished_colours

        edit = self.edit
        graded = self.correction.apply(colours, edit.strength, edit.grade_by_colour)
        return (
            finished_colours(graded, self.correction.space, edit.stages) if edit.stages else graded
        )

    def apply_to_planes(
        self, planes: Planes, yuv: YUV, out: Planes, part: Window | None = None
    ) -> None:
        """Given `part`, the rest of `out` may be left unfilled."""
        edit, stages = self.edit, self.edit.stages
        corrected = [np.empty(plane.shape, plane.dtype) for plane in out] if stages else out
        with use_backend(self.backend):
            self.correction.apply_to_planes(
                planes, yuv, corrected, edit.strength, edit.grade_by_colour
            )
            if stages:
                from uieplug.finishing import finish_planes

                finish_planes(self._whole(corrected, yuv), stages, part, out)

    def _whole(self, corrected: Planes, yuv: YUV | None = None) -> "WholePicture":
        from uieplug.finishing.picture import WholePicture
        from uieplug.finishing.samples import Samples

        scene = self.scene if self.edit.stages_need_scene else None
        return WholePicture(Samples(corrected, yuv), self.correction.space, scene)


def water_in(known: Correction | Scene, colours: Floats, cutout: Cutout | None) -> Floats:
    """For (3, side, side) samples from all over the picture or its cutout: their share of it."""
    if cutout and (scene := known if isinstance(known, Scene) else known.scene):
        return cutout.samples_of(scene.water, colours.shape[1])
    return known.water_in(colours)
