"""Cropping and straightening frames on their own Y, U and V planes."""

from dataclasses import replace

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from uieplug.correction.operators import Window
from uieplug.correction.operators.warp import ONE, REACH, warp
from uieplug.media.framing import Cutout, Framing
from uieplug.media.video.frames import FrameFormat, timed_like

# Where a colour sample lies among its four pixels, in halves of one: as H.264 and HEVC have it
# unless told otherwise, in the left column and between the rows.
CHROMA_SITE = np.array([0, 1])


def cutout_in(whole: FrameFormat, framing: Framing) -> Cutout:
    """A crop counts in square pixels, as the clip is shown. Its sides are made even."""
    shown = framing.cutout(whole.height, whole.shown_width, whole.orientation)
    return shown.at_size(whole.height, whole.width).with_even_sides()


def cut_format(whole: FrameFormat, cutout: Cutout) -> FrameFormat:
    height, width = cutout.shape
    return replace(whole.with_its_matrix_named(), width=width, height=height)


class FrameCropper:
    """From frames in the format `whole` to ones in `format`."""

    def __init__(self, whole: FrameFormat, framing: Framing) -> None:
        self.cutout = cutout = cutout_in(whole, framing)
        self.format = cut_format(whole, cutout)
        self._whole, self._reformatter = whole.with_its_matrix_named(), VideoReformatter()
        luma = chroma = cutout.places
        if whole.is_subsampled:
            first = luma[:, 2] + (luma[:, :2] @ CHROMA_SITE - ONE * CHROMA_SITE) // 2
            chroma = np.column_stack([luma[:, :2], first // 2])
        self._places = luma, chroma, chroma

    def needed_of(self, shape: tuple[int, int]) -> Window | None:
        """The part of a frame that it reads. None for one that is to get bars."""
        # Colour is at half the size, and so is resampled from twice as far.
        return self.cutout.source.grown(2 * REACH) if shape == self.cutout.picture else None

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        """It must have been conformed."""
        whole = self._whole
        result = whole.new_frame(self.cutout.shape)
        planes = whole.planes(whole.between_bars(frame)), whole.planes(result), self._places
        for plane, out, places in zip(*planes, strict=True):
            if (places % ONE).any():  # at an odd place, colour falls between its samples
                warp(plane[..., None], places, out[..., None], 2**whole.bits - 1)
            else:
                left, top = places[:, 2] // ONE
                out[:] = plane[top : top + out.shape[0], left : left + out.shape[1]]
        result.opaque = whole.aspect
        # Odd sides came as 4:4:4.
        return self.format.conform(timed_like(frame, result), self._reformatter)
