"""One frame of a clip, as a photo."""

from pathlib import Path
from typing import cast

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation

from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.ifd import SHORT, Structure
from uieplug.media.photo.metadata import ORIENTATION
from uieplug.media.video.frames import (
    EXACT,
    FULL_RANGE,
    LIMITED_RANGE,
    SCALER_MATRICES,
    FrameFormat,
)
from uieplug.media.video.interlacing import deinterlaced
from uieplug.media.video.seeking import frame_at, seconds_present


def frame_as_photo(
    path: Path, seconds: float | None, bayer: str | None = None
) -> tuple[Photo, float]:
    """With the clip's duration. None is its middle, which says more of it than its start."""
    duration = seconds_present(path)
    frame = frame_at(path, duration / 2 if seconds is None else min(seconds, duration), bayer=bayer)
    return photo_of(frame), duration


def photo_of(frame: VideoFrame) -> Photo:
    format = FrameFormat.of(frame)
    if frame.interlaced_frame:
        frame = cast(VideoFrame, next(deinterlaced([frame])))
    pixels = frame.to_ndarray(
        format="rgb48le" if format.bits > 8 else "rgb24",
        width=format.shown_width,
        height=format.height,
        src_colorspace=SCALER_MATRICES[format.luma_shares],
        src_color_range=format.range or LIMITED_RANGE,
        dst_color_range=FULL_RANGE,
        interpolation=Interpolation.BICUBIC | EXACT,
    )
    codes = format.primaries, format.transfer
    metadata = _turning(format.orientation)
    return Photo(np.ascontiguousarray(pixels), metadata=metadata, colour_codes=codes)


def _turning(orientation: int) -> Metadata:
    exif = Structure()
    return Metadata(exif.finish({ORIENTATION: exif.numbers(SHORT, orientation)}))
