"""What a clip's correction takes from the whole recording, of which it may be one chapter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from av import VideoFrame

from uieplug.correction import Preview
from uieplug.correction.temporal.timeline import SECONDS_AHEAD
from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.jobs.consistent import SAMPLE_SIZE
from uieplug.media.gopro import chapters_of
from uieplug.media.video.excerpt import Excerpt
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.reader import Item
from uieplug.media.video.seeking import Check, duration_of, frames_at, reading, span_of
from uieplug.media.video.settings import VideoSettings
from uieplug.pipeline import Enhancer
from uieplug.pipeline.frames import FrameEnhancer
from uieplug.pipeline.uniform import fit_uniform
from uieplug.runtime import threads

SECONDS_TO_WARM_UP = 2.0  # then a correction has forgotten where it began

Enhance = Callable[[Iterable[Item], float], Iterator[Item]]
"""From items, and the time before which their frames only steady the later ones."""


def fit_to_clip(
    source: Path, enhancer: Enhancer, settings: VideoSettings, check: Check = lambda: None
) -> UniformCorrection | None:
    """One correction for all of the recording, or for a trimmed part. A sample gets the same."""
    spans = {}
    for chapter in settings.recording_of(source):
        with _unless_another_fails(chapter, source):
            start, end = span_of(chapter, replace(settings, sample=False))
            spans[chapter] = start, max(0.0, min(end, duration_of(chapter, check)) - start)

    def previews() -> Iterator[Preview]:
        total = sum(length for _, length in spans.values())
        places = [total * place / SAMPLE_SIZE for place in range(SAMPLE_SIZE)]
        for chapter, (start, length) in spans.items():
            times = [start + place for place in places if 0 <= place < length or not total]
            places = [place - length for place in places]
            with _unless_another_fails(chapter, source):
                for frame in frames_at(chapter, times, threads.count(), check, enhancer.edit.bayer):
                    yield FrameEnhancer(enhancer, FrameFormat.of(frame)).srgb_preview(frame)

    return fit_uniform(previews(), enhancer)


def across_joins(
    enhance: Enhance, items: Iterable[Item], excerpt: Excerpt, since: float
) -> Iterator[Item]:
    """The enhanced `items`, steadied by the end of the chapter before and the start of the next."""
    source, tick = excerpt.clip.path, excerpt.clip.tick
    chapters = chapters_of(source)
    at, end = chapters.index(source), math.inf
    first = 0 if excerpt.start else excerpt.first.pts or 0  # a trimmed clip begins at 0

    def frames_of(chapter: Path, start: float, until: float, pts: int) -> Iterator[VideoFrame]:
        """On this clip's clock, on which the chapter's time `start` is `pts`."""
        with reading(chapter, threads.count(), lambda: None, will_skip=start > 0) as reader:
            neighbour = Excerpt(reader, start, until)
            for frame in neighbour:
                if isinstance(frame, VideoFrame):
                    seconds = neighbour.input_seconds(frame.pts or 0) - start
                    frame.pts, frame.time_base = pts + round(seconds / tick), tick
                    yield frame

    def joined() -> Iterator[Item]:
        nonlocal end
        if at > 0 and not excerpt.start and since == -math.inf:
            with suppress(FileError, OSError):  # it is named when its own turn comes
                length = duration_of(chapters[at - 1])
                start = max(0.0, length - SECONDS_TO_WARM_UP)
                earlier = frames_of(
                    chapters[at - 1], start, math.inf, first - round((length - start) / tick)
                )
                yield from (frame for frame in earlier if (frame.pts or 0) < first)
        following = first
        for item in items:
            if isinstance(item, VideoFrame):
                following = (item.pts or 0) + item.duration
            yield item
        end = following
        if chapters[at + 1 :] and excerpt.end == math.inf:
            with suppress(FileError, OSError):
                yield from frames_of(chapters[at + 1], 0, 2 * SECONDS_AHEAD, following)

    if len(chapters) == 1:
        yield from enhance(items, since)
        return
    for item in enhance(joined(), max(since, float((first - 0.5) * tick))):
        if not isinstance(item, VideoFrame) or first <= (item.pts or 0) < end:
            yield item


def _unless_another_fails(chapter: Path, source: Path) -> AbstractContextManager[None]:
    """The last chapter has no index if the battery ran out. It is named when its turn comes."""
    return nullcontext() if chapter == source else suppress(FileError, OSError)
