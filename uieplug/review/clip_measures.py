"""A clip's measures: the medians over a frame of each second, taken as they are enhanced."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from uieplug.correction.operators.arrays import Floats
from uieplug.media.framing import Cutout
from uieplug.media.video.reader import Item
from uieplug.pipeline.frames import FrameEnhancer
from uieplug.review.measures import Measures, samples_of

SECONDS_APART = 1.0


class ClipMeasures:
    """It adds to `taken`, and goes on after those that an earlier run has put there."""

    def __init__(self, enhance: FrameEnhancer, taken: list[tuple[float, Measures]]) -> None:
        self._enhance, self._reformatter = enhance, VideoReformatter()
        self._waiting: dict[int | None, Floats] = {}
        self._taken = taken

    def typical(self) -> Measures | None:
        return Measures.typical([measures for _, measures in self._taken])

    def before(self, items: Iterable[Item]) -> Iterator[Item]:
        due = self._taken[-1][0] + SECONDS_APART if self._taken else -math.inf
        for item in items:
            if isinstance(item, VideoFrame) and item.time >= due:
                due = item.time + SECONDS_APART
                frame = self._enhance.format.conform(item, self._reformatter)
                self._waiting[item.pts] = self._sampled(frame, self._enhance.cutout)
            yield item

    def after(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, VideoFrame) and item.pts in self._waiting:
                format = self._enhance.format
                luma, before = format.planes(item)[0], self._waiting.pop(item.pts)
                water = self._enhance.water_in(before)
                raw, result = (each.reshape(3, -1) for each in (before, self._sampled(item)))
                measures = Measures.of(raw, result, luma, 2**format.bits - 1, water)
                self._taken += [(item.time, measures)] if measures else []
            yield item

    def _sampled(self, frame: VideoFrame, cutout: Cutout | None = None) -> Floats:
        enhance = self._enhance
        planes = [samples_of(plane, cutout) for plane in enhance.format.planes(frame)]
        rgb = enhance.yuv.rgb(np.array(planes, np.float32)).clip(0, 1)
        return enhance.space.to_srgb(rgb) if enhance.space else rgb
