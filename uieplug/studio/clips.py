"""A few seconds of a clip that play in the page."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

from uieplug.correction.uniform import UniformCorrection
from uieplug.jobs.clip import ClipJob
from uieplug.media.video.settings import SAMPLE_SECONDS, VideoSettings
from uieplug.pipeline import Enhancer

PREVIEW_SIDE = 1280


def preview(
    source: Path,
    enhancer: Enhancer,
    uniform: UniformCorrection | None,
    start: float,
    check: Callable[[], None],
) -> bytes:
    """As MP4, from `start` on, and not past the trim."""
    end = min(start + SAMPLE_SECONDS, enhancer.edit.end or math.inf)
    settings = VideoSettings(
        crf=23, speed="ultrafast", start=start, end=end, max_size=PREVIEW_SIDE, for_viewing=True
    )
    with tempfile.TemporaryDirectory(prefix="uieplug-") as folder:
        target = Path(folder, "preview.mp4")
        job = ClipJob(source, target, enhancer, settings, uniform=uniform, strip_metadata=True)
        job.run(lambda *_: check())
        return target.read_bytes()
