"""Enhancing decoded video frames on their own Y, U and V planes."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from itertools import starmap
from typing import TypeVar

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from uieplug.correction import Correction, Preview
from uieplug.correction.operators import YUV, Window, change_in_rgb, shrink_plane
from uieplug.correction.operators.arrays import Floats
from uieplug.correction.operators.yuv import Planes
from uieplug.correction.temporal.motion import THUMBNAIL
from uieplug.correction.uniform import UniformCorrection
from uieplug.media.colour import space as colour
from uieplug.media.framing import Cutout
from uieplug.media.video.cropping import FrameCropper
from uieplug.media.video.frames import FULL_RANGE, FrameFormat, timed_like
from uieplug.pipeline.applying import water_in
from uieplug.pipeline.enhancer import Enhancer
from uieplug.pipeline.steady import ClipSteadier, FrameView, LiveSteadier
from uieplug.pipeline.uniform import in_srgb, uniform_in
from uieplug.runtime import threads

T = TypeVar("T")
Paint = Callable[[Planes, YUV, Planes, Window | None], None]

MOST_BYTES_AHEAD = 256 << 20  # 21 frames of 4K, or 10 at ten bits


def sharing_with_encoder(enhancer: Enhancer) -> AbstractContextManager[None]:
    """Beside an encoder a Correction is light work, and leaves it most of the cores."""
    return threads.limited_to(threads.count() // (4 if enhancer.sees_preview else 1))


class FrameEnhancer:
    """For one stream's frames, in order.

    Given `uniform`, it applies that, and runs the method only if finishing needs the Scene.
    """

    def __init__(
        self,
        enhancer: Enhancer,
        format: FrameFormat,
        uniform: UniformCorrection | None = None,
        *,
        in_background: bool = False,
    ) -> None:
        self.enhancer, self.format = enhancer, format
        self.space = colour.from_codes(format.primaries, format.transfer)
        shifts = (1, 1) if format.is_subsampled else (0, 0)
        white = self.space.white if self.space else 1
        self.yuv = YUV(*format.luma_shares, format.bits, format.range == FULL_RANGE, shifts, white)
        self._live = LiveSteadier(enhancer, self.space, in_background=in_background)
        self._reformatter = VideoReformatter()
        self._fixed: Paint | None = None
        self._latest = self._uniform = uniform and uniform_in(self.space, uniform)
        if self._uniform and not enhancer.edit.stages_need_scene:
            self._fixed = enhancer.edited(self._uniform).apply_to_planes
        elif not (uniform or enhancer.sees_preview):
            self._fixed = self._enhance_whole

    @cached_property
    def cropper(self) -> FrameCropper | None:
        framing = self.enhancer.edit.framing
        return FrameCropper(self.format, framing) if framing else None

    @property
    def cutout(self) -> Cutout | None:
        return self.cropper.cutout if self.cropper else None

    @property
    def result_format(self) -> FrameFormat:
        return self.cropper.format if self.cropper else self.format

    def __call__(self, frame: VideoFrame, seconds: float) -> VideoFrame:
        """For a live stream, whose next frames are not known."""
        frame = self._conform(frame)
        if self._fixed:
            return self._paint(frame, self._fixed)
        return self._correct(frame, self._live.correction(self._view(frame, seconds)))

    def looking_ahead(
        self,
        items: Iterable[VideoFrame | T],
        estimated_at: list[float] | None = None,
        wanted_from: float = -math.inf,
    ) -> Iterator[VideoFrame | T]:
        """For a recording. Its frames come out a little later; other items pass at once.

        Frames before the time `wanted_from` only steady the later ones, and come out uncorrected.
        """

        def correct(frame: VideoFrame, correction: Correction) -> VideoFrame:
            return frame if frame.time < wanted_from else self._correct(frame, correction)

        size = sum(plane.buffer_size for plane in self.format.new_frame().planes)
        most, times = MOST_BYTES_AHEAD // size, [] if estimated_at is None else estimated_at
        steadier = ClipSteadier[VideoFrame](self.enhancer, self.space, most, times)
        for item in items:
            if not isinstance(item, VideoFrame):
                yield item
            elif self._fixed:
                yield self(item, item.time)
            else:
                frame = self._conform(item)
                yield from starmap(correct, steadier.push(frame, self._view(frame, item.time)))
        yield from starmap(correct, steadier.flush())

    def srgb_preview(self, frame: VideoFrame) -> Preview:
        return in_srgb(self._preview(self._conform(frame)), self.space)

    def water_in(self, colours: Floats) -> Floats | None:
        """As `Correction.water_in`, but flat, for the frame that came out last. None with a Grade,
        since the colour of the water is then the user's choice."""
        if self._latest is None or self.enhancer.edit.grade:
            return None
        return water_in(self._latest, colours, self.cutout).ravel()

    def close(self) -> None:
        self._live.close()

    def _conform(self, frame: VideoFrame) -> VideoFrame:
        return self.format.conform(frame, self._reformatter)

    def _view(self, frame: VideoFrame, seconds: float) -> FrameView:
        thumbnail = Preview(self._shrink(frame, THUMBNAIL, samples=8))
        shape = frame.height, frame.width
        return FrameView(seconds, shape, thumbnail, partial(self._preview, frame))

    def _preview(self, frame: VideoFrame) -> Preview:
        size = self.enhancer.preview_size(frame.height, frame.width)
        return Preview(self._shrink(frame, size, samples=2), orientation=self.format.orientation)

    def _shrink(self, frame: VideoFrame, size: tuple[int, int], samples: int) -> Floats:
        """RGB (3, h, w). Of a large plane only about `samples` rows a pixel are read."""
        small = []
        for plane in self.format.planes(frame):
            step = max(1, len(plane) // size[0] // samples)
            small.append(shrink_plane(plane[step // 2 :: step], *size))
        return self.yuv.rgb(np.stack(small)).clip(0, 1)

    def _correct(self, frame: VideoFrame, correction: Correction) -> VideoFrame:
        self._latest = self._uniform or correction
        edited = replace(self.enhancer.edited(self._latest), found=correction.scene)
        return self._paint(frame, edited.apply_to_planes)

    def _paint(self, frame: VideoFrame, paint: Paint) -> VideoFrame:
        shape, cropper = (frame.height, frame.width), self.cropper
        result = timed_like(frame, self.format.new_frame(shape))
        part = cropper.needed_of(shape) if cropper else None
        paint(self.format.planes(frame), self.yuv, self.format.planes(result), part)
        return cropper(result) if cropper else result

    def _enhance_whole(self, planes: Planes, yuv: YUV, out: Planes, _: Window | None) -> None:
        enhancer = self.enhancer

        def enhance(rgb: Floats) -> Floats:
            correction = enhancer.estimate_from(enhancer.preview(rgb), self.space)
            return enhancer.edited(correction).apply_to_samples(rgb)

        change_in_rgb(planes, yuv, enhance, out)
