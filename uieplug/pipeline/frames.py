"""Enhancing decoded video frames on their own Y, U and V planes."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from torch import Tensor

from uieplug import ops
from uieplug.correction import Preview
from uieplug.correction.uniform import UniformCorrection
from uieplug.media import colour
from uieplug.media.frames import FULL_RANGE, FrameFormat
from uieplug.media.photo import Pixels
from uieplug.ops.knee import KNEE
from uieplug.ops.yuv import YUV, change_in_rgb
from uieplug.pipeline.enhancer import Enhancer
from uieplug.pipeline.steady import THUMBNAIL, Steadier
from uieplug.pipeline.uniform import in_srgb, uniform_in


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
        self._steadier = Steadier(enhancer, self.space, in_background=in_background)
        self._reformatter = VideoReformatter()
        self._knee = uniform.knee if uniform else KNEE
        self._fixed_grid: Tensor | None = None
        self._in_rgb: Callable[[Tensor], Tensor] | None = None
        if uniform and uniform.table is None and self.space is None:
            self._fixed_grid = uniform.matrix.view(12, 1, 1)
        elif uniform:
            apply = uniform_in(self.space, uniform)
            self._in_rgb = lambda rgb: apply(rgb, 1)
        elif enhancer.working_size is None:
            self._in_rgb = self._enhance_whole

    def __call__(self, frame: VideoFrame, seconds: float) -> VideoFrame:
        planes = self._planes(frame)
        result = self.format.new_frame(planes[0].shape)
        source = [torch.from_numpy(np.require(plane, requirements="W")) for plane in planes]
        target = [torch.from_numpy(plane) for plane in self.format.planes(result)]
        with self.enhancer.running():
            if self._in_rgb:
                change_in_rgb(source, self.yuv, self._in_rgb, self.enhancer.strength, target)
            else:
                grid = self._fixed_grid
                if grid is None:
                    preview = partial(self._shrink, planes, self._preview_size())
                    grid = self._steadier.correction(
                        seconds, self._shrink(planes, THUMBNAIL), preview
                    ).grid
                ops.apply_correction_yuv(
                    source, self.yuv, grid, self.enhancer.strength, target, self._knee
                )
        result.pts, result.duration = frame.pts, frame.duration
        if frame.time_base:
            result.time_base = frame.time_base
        return result

    def srgb_preview(self, frame: VideoFrame) -> Preview:
        planes = self._shrink(self._planes(frame), self._preview_size())
        return in_srgb(Preview(planes.to(self.enhancer.device)), self.space)

    def close(self) -> None:
        self._steadier.close()

    def _planes(self, frame: VideoFrame) -> list[Pixels]:
        return self.format.planes(self.format.conform(frame, self._reformatter))

    def _preview_size(self) -> tuple[int, int]:
        return self.enhancer.preview_size(self.format.height, self.format.width)

    def _shrink(self, planes: list[Pixels], size: tuple[int, int]) -> Tensor:
        """RGB (3, h, w). Of a large plane only a few samples a pixel are read."""
        small = []
        for plane in planes:
            step = max(
                1,
                min(plane.shape[0] // size[0], plane.shape[1] // size[1])
                // (6 if size == THUMBNAIL else 2),
            )
            sparse = plane[step // 2 :: step, step // 2 :: step].astype(np.float32)
            small.append(cv2.resize(sparse, size[::-1], interpolation=cv2.INTER_AREA))
        return (
            self.yuv.rgb(torch.from_numpy(np.dstack(small)))
            .clamp(0, 1)
            .permute(2, 0, 1)
            .contiguous()
        )

    def _enhance_whole(self, rgb: Tensor) -> Tensor:
        planes = rgb.permute(2, 0, 1).contiguous().to(self.enhancer.device)
        return rgb + self.enhancer.change(planes, self.space).permute(1, 2, 0).cpu()
