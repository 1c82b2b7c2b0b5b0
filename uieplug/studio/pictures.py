"""The pictures that the page shows. A slider's move costs one pass over a screenful."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uieplug.correction import Correction
from uieplug.correction.grade import NO_GRADE
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.uniform import UniformCorrection
from uieplug.media.framing import Crop, Cutout, Framing
from uieplug.media.photo import display
from uieplug.media.photo.base import Photo
from uieplug.media.photo.cropping import cropped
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

THUMBNAIL_SIDE, SIDE_TO_CROP = 480, 1200
SCALE_STEP = 1.15  # between a photo's smaller copies, so that not every crop needs its own
LARGE_BYTES, SMALL_BYTES, MOST_CORRECTIONS = 400 << 20, 100 << 20, 4
STILL_GREY, BRIGHT, DARK = 0.04, 0.7, 0.15  # of white

Uniform = UniformCorrection | None


class Still(NamedTuple):
    """A photo, or one frame of a clip."""

    photo: Photo
    shape: tuple[int, int]
    """Its height and width as it was read, in which a crop counts."""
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
        # A quicker decoding does not tell the full size.
        side, at_least = (SIDE_TO_CROP, None) if asked.framing.crop else (THUMBNAIL_SIDE,) * 2

        def read() -> Still:
            return _shrunk(read_still(source, asked.seconds, at_least), side)

        still = self._small.get((source, asked.seconds, side), read)._replace(uniform=uniform)
        enhancer = self._methods.for_edit((asked.edit or Edit()).without_finishing())
        cutout = _cutout(still, asked.framing).at_size(*still.photo.pixels.shape[:2])
        photo = correct_photo(still.photo, enhancer.edited(_estimate(still, enhancer)), cutout)
        return display.on_screen(shrunk(photo, THUMBNAIL_SIDE))

    def whole(self, source: SourceFile, asked: RenderRequest, uniform: Uniform = None) -> Pixels:
        return self._render(source, asked, asked.edit, uniform)[1]

    def picture(
        self, source: SourceFile, asked: RenderRequest, uniform: Uniform
    ) -> tuple[bytes, dict[str, Any]]:
        """As JPEG, with the facts of the whole picture."""
        still, pixels = self._render(source, asked, asked.edit, uniform)
        width, height = _cutout(still, asked.framing).upright_size
        facts: dict[str, Any] = {"width": width, "height": height, "duration": still.duration}
        facts["whole"] = display.upright_size(still.photo)
        if asked.edit and not asked.part:
            facts |= display.levels(pixels)
        if asked.specks and asked.edit and asked.edit.despeckle:
            plain = asked.edit.without_finishing()
            edits = plain, plain.adjusted(despeckle=asked.edit.despeckle)
            before, after = (self._render(source, asked, each, uniform)[1] for each in edits)
            pixels = display.with_changes_marked(before, after)
        elif asked.clipping:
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
        photo, cutout = still.photo, _cutout(still, asked.framing)
        if asked.part:
            left, top, width, height = asked.part
            cutout = cutout.cropped(Crop(width, height, left, top))
            if asked.is_held and edit and edit.despeckle:
                photo = self._copy(key, still, edit, max(still.shape)).photo
                edit = replace(edit, despeckle=0)
        elif (side := _side_to_fill(asked.room, still, cutout)) < max(still.shape):
            photo = self._copy(key, still, edit, side).photo
            cutout, edit = (
                cutout.at_size(*photo.pixels.shape[:2]),
                edit and edit.without_finishing(),
            )
        if edit is None:
            return still, display.on_screen(cropped(photo, cutout))
        correction = self._correction(key, still, edit)
        return still, display.on_screen(correct_photo(photo, correction, cutout))

    def _copy(self, key: Hashable, still: Still, edit: Edit | None, side: int) -> Still:
        """A copy of the original, which serves for any Grade. Specks are taken out first,
        since in a small copy a fish would pass for one."""
        if edit is None or not edit.despeckle:
            return self._large.get((key, side), lambda: _shrunk(still, side))
        alone = self._correction(key, still, Edit(edit.method, 0, despeckle=edit.despeckle))
        return self._large.get(
            (key, side, edit.despeckle),
            lambda: _shrunk(still._replace(photo=correct_photo(still.photo, alone)), side),
        )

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
        photo = read_photo(source.path, at_least=at_least)
        return Still(photo, photo.pixels.shape[:2])
    from uieplug.media.video.still import frame_as_photo  # PyAV takes a moment to import

    photo, duration = frame_as_photo(source.path, seconds)
    return Still(photo, photo.pixels.shape[:2], duration)


def _cutout(still: Still, framing: Framing) -> Cutout:
    cutout = framing.cutout(*still.shape, orientation(still.photo.metadata.exif))
    return cutout.with_even_sides() if framing and still.duration is not None else cutout


def _side_to_fill(room: tuple[int, int], still: Still, cutout: Cutout) -> int:
    """The longer side of a copy of the picture in which the cutout fills the room."""
    sizes = display.upright_size(still.photo), cutout.upright_size
    whole, part = (min(room[0] / width, room[1] / height) for width, height in sizes)
    steps = math.ceil(math.log(part / whole, SCALE_STEP))
    return max(1, round(whole * SCALE_STEP**steps * max(still.shape)))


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
