"""Enhancing a decoded photo, whatever its sample type, colour space and holes."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from uieplug.correction import Correction, Preview, Scene
from uieplug.correction.operators import Window
from uieplug.correction.operators.arrays import as_rgb, bands, copy_pixels
from uieplug.correction.operators.curve import from_perceptual, to_perceptual
from uieplug.correction.preview import Mask
from uieplug.media.colour.space import ColourSpace
from uieplug.media.framing import Cutout
from uieplug.media.photo.base import Photo
from uieplug.media.photo.cropping import cut, cutout_of, straightened
from uieplug.media.photo.metadata import orientation
from uieplug.media.photo.spaces import colour_space
from uieplug.media.pixels import Pixels, white
from uieplug.pipeline.applying import EditedCorrection
from uieplug.pipeline.enhancer import Enhancer
from uieplug.pipeline.networks.seeing import default_preview, default_scene
from uieplug.runtime.backend import use_backend

if TYPE_CHECKING:
    from uieplug.correction.uniform import UniformCorrection


def enhance_photo(
    photo: Photo,
    enhancer: Enhancer,
    uniform: "UniformCorrection | None" = None,
    *,
    reuse: bool = False,
) -> tuple[Photo, Correction]:
    """With the enhancer's own correction for this photo or, given `uniform`, with that one.

    It also gives that correction. With `reuse` it may overwrite the photo's pixels, which is faster
    than filling fresh memory.
    """
    with enhancer.running():
        prepared, framing = _prepared(photo), enhancer.edit.framing
        cutout = cutout_of(photo, framing) if framing else None
        if uniform is not None:
            from uieplug.pipeline.uniform import uniform_in  # most runs have no use for it

            correction = uniform_in(prepared.space, uniform)
        elif enhancer.method.scale > 1:
            (prepared, correction), reuse = _enlarged(prepared, enhancer), True
        else:
            correction = _estimate(prepared, enhancer)
        if cutout is None or cutout.is_whole:
            return _corrected(prepared, enhancer.edited(correction), reuse), correction
        from uieplug.media.photo.cut_tags import cut_metadata  # most runs have no use for it

        cutout = cutout.at_size(*prepared.samples.shape[:2])  # a method may have enlarged it
        result = _cut_out(prepared, enhancer.edited(correction), reuse, cutout)
        return replace(result, metadata=cut_metadata(result.metadata, cutout.pixel_map)), correction


def estimate_photo(photo: Photo, enhancer: Enhancer) -> Correction:
    """The first half of `enhance_photo`."""
    with enhancer.running():
        return _estimate(_prepared(photo), enhancer)


def correct_photo(photo: Photo, correction: EditedCorrection, part: Cutout | None = None) -> Photo:
    """The second half, on the same photo at any size. It makes `part`, or else all of it."""
    with use_backend(correction.backend):
        if part is None:
            return _corrected(_prepared(photo), correction, False)
        return _cut_out(_prepared(photo), correction, False, part)


def srgb_preview(photo: Photo, enhancer: Enhancer) -> Preview:
    from uieplug.pipeline.uniform import in_srgb

    with enhancer.running():
        pixels, visible, space = own_values(photo)
        return in_srgb(enhancer.preview(pixels, visible, orientation(photo.metadata.exif)), space)


def scene_of(photo: Photo) -> Scene:
    """As the default network finds it."""
    return _scene_of(_prepared(photo))


def own_values(photo: Photo) -> tuple[Pixels, Mask | None, ColourSpace | None]:
    """The pixels that a Correction works on, which of them are visible, and their space."""
    prepared = _prepared(photo)
    return prepared.pixels, prepared.visible, prepared.space


class _Prepared(NamedTuple):
    photo: Photo
    visible: Mask | None
    samples: Pixels
    """Grey or RGB, as the kernels take them."""
    space: ColourSpace | None
    is_linear: bool

    @property
    def pixels(self) -> Pixels:
        return as_rgb(self.samples)


def _prepared(photo: Photo) -> _Prepared:
    samples, space = photo.samples, colour_space(photo)
    is_linear = space is not None and space.is_linear
    if is_linear or samples.dtype.kind == "f":
        samples = to_perceptual(samples, is_linear)
    if space and is_linear:
        space = space.with_srgb_curve()
    return _Prepared(photo, photo.visible(), samples, space, is_linear)


def _scene_of(prepared: _Prepared) -> Scene:
    turn = orientation(prepared.photo.metadata.exif)
    return default_scene(default_preview(prepared.pixels, prepared.visible, turn), prepared.space)


def _estimate(prepared: _Prepared, enhancer: Enhancer) -> Correction:
    turn = orientation(prepared.photo.metadata.exif)
    preview = enhancer.preview(prepared.pixels, prepared.visible, turn)
    return enhancer.estimate_from(preview, prepared.space)


def _enlarged(prepared: _Prepared, enhancer: Enhancer) -> tuple[_Prepared, Correction]:
    from uieplug.media.photo.enlarging import enlarged_photo

    large = _prepared(enlarged_photo(prepared.photo, enhancer.method.scale))
    preview = enhancer.preview(prepared.pixels, prepared.visible)
    return large, enhancer.estimate_enlarged(preview, large.pixels, large.visible, large.space)


def _cut_out(
    prepared: _Prepared, correction: EditedCorrection, reuse: bool, cutout: Cutout
) -> Photo:
    return straightened(_corrected(prepared, correction, reuse, cutout.source), cutout)


def _corrected(
    prepared: _Prepared, correction: EditedCorrection, reuse: bool, part: Window | None = None
) -> Photo:
    photo, visible, samples, _, is_linear = prepared
    if correction.edit.stages_need_scene and correction.correction.scene is None:
        correction = replace(correction, found=_scene_of(prepared))
    is_copy = is_linear or samples.dtype.kind == "f"
    is_whole = visible is None and photo.no_data is None
    result = correction.apply_to_samples(samples, part, reuse=is_copy or (reuse and is_whole))
    if part:
        photo, visible = cut(photo, part), None if visible is None else visible[part.slices]
    if is_copy:
        result = from_perceptual(photo.samples, is_linear, result)
    if not is_whole:
        for band in bands(*result.shape[:2]):  # so that each step stays in the cache
            holes = None if visible is None else ~visible[band]
            _keep_holes(result[band], photo.samples[band], holes, photo.no_data)
    return replace(photo, pixels=as_rgb(result))


def _keep_holes(result: Pixels, before: Pixels, holes: Mask | None, no_data: float | None) -> None:
    if no_data is not None:  # a corrected pixel must not become a hole, in any band
        step = 1 if white(result.dtype) > 1 else np.finfo(result.dtype).eps
        mark = result.dtype.type(no_data)
        result[(result == mark) & (before != mark)] = no_data + (step if no_data == 0 else -step)
    if holes is not None and holes.any():
        copy_pixels(result, before, where=holes)
