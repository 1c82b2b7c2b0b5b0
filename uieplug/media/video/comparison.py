"""Before and after, side by side in one clip."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from uieplug.media.video.excerpt import Excerpt
from uieplug.media.video.frames import FrameFormat, timed_like
from uieplug.media.video.interlacing import deinterlaced
from uieplug.media.video.reader import Item


class SideBySide:
    """The halves lie so that the original is on the left once a player has turned the picture."""

    def __init__(self, half: FrameFormat) -> None:
        self._half, self._reformatters = half, (VideoReformatter(), VideoReformatter())
        # How far to the right a step across, and a step down, are shown.
        across, _, _, down, *_ = half.display_matrix or (1, 0, 0, 0)
        self._axis = int(abs(across) >= abs(down))
        self._order = -1 if (across if self._axis else down) < 0 else 1
        self.format = replace(
            half.with_its_matrix_named(),
            width=half.width * (1 + self._axis),
            height=half.height * (2 - self._axis),
        )

    def joined(self, originals: Iterable[Item], source: Excerpt, result: Excerpt) -> Iterator[Item]:
        """`originals` come from `source`. Each frame goes beside the nearest of `result`."""
        later = _first_time(result) - _first_time(source)
        items = deinterlaced(result) if result.first.interlaced_frame else result
        frames = (item for item in items if isinstance(item, VideoFrame))
        after, following = next(frames), next(frames, None)
        for item in originals:
            if isinstance(item, VideoFrame):
                while following and item.time + later > (after.time + following.time) / 2:
                    after, following = following, next(frames, None)
                item = self._join(item, after)
            yield item

    def _join(self, before: VideoFrame, after: VideoFrame) -> VideoFrame:
        half, whole = self._half, self.format.new_frame()
        both = map(half.conform, (before, after), self._reformatters)
        halves = [half.planes(half.between_bars(each)) for each in both][:: self._order]
        for plane, *parts in zip(self.format.planes(whole), *halves, strict=True):
            np.concatenate(parts, self._axis, out=plane)
        return timed_like(before, whole)


def _first_time(excerpt: Excerpt) -> float:
    """On the clock of the frames that it is about to give."""
    return float((excerpt.first.pts or 0) * excerpt.clip.tick - excerpt.shift)
