"""The sharpest frame of a clip near each of some evenly spaced times."""

import math
from collections.abc import Iterator

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from uieplug.media.video.clocks import ROUNDING
from uieplug.media.video.reader import ClipReader

# Any further, and two chosen frames could be next to each other, with a gap beside them.
REACH_IN_INTERVALS, MOST_REACH = 0.4, 1.0
JUDGED_SIDE = 1280


def sharpest_frames(
    reader: ClipReader, start: float, end: float, every: float, after: float | None = None
) -> Iterator[tuple[float, VideoFrame]]:
    """With their times, which are before `end`. `after` is that of the last one already chosen.

    A frame that shows damage is never chosen. Where frames are too rare for one to be near a
    time, the next one stands in.
    """
    reach, scaler = min(REACH_IN_INTERVALS * every, MOST_REACH), VideoReformatter()

    def number_of(seconds: float) -> int:
        return math.floor((seconds + ROUNDING - start + reach) / every)

    def opens(number: int) -> float:
        return max(start, start + number * every - reach)

    number = 0 if after is None else number_of(after) + 1
    best: tuple[float, float, VideoFrame] | None = None
    if opens(number):
        reader.skip_to(opens(number))
    for frame in reader:
        if not isinstance(frame, VideoFrame):
            continue
        reader.check()
        if (seconds := reader.seconds(frame)) + ROUNDING >= end:
            break
        if best and seconds > start + number * every + reach:
            yield best[1:]
            number, best = number + 1, None
            if opens(number) > reader.reached:
                reader.skip_to(opens(number))
        is_damaged = reader.glitches and reader.glitches[-1][1] > seconds + ROUNDING
        if seconds + ROUNDING >= opens(number) and not is_damaged:
            number, sharpness = max(number, number_of(seconds)), _sharpness(frame, scaler)
            if best is None or sharpness > best[0]:
                best = sharpness, seconds, frame
    if best:
        yield best[1:]


def _sharpness(frame: VideoFrame, scaler: VideoReformatter) -> float:
    """Fine detail across times that down, since a moving camera smears only one direction."""
    step = -(-max(frame.width, frame.height) // JUDGED_SIDE)
    width, height = (max(3, side // step) for side in (frame.width, frame.height))
    grey = scaler.reformat(frame, width, height, "gray", interpolation="AREA").to_ndarray()
    product = 1.0
    for lines in (grey[::2].astype(np.float32), grey[:, ::2].astype(np.float32).T):
        bends = lines[:, 2:] + lines[:, :-2] - 2 * lines[:, 1:-1]
        product *= float(np.einsum("ij,ij", bends, bends))
    return product / (float(grey[::4, ::4].mean()) + 1) ** 4  # a brighter frame is no sharper
