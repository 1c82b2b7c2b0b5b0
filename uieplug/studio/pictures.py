"""The pictures that the page shows. A slider's move costs one pass over a screenful."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

from uieplug.correction import Correction, PhotoCorrection
from uieplug.correction.grade import NO_GRADE, Grade
from uieplug.errors import UsageError
from uieplug.media.photo import display
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.resizing import shrunk
from uieplug.media.pixels import Pixels
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photos import correct_photo, estimate_photo
from uieplug.studio.cache import Cache
from uieplug.studio.choices import Edit
from uieplug.studio.crops import crop
from uieplug.studio.library import SourceFile
from uieplug.studio.methods import Methods
from uieplug.studio.request import RenderRequest

THUMBNAIL_SIDE = 480
LARGE_BYTES, SMALL_BYTES, MOST_CORRECTIONS = 400 << 20, 100 << 20, 4


class Still(NamedTuple):
    """A photo, or one frame of a clip."""

    photo: Photo
    duration: float | None = None


class Pictures:
    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        self._large = Cache[Still](LARGE_BYTES, _bytes_of)
        self._small = Cache[Still](SMALL_BYTES, _bytes_of)
        self._corrections = Cache[Correction](MOST_CORRECTIONS)
        self._at_full_size = Cache[Photo](1)  # for panning

    def thumbnail(self, source: SourceFile, asked: RenderRequest) -> bytes:
        def read() -> Still:
            return _shrunk(_read(source, asked.seconds, THUMBNAIL_SIDE), THUMBNAIL_SIDE)

        still = self._small.get((source, asked.seconds), read)
        enhancer = self._methods.for_edit(replace(asked.edit or Edit(), denoise=0))
        photo = correct_photo(still.photo, enhancer.adopt(_estimate(still, enhancer)))
        return display.as_jpeg(display.on_screen(photo))

    def picture(self, source: SourceFile, asked: RenderRequest) -> tuple[bytes, dict[str, Any]]:
        """As JPEG, with the facts of the whole picture."""
        still, pixels = self._render(source, asked)
        width, height = display.upright_size(still.photo)
        facts: dict[str, Any] = {"width": width, "height": height, "duration": still.duration}
        if asked.edit and not asked.part:
            facts |= display.levels(pixels)
        if asked.clipping:
            pixels = display.with_clipping_marked(pixels)
        return display.as_jpeg(pixels), facts

    def neutral(self, source: SourceFile, asked: RenderRequest) -> Grade:
        """The edit's Grade, with the warmth and tint that make the part grey."""
        edit = asked.edit or Edit()
        ungraded = replace(edit, grade=NO_GRADE, denoise=0)
        _, pixels = self._render(source, replace(asked, edit=ungraded))
        return edit.grade.neutralising((pixels.mean(axis=(0, 1)) / 255).tolist())

    def _render(self, source: SourceFile, asked: RenderRequest) -> tuple[Still, Pixels]:
        key = source, asked.seconds
        still = self._large.get(key, lambda: _read(source, asked.seconds))
        if asked.part:
            return still, self._part(key, still, asked, asked.part)
        return still, display.on_screen(self._fitted(key, still, asked))

    def _fitted(self, key: Hashable, still: Still, asked: RenderRequest) -> Photo:
        edit, (width, height) = asked.edit, display.upright_size(still.photo)
        scale = min(1, asked.room[0] / width, asked.room[1] / height)
        side = max(1, round(scale * max(width, height)))
        if scale == 1:
            return self._whole(key, still, edit) if edit else still.photo
        if edit and self._methods.plain(edit.method).working_size is None:
            return shrunk(self._whole(key, still, edit), side)  # its result holds detail
        photo = self._large.get((key, side), lambda: _shrunk(still, side)).photo
        if edit is None:
            return photo
        # Shrinking has averaged the noise away.
        return correct_photo(photo, self._correction(key, still, replace(edit, denoise=0)))

    def _part(
        self, key: Hashable, still: Still, asked: RenderRequest, part: display.Part
    ) -> Pixels:
        edit, (width, height) = asked.edit, display.upright_size(still.photo)
        if part[0] >= width or part[1] >= height:
            raise UsageError("that part lies outside the picture")
        if edit is None:
            return display.on_screen(still.photo, part)
        correction = self._correction(key, still, edit)
        if (
            isinstance(correction, PhotoCorrection)
            and correction.change.size < still.photo.pixels.size  # else the result holds detail
            and (asked.is_draft or not edit.denoise)  # it measures the whole picture's noise
        ):
            photo, own, part = crop(still.photo, correction, part)
            photo = correct_photo(photo, self._methods.for_edit(edit).adopt(own))
        else:
            photo = self._whole(key, still, edit)
        return display.on_screen(photo, part)

    def _whole(self, key: Hashable, still: Still, edit: Edit) -> Photo:
        return self._at_full_size.get(
            (key, edit), lambda: correct_photo(still.photo, self._correction(key, still, edit))
        )

    def _correction(self, key: Hashable, still: Still, edit: Edit) -> Correction:
        """From the full size, as an export's is. The method runs once for each picture."""
        plain = self._methods.plain(edit.method)
        correction = self._corrections.get((key, edit.method), lambda: _estimate(still, plain))
        return self._methods.for_edit(edit).adopt(correction)


def _read(source: SourceFile, seconds: float | None, at_least: int | None = None) -> Still:
    if not source.is_clip:
        return Still(read_photo(source.path, at_least=at_least))
    from uieplug.media.video.still import frame_as_photo  # PyAV takes a moment to import

    return Still(*frame_as_photo(source.path, seconds))


def _estimate(still: Still, enhancer: Enhancer) -> Correction:
    if still.duration is None or enhancer.working_size is None:
        return estimate_photo(still.photo, enhancer)
    from uieplug.studio.frames import estimate_frame

    return estimate_frame(still.photo, enhancer)


def _shrunk(still: Still, side: int) -> Still:
    return still._replace(photo=shrunk(still.photo, side))


def _bytes_of(still: Still) -> int:
    return still.photo.pixels.nbytes
