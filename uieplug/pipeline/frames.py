"""Enhancing decoded video frames on their own Y, U and V planes."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import starmap
from typing import TypeVar

import cv2
import numpy as np
import torch
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from torch import Tensor

from uieplug import ops
from uieplug.correction import Correction, Preview
from uieplug.correction.scene import THUMBNAIL
from uieplug.correction.uniform import UniformCorrection
from uieplug.media import colour
from uieplug.media.frames import FULL_RANGE, FrameFormat
from uieplug.ops.yuv import YUV, change_in_rgb
from uieplug.pipeline.enhancer import Enhancer
from uieplug.pipeline.steady import ClipSteadier, LiveSteadier, View
from uieplug.pipeline.uniform import in_srgb, uniform_in

T = TypeVar("T")
Planes = list[Tensor]
Paint = Callable[[Planes, Planes], None]

MOST_BYTES_AHEAD = 256 << 20  # 21 frames of 4K, or 10 at ten bits


class FrameEnhancer:
    """For one stream's frames, in order. Given `uniform`, it applies that and runs no method."""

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
        if uniform and uniform.table is None and self.space is None:
            self._fixed = partial(self._by_matrix, uniform)
        elif uniform:
            apply = uniform_in(self.space, uniform)
            self._fixed = partial(self._in_rgb, lambda rgb: apply(rgb, 1))
        elif enhancer.working_size is None:
            self._fixed = partial(self._in_rgb, self._enhance_whole)

    def __call__(self, frame: VideoFrame, seconds: float) -> VideoFrame:
        """For a live stream, whose next frames are not known."""
        frame = self._conform(frame)
        if self._fixed:
            return self._paint(frame, self._fixed)
        return self._correct(frame, self._live.correction(self._view(frame, seconds)))

    def looking_ahead(self, items: Iterable[VideoFrame | T]) -> Iterator[VideoFrame | T]:
        """For a recording. Its frames come out a little later; other items pass at once."""
        size = sum(plane.buffer_size for plane in self.format.new_frame().planes)
        steadier = ClipSteadier[VideoFrame](self.enhancer, self.space, MOST_BYTES_AHEAD // size)
        for item in items:
            if not isinstance(item, VideoFrame):
                yield item
            elif self._fixed:
                yield self(item, item.time)
            else:
                frame = self._conform(item)
                yield from starmap(
                    self._correct, steadier.push(frame, self._view(frame, item.time))
                )
        yield from starmap(self._correct, steadier.flush())

    def srgb_preview(self, frame: VideoFrame) -> Preview:
        planes = self._preview(self._conform(frame))
        return in_srgb(Preview(planes.to(self.enhancer.device)), self.space)

    def close(self) -> None:
        self._live.close()

    def _conform(self, frame: VideoFrame) -> VideoFrame:
        return self.format.conform(frame, self._reformatter)

    def _view(self, frame: VideoFrame, seconds: float) -> View:
        thumbnail = self._shrink(frame, THUMBNAIL, samples=8).numpy()
        return View(seconds, thumbnail, (frame.height, frame.width), partial(self._preview, frame))

    def _preview(self, frame: VideoFrame) -> Tensor:
        size = self.enhancer.preview_size(frame.height, frame.width)
        return self._shrink(frame, size, samples=2).permute(2, 0, 1).contiguous()

    def _shrink(self, frame: VideoFrame, size: tuple[int, int], samples: int) -> Tensor:
        """RGB (h, w, 3). Of a large plane only about `samples` a pixel are read, each way."""
        small = []
        for plane in self.format.planes(frame):
            step = max(1, min(plane.shape[0] // size[0], plane.shape[1] // size[1]) // samples)
            sparse = plane[step // 2 :: step, step // 2 :: step].astype(np.float32)
            small.append(cv2.resize(sparse, size[::-1], interpolation=cv2.INTER_AREA))
        return self.yuv.rgb(torch.from_numpy(np.dstack(small))).clamp(0, 1)

    def _correct(self, frame: VideoFrame, correction: Correction) -> VideoFrame:
        return self._paint(frame, partial(self._by_grid, correction.grid))

    def _paint(self, frame: VideoFrame, paint: Paint) -> VideoFrame:
        result = self.format.new_frame((frame.height, frame.width))
        source = [
            torch.from_numpy(np.require(p, requirements="W")) for p in self.format.planes(frame)
        ]
        with self.enhancer.running():
            paint(source, [torch.from_numpy(plane) for plane in self.format.planes(result)])
        result.pts, result.duration = frame.pts, frame.duration
        if frame.time_base:
            result.time_base = frame.time_base
        return result

    def _by_grid(self, grid: Tensor, source: Planes, target: Planes) -> None:
        ops.apply_correction_yuv(source, self.yuv, grid, self.enhancer.strength, target)

    def _by_matrix(self, uniform: UniformCorrection, source: Planes, target: Planes) -> None:
        strength = uniform.reach * self.enhancer.strength
        ops.apply_correction_yuv(source, self.yuv, uniform.grid, strength, target, uniform.knee)

    def _in_rgb(self, correct: Callable[[Tensor], Tensor], source: Planes, target: Planes) -> None:
        change_in_rgb(source, self.yuv, correct, self.enhancer.strength, target)

    def _enhance_whole(self, rgb: Tensor) -> Tensor:
        planes = rgb.permute(2, 0, 1).contiguous().to(self.enhancer.device)
        return rgb + self.enhancer.change(planes, self.space).permute(1, 2, 0).cpu()
