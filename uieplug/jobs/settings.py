"""How a job's results are to be made, and the enhancer that each of its settings calls for."""

from dataclasses import field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from uieplug.errors import UsageError
from uieplug.media.video.settings import VideoSettings
from uieplug.outputs.manifest import MadeWith
from uieplug.pipeline import Enhancer
from uieplug.pipeline.devices import Machine
from uieplug.pipeline.edit import Edit
from uieplug.values import frozen

if TYPE_CHECKING:
    from uieplug.correction.uniform import UniformCorrection

VIDEO_REVISION = 2
"""Goes up whenever the same clip, method and settings give a visibly different result."""

QUALITIES, CRFS = (1, 50, 95, 100), (45, 30, 18, 12)


@frozen()
class Settings:
    edit: Edit = field(default_factory=Edit)
    strip_metadata: bool = False
    consistent: bool = False
    video: VideoSettings = field(default_factory=VideoSettings)
    """Its start and end are set from the Edit."""
    machine: Machine = field(default_factory=Machine)
    photo_correction: "UniformCorrection | None" = None
    video_correction: "UniformCorrection | None" = None
    max_size: int | None = None
    quality: int | None = None
    """Both are for photos; `video` has the clips'."""

    def __post_init__(self) -> None:
        trimmed = replace(self.video, start=self.edit.start, end=self.edit.end)
        object.__setattr__(self, "video", trimmed)
        if self.max_size is not None and self.max_size < 1:
            raise UsageError(f"--max-size must be at least 1, not {self.max_size}")
        if self.quality is not None and not 1 <= self.quality <= 100:
            raise UsageError(f"--quality must be from 1 to 100, not {self.quality}")

    def for_sharing(self, *, max_size: int | None = None, quality: int | None = None) -> Self:
        """With --max-size and --quality, for both photos and clips."""
        crf = self.video.crf if quality is None else round(np.interp(quality, QUALITIES, CRFS))
        video = replace(self.video, max_size=max_size, crf=crf)
        return replace(self, max_size=max_size, quality=quality, video=video)

    def made_with(self, enhancer: Enhancer, is_clip: bool) -> MadeWith:
        """What is not in use is left out, as it is in the entries of earlier releases."""
        correction = self.video_correction if is_clip else self.photo_correction
        facts = enhancer.describe()
        if correction and not (is_clip and self.consistent):  # that is fitted to the clip itself
            from uieplug.correction.storage import digest_of  # most runs have none
            from uieplug.correction.survey import SurveyCorrection

            facts.pop("revision", None)  # the method plays no part
            facts |= correction.origin
            if isinstance(correction, SurveyCorrection):
                facts["survey"] = correction.survey
            if not isinstance(correction, SurveyCorrection) or correction.is_given:
                facts["correction"] = digest_of(correction)
        facts["strip_metadata"] = self.strip_metadata
        if is_clip:
            facts |= self.video.facts()
            return facts | {"consistent": self.consistent, "video_revision": VIDEO_REVISION}
        sharing = {"max_size": self.max_size, "quality": self.quality}
        return facts | {name: value for name, value in sharing.items() if value}


class Enhancers:
    """Loads each method once. The rest of an Edit needs no loading."""

    def __init__(self, usual: Settings, enhancer: Enhancer | None = None) -> None:
        self._usual, self.usual = usual, enhancer or Enhancer.of(usual.edit, usual.machine)
        self._loaded = {usual.edit.method: self.usual}

    def of(self, settings: Settings) -> Enhancer:
        if (edit := settings.edit) == self._usual.edit:
            return self.usual
        if edit.method not in self._loaded:
            self._loaded[edit.method] = Enhancer.of(edit, settings.machine)
        return self._loaded[edit.method].with_edit(edit)
