"""The correction of one frame of a clip."""

from uieplug.correction import Correction, Preview
from uieplug.correction.grade import Grade
from uieplug.correction.temporal.motion import THUMBNAIL
from uieplug.media.photo.base import Photo
from uieplug.media.photo.spaces import colour_space
from uieplug.pipeline import Enhancer
from uieplug.pipeline.steady import FrameView, LiveSteadier


def estimate_frame(frame: Photo, enhancer: Enhancer) -> Correction:
    """As for a clip of this one frame. An export also smooths it with the neighbouring frames'."""
    pixels = frame.pixels
    enhancer = enhancer.adjusted(grade=Grade(water_blue=1))  # so that it finds the open water
    thumbnail = Preview.of(pixels, THUMBNAIL).planes.transpose(1, 2, 0)
    view = FrameView(0, thumbnail, pixels.shape, lambda: enhancer.preview(pixels))
    return LiveSteadier(enhancer, colour_space(frame), in_background=False).correction(view)
