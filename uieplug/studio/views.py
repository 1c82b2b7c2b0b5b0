"""All that the page can ask about one file, as its folder's setting and any LUT make it look."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError, UsageError
from uieplug.media.video.settings import VideoSettings
from uieplug.pipeline.edit import Edit
from uieplug.studio import luts
from uieplug.studio.cache import Cache
from uieplug.studio.library import SourceFile
from uieplug.studio.methods import Methods
from uieplug.studio.pictures import Pictures
from uieplug.studio.request import RenderRequest
from uieplug.studio.steady.fits import FolderFit

MOST_CLIP_FITS, MOST_LUTS = 256, 8
LUT_SIDE = 320


class FileRequest(msgspec.Struct, frozen=True):
    source: SourceFile
    asked: RenderRequest
    fit: FolderFit | None
    check: Callable[[], None]
    """Raises once nobody waits for the answer."""


class Views:
    def __init__(self, methods: Methods) -> None:
        self._methods, self._pictures = methods, Pictures(methods)
        self._clip_fits = Cache[UniformCorrection | None](MOST_CLIP_FITS)
        self._luts = Cache[UniformCorrection](MOST_LUTS)

    def thumbnail(self, request: FileRequest) -> bytes:
        return self._pictures.thumbnail(request.source, *self._shown(request))

    def picture(self, request: FileRequest) -> tuple[bytes, dict[str, Any]]:
        return self._pictures.picture(request.source, *self._shown(request))

    def neutral(self, request: FileRequest) -> dict[str, Any]:
        return self._pictures.neutral(request.source, *self._corrected(request))

    def preview(self, request: FileRequest) -> bytes:
        from uieplug.studio.clips import preview  # PyAV takes a moment to import

        asked, uniform = self._shown(_of_a_clip(request))
        enhancer = self._methods.for_edit(asked.edit or Edit())
        return preview(request.source.path, enhancer, uniform, asked.seconds or 0, request.check)

    def lut(self, request: FileRequest) -> bytes:
        """As a `.cube` file."""
        from uieplug.jobs.saving import cube_for

        return cube_for([request.source.path], self._lut(request), Edit())

    def lut_errors(self, request: FileRequest) -> list[dict[str, Any]]:
        """How far the LUT is from the studio's own picture, along what the trim keeps."""
        from uieplug.media.video.seeking import seconds_present

        source, lut = request.source, self._lut(request)
        asked, uniform = self._corrected(request)
        edit = asked.edit or Edit()

        def error_at(seconds: float) -> float:
            request.check()
            own = msgspec.structs.replace(asked, seconds=seconds)
            wanted = self._pictures.small(source, own, uniform)
            return luts.levels_between(wanted, self._pictures.small(source, _bare(own), lut))

        end = min(edit.end or float("inf"), seconds_present(source.path))
        return luts.stretches(edit.start or 0, end, asked.lut_at or 0, error_at)

    def _shown(self, request: FileRequest) -> tuple[RenderRequest, UniformCorrection | None]:
        if request.asked.lut_at is None or request.asked.values is None:
            return self._corrected(request)
        return _bare(request.asked), self._lut(request)

    def _corrected(self, request: FileRequest) -> tuple[RenderRequest, UniformCorrection | None]:
        """With the one correction that takes the place of the picture's own, if there is any."""
        source, asked, fit = request.source, request.asked, request.fit
        if fit is None or asked.values is None or asked.by_itself:
            return asked, None
        asked = asked.with_values(method=fit.steadiness.method)
        if not source.is_clip:
            with suppress(FileError):  # the page says that it is being fitted
                return asked, fit.correction_of(source)
        elif fit.steadiness.kind == "dive":
            return asked, self._fit_to_clip(request, asked.edit or Edit())
        return asked, None

    def _fit_to_clip(self, request: FileRequest, edit: Edit) -> UniformCorrection | None:
        from uieplug.jobs.recording import fit_to_clip

        def fit() -> UniformCorrection | None:
            enhancer, kept = (
                self._methods.for_edit(edit),
                VideoSettings(start=edit.start, end=edit.end),
            )
            return fit_to_clip(request.source.path, enhancer, kept)

        return self._clip_fits.get((request.source, edit.method, edit.start, edit.end), fit)

    def _lut(self, request: FileRequest) -> UniformCorrection:
        """From the frame's own pixels to those on the screen."""
        source, (asked, uniform) = request.source, self._corrected(_of_a_clip(request))
        frame = RenderRequest(seconds=asked.lut_at or 0, room=(LUT_SIDE, LUT_SIDE))
        whole = asked.with_values(crop=None, straighten=0)
        edited = msgspec.structs.replace(frame, values=whole.values)

        def fit() -> UniformCorrection:
            before = self._pictures.whole(source, frame)
            return luts.fitted(before, self._pictures.whole(source, edited, uniform))

        return self._luts.get((source, frame.seconds, edited.edit, uniform), fit)


def _of_a_clip(request: FileRequest) -> FileRequest:
    if not request.source.is_clip:
        raise UsageError("it is not a clip")
    return request


def _bare(asked: RenderRequest) -> RenderRequest:
    """With no more of its edit than which part is kept, since a LUT holds all the rest."""
    kept = {key: value for key, value in (asked.values or {}).items() if key in luts.NOT_COLOUR}
    return msgspec.structs.replace(asked, values=kept)
