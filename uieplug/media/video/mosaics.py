"""A machine-vision camera's clip, whose grey frames may be Bayer mosaics."""

from av import VideoFrame

from uieplug.media.bayer import demosaiced, refuse_mosaic
from uieplug.media.video.frames import timed_like


class Developer:
    """Grey frames are taken for mosaics of `pattern`. Without one, a mosaic raises FileError."""

    def __init__(self, pattern: str | None) -> None:
        self._pattern, self._is_checked = pattern, False

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        if (self._is_checked and not self._pattern) or not _is_grey(frame):
            self._is_checked = True
            return frame
        is_deep, self._is_checked = frame.format.components[0].bits > 8, True
        samples = frame.to_ndarray(format="gray16le" if is_deep else "gray")
        if not self._pattern:
            refuse_mosaic(samples)
            return frame
        pixels = demosaiced(samples, self._pattern)
        colour = VideoFrame.from_ndarray(pixels, "rgb48le" if is_deep else "rgb24")
        colour.opaque = frame.opaque
        return timed_like(frame, colour)


def _is_grey(frame: VideoFrame) -> bool:
    """An uncompressed AVI states grey as a palette."""
    if not frame.format.has_palette:
        return frame.format.name.startswith("gray")
    palette = bytes(frame.planes[1])
    return palette[0::4] == palette[1::4] == palette[2::4]
