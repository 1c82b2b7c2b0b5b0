"""What the page asks of a whole clip: a few seconds that play, and a LUT."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

from uieplug.errors import FileError, UsageError
from uieplug.jobs.clip import ClipJob
from uieplug.jobs.recording import fit_to_clip
from uieplug.jobs.saving import cube_for
from uieplug.media.video.settings import SAMPLE_SECONDS, VideoSettings
from uieplug.pipeline.edit import Edit
from uieplug.studio.library import SourceFile
from uieplug.studio.methods import Methods
from uieplug.studio.request import RenderRequest

PREVIEW_SIDE = 1280


def preview(
    source: SourceFile, asked: RenderRequest, methods: Methods, check: Callable[[], None]
) -> bytes:
    """As MP4, from the moment asked for on, and not past the trim."""
    edit, start = _edit_of_clip(source, asked), asked.seconds or 0
    end = min(start + SAMPLE_SECONDS, edit.end or math.inf)
    settings = VideoSettings(
        crf=23, speed="ultrafast", start=start, end=end, max_size=PREVIEW_SIDE, for_viewing=True
    )
    with tempfile.TemporaryDirectory(prefix="uieplug-") as folder:
        target = Path(folder, "preview.mp4")
        job = ClipJob(source.path, target, methods.for_edit(edit), settings, strip_metadata=True)
        job.run(lambda *_: check())
        return target.read_bytes()


def lut(
    source: SourceFile, asked: RenderRequest, methods: Methods, check: Callable[[], None]
) -> bytes:
    """What `enhance --consistent --save-correction` writes as a `.cube`."""
    edit = _edit_of_clip(source, asked)
    enhancer, kept = methods.for_edit(edit), VideoSettings(start=edit.start, end=edit.end)
    if (uniform := fit_to_clip(source.path, enhancer, kept, check)) is None:
        raise FileError("it has no frame to make a LUT from")
    return cube_for([source.path], uniform, edit)


def _edit_of_clip(source: SourceFile, asked: RenderRequest) -> Edit:
    if not source.is_clip:
        raise UsageError("it is not a clip")
    return asked.edit or Edit()
