"""Video frames as planes of samples, in the format in which they will be encoded."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from av import VideoFrame, VideoStream
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from uieplug.media.photo import Pixels

# Matrix and range codes of ITU-T H.273 and FFmpeg.
BT709, UNSPECIFIED, BT601 = 1, 2, 6
LIMITED_RANGE, FULL_RANGE = 1, 2
LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 5: (0.299, 0.114), 6: (0.299, 0.114)}
LUMA_SHARES |= {7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}


@dataclass(frozen=True)
class FrameFormat:
    width: int
    height: int
    bits: int
    matrix: int
    range: int
    primaries: int
    transfer: int
    aspect: Fraction | None
    """Of one pixel."""
    display_matrix: tuple[int, ...]
    """How a player turns the picture."""

    @classmethod
    def of(cls, frame: VideoFrame, aspect: Fraction | None = None, most_bits: int = 10) -> Self:
        """A decoded frame's tags are reliable; its stream's are not."""
        bits = most_bits if frame.format.components[0].bits > 8 else 8
        matrix, range = frame.colorspace, frame.color_range
        if frame.format.is_rgb or frame.format.has_palette:
            matrix, range = BT709, LIMITED_RANGE
        elif frame.format.name.startswith(("yuvj", "gray")):
            range = range or FULL_RANGE
        matrices = frame.side_data.get("DISPLAYMATRIX")
        turn = tuple(np.frombuffer(bytes(matrices) if matrices else b"", np.int32).tolist())
        return cls(
            frame.width,
            frame.height,
            bits,
            matrix,
            range,
            frame.color_primaries,
            frame.color_trc,
            aspect,
            turn,
        )

    @property
    def is_subsampled(self) -> bool:
        """4:2:0 plays everywhere, but the encoders take it only at even sizes."""
        return self.width % 2 == 0 and self.height % 2 == 0

    @property
    def name(self) -> str:
        return ("yuv420p" if self.is_subsampled else "yuv444p") + (
            "10le" if self.bits == 10 else ""
        )

    @property
    def luma_shares(self) -> tuple[float, float]:
        """Untagged footage is read as players read it: by its size."""
        is_hd = self.width >= 1280 or self.height > 576
        return LUMA_SHARES.get(self.matrix, LUMA_SHARES[BT709 if is_hd else BT601])

    def conform(self, frame: VideoFrame, reformatter: VideoReformatter) -> VideoFrame:
        same_layout = frame.format.name.replace("yuvj", "yuv") == self.name
        if same_layout and (frame.width, frame.height) == (self.width, self.height):
            return frame
        from_rgb = frame.format.is_rgb or frame.format.has_palette
        return reformatter.reformat(
            frame,
            self.width,
            self.height,
            self.name,
            dst_colorspace=Colorspace.ITU709 if from_rgb else None,
            interpolation=Interpolation.BICUBIC,
            src_color_range=FULL_RANGE if from_rgb else self.range,
            dst_color_range=self.range,
        )

    def new_frame(self) -> VideoFrame:
        frame = VideoFrame(self.width, self.height, self.name)
        self._tag(frame)
        return frame

    def set_up(self, stream: VideoStream) -> None:
        stream.width, stream.height, stream.pix_fmt = self.width, self.height, self.name
        self._tag(stream)
        if self.aspect:
            stream.codec_context.sample_aspect_ratio = self.aspect
        if self.display_matrix:
            stream.set_display_matrix(self.display_matrix)

    def planes(self, frame: VideoFrame) -> list[Pixels]:
        """Views of the frame's own memory."""
        dtype = np.dtype(np.uint8 if self.bits == 8 else np.uint16)
        return [
            np.ndarray(
                (plane.height, plane.width),
                dtype,
                memoryview(plane),
                0,
                (plane.line_size, dtype.itemsize),
            )
            for plane in frame.planes
        ]

    def _tag(self, target: VideoFrame | VideoStream) -> None:
        target.colorspace, target.color_range = self.matrix, self.range
        target.color_primaries, target.color_trc = self.primaries, self.transfer
