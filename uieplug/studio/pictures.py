"""The pictures that the page shows. A slider's move costs one pass over a screenful."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uieplug.correction import Correction
from uieplug.correction.grade import NO_GRADE
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.uniform import UniformCorrection
from uieplug.media.framing import Crop, Framing
from uieplug.media.photo import display
from uieplug.media.photo.base import Photo
from uieplug.media.photo.cropping import cropped, cutout_of
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.metadata import orientation
from uieplug.media.photo.resizing import shrunk
from uieplug.media.photo.spaces import colour_space
from uieplug.media.pixels import Pixels
from uieplug.pipeline import Enhancer
from uieplug.pipeline.applying import EditedCorrection
from uieplug.pipeline.edit import Edit
from uieplug.pipeline.photos import correct_photo, estimate_photo, own_values
from uieplug.studio.cache import Cache
from uieplug.studio.library import SourceFile
from uieplug.studio.methods import Methods
from uieplug.studio.request import RenderRequest

THUMBNAIL_SIDE = 480
LARGE_BYTES, SMALL_BYTES, MOST_CORRECTIONS = 400 << 20, 100 << 20, 4
STILL_GREY, BRIGHT, DARK = 0.04, 0.7, 0.15  # of white

Uniform = UniformCorrection | None


class Still(NamedTuple):
    """A photo, or one frame of a clip."""

    photo: Photo
    duration: float | None = None
    uniform: Uniform = None


class Pictures:
    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        self._large = Cache[Still](LARGE_BYTES, _bytes_of)
        self._small = Cache[Still](SMALL_BYTES, _bytes_of)
        self._corrections = Cache[Correction](MOST_CORRECTIONS)

    # A `uniform` correction takes the place of the picture's own.

    def thumbnail(self, source: SourceFile, asked: RenderRequest, uniform: Uniform) -> bytes:
        return display.as_jpeg(self.small(source, asked, uniform))

    def small(self, source: SourceFile, asked: RenderRequest, uniform: Uniform) -> Pixels:
        def read() -> Still:
            return _shrunk(read_still(source, asked.seconds, THUMBNAIL_SIDE), THUMBNAIL_SIDE)

        still = self._small.get((source, asked.seconds), read)._replace(uniform=uniform)
        enhancer = self._methods.for_edit((asked.edit or Edit()).without_finishing())
        photo = correct_photo(still.photo, enhancer.edited(_estimate(still, enhancer)))
        return display.on_screen(photo)

    def whole(self, source: SourceFile, asked: RenderRequest, uniform: Uniform = None) -> Pixels:
        return self._render(source, asked, asked.edit, uniform)[1]

    def picture(
        self, source: SourceFile, asked: RenderRequest, uniform: Uniform
    ) -> tuple[bytes, dict[str, Any]]:
        """As JPEG, with the facts of the whole picture."""
        still, pixels = self._render(source, asked, asked.edit, uniform)
        width, height = display.upright_size(still.photo)
        facts: dict[str, Any] = {"width": width, "height": height, "duration": still.duration}
        if asked.edit and not asked.part:
            facts |= display.levels(pixels)
        if asked.clipping:
            pixels = display.with_clipping_marked(pixels)
        return display.as_jpeg(pixels), facts

    def neutral(self, source: SourceFile, asked: RenderRequest, uniform: Uniform) -> dict[str, Any]:
        """The warmth and tint that make the part grey, and what is wrong with it if none can."""
        ungraded = replace((asked.edit or Edit()).without_finishing(), grade=NO_GRADE)
        colour = self._render(source, asked, ungraded, uniform)[1].mean(axis=(0, 1)) / 255
        grade, fault = NO_GRADE.neutralising(colour.tolist()), None
        if np.ptp(mapping_of(grade, None).graded(colour[:, None], 0)) > STILL_GREY:
            is_bright, is_dark = colour.min() > BRIGHT, colour.max() < DARK
            fault = "bright" if is_bright else "dark" if is_dark else "strongly coloured"
        return {"warmth": grade.warmth, "tint": grade.tint, "fault": fault}

    def _render(
        self, source: SourceFile, asked: RenderRequest, edit: Edit | None, uniform: Uniform
    ) -> tuple[Still, Pixels]:
        key = source, asked.seconds
        still = self._large.get(key, lambda: read_still(source, asked.seconds))
        still = still._replace(uniform=uniform)
        if asked.part:
            return still, self._part(key, still, edit, asked.part)
        return still, display.on_screen(self._fitted(key, still, edit, asked.room))

    def _fitted(
        self, key: Hashable, still: Still, edit: Edit | None, room: tuple[int, int]
    ) -> Photo:
        width, height = display.upright_size(still.photo)
        scale = min(1, room[0] / width, room[1] / height)
        side = max(1, round(scale * max(width, height)))
        if edit and scale == 1:
            return correct_photo(still.photo, self._correction(key, still, edit))
        photo = self._large.get((key, side), lambda: _shrunk(still, side)).photo
        if edit is None:
            return photo
        return correct_photo(photo, self._correction(key, still, edit.without_finishing()))

    def _part(self, key: Hashable, still: Still, edit: Edit | None, part: display.Part) -> Pixels:
        left, top, width, height = part
        cutout = cutout_of(still.photo, Framing()).cropped(Crop(width, height, left, top))
        if edit is None:
            return display.on_screen(cropped(still.photo, cutout))
        correction = self._correction(key, still, edit)
        return display.on_screen(correct_photo(still.photo, correction, cutout))

    def _correction(self, key: Hashable, still: Still, edit: Edit) -> EditedCorrection:
        """From the full size, as an export's is. The method runs once for each picture."""
        enhancer = self._methods.for_edit(edit)
        return enhancer.edited(
            self._corrections.get(
                (key, edit.method, still.uniform), lambda: _estimate(still, enhancer)
            )
        )


def read_still(source: SourceFile, seconds: float | None, at_least: int | None = None) -> Still:
    if not source.is_clip:
        return Still(read_photo(source.path, at_least=at_least))
    from uieplug.media.video.still import frame_as_photo  # PyAV takes a moment to import

    return Still(*frame_as_photo(source.path, seconds))


def _estimate(still: Still, enhancer: Enhancer) -> Correction:
    if still.uniform:
        from uieplug.pipeline.uniform import uniform_in  # most trips have no use for it

        return uniform_in(own_values(still.photo)[2], still.uniform)
    if still.duration is None:
        return estimate_photo(still.photo, enhancer)
    from uieplug.pipeline.steady import estimate_frame

    turn = orientation(still.photo.metadata.exif)
    return estimate_frame(enhancer, colour_space(still.photo), still.photo.pixels, turn)


def _shrunk(still: Still, side: int) -> Still:
    return still._replace(photo=shrunk(still.photo, side))


def _bytes_of(still: Still) -> int:
    return still.photo.pixels.nbytes
