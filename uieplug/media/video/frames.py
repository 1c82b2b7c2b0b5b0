"""Video frames as planes of samples, in the format in which they will be encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self, cast

import numpy as np
from av import VideoCodecContext, VideoFrame, VideoStream
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from uieplug.media.colour import space as colour
from uieplug.media.pixels import Pixels
from uieplug.media.video.opening import exactly

# Matrix and range codes of ITU-T H.273 and FFmpeg.
BT709, UNSPECIFIED, BT601 = 1, 2, 6
SRGB_TRANSFER = 13
LIMITED_RANGE, FULL_RANGE = 1, 2
LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 5: (0.299, 0.114), 6: (0.299, 0.114)}
LUMA_SHARES |= {7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
SCALER_MATRICES = {
    LUMA_SHARES[1]: Colorspace.ITU709,
    LUMA_SHARES[4]: Colorspace.FCC,
    LUMA_SHARES[6]: Colorspace.ITU601,
    LUMA_SHARES[7]: Colorspace.SMPTE240M,
    LUMA_SHARES[9]: Colorspace.BT2020,
}
# Without these the way from one matrix to another darkens by a level or two.
EXACT = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT | Interpolation.FULL_CHR_H_INP
SAME_SHAPE = 0.01  # 854×480 is meant as 16:9, and gets no bars
# EXIF's, by where a display matrix takes a step across and a step down.
ORIENTATIONS = {(1, 0, 0, 1): 1, (-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4}
ORIENTATIONS |= {(0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}


class AspectMarker:
    """PyAV's frames do not tell the shape of their pixels, so it is put in their `opaque`."""

    def __init__(self, video: VideoStream) -> None:
        self._decoder = video.codec_context
        self._aspect = self._stated = exactly(video.sample_aspect_ratio)
        self._first_coded: Fraction | None = None

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        if frame.key_frame:  # in between, the decoder may be ahead of what it has handed out
            coded = exactly(self._decoder.sample_aspect_ratio)
            self._first_coded = coded if self._first_coded is None else self._first_coded
            # The container overrules the codec, but can speak only for the beginning.
            self._aspect = self._stated if coded == self._first_coded else coded
        frame.opaque = self._aspect
        return frame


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
    display_matrix: tuple[int, ...] = ()
    """How a player turns the picture."""
    is_interlaced: bool = False

    @classmethod
    def of(cls, frame: VideoFrame, *, most_bits: int = 10) -> Self:
        """A decoded frame's tags are reliable; its stream's are not."""
        matrices = frame.side_data.get("DISPLAYMATRIX")
        turn = tuple(np.frombuffer(bytes(matrices) if matrices else b"", np.int32).tolist())
        own = cls.of_samples(frame)
        return replace(own, bits=min(own.bits, most_bits), display_matrix=turn)

    @classmethod
    def of_samples(cls, frame: VideoFrame) -> Self:
        """Cheap enough for every frame: side data would keep it alive until a collection."""
        matrix, range = frame.colorspace, frame.color_range
        if _is_rgb(frame):
            matrix, range = BT709, LIMITED_RANGE
        elif frame.format.name.startswith(("yuvj", "gray")):
            range = range or FULL_RANGE
        return cls(
            frame.width,
            frame.height,
            10 if frame.format.components[0].bits > 8 else 8,
            matrix,
            range,
            frame.color_primaries,
            frame.color_trc,
            cast(Fraction | None, frame.opaque) or None,
            is_interlaced=frame.interlaced_frame,
        )

    def covering(self, other: Self) -> Self:
        """For a clip that has both: the larger, deeper and wider in colour. It may be this one."""
        larger = max(self, other, key=lambda each: each.width * each.height)
        richer = max(self, other, key=lambda each: (each._reach, each.bits))
        return replace(
            richer,
            width=larger.width,
            height=larger.height,
            aspect=larger.aspect,
            bits=max(self.bits, other.bits),
            display_matrix=self.display_matrix,
            is_interlaced=self.is_interlaced or other.is_interlaced,
        )

    def no_larger_than(self, side: float, *, even: bool = False) -> Self:
        """As it is shown. A smaller one has even sizes, and square pixels if it has enough."""
        shown = self.width * (self.aspect or 1)
        scale = min(1, side / max(shown, self.width, self.height))
        if scale == 1 and (self.is_subsampled or not even):
            return self
        most = side // 2 * 2 if scale < 1 else side
        width, height = (
            int(max(2, min(2 * round(wanted * scale / 2), own // 2 * 2, most)))
            for wanted, own in ((shown, self.width), (self.height, self.height))
        )
        aspect = self.aspect and Fraction(1)
        if shown * scale > self.width:
            aspect = Fraction(shown * height, self.height * width).limit_denominator(1000)
        return replace(self.with_its_matrix_named(), width=width, height=height, aspect=aspect)

    def with_its_matrix_named(self) -> Self:
        """For another size, by which a player would guess another."""
        guessed = BT709 if self.luma_shares == LUMA_SHARES[BT709] else BT601
        return self if self.matrix in LUMA_SHARES else replace(self, matrix=guessed)

    @property
    def shown_width(self) -> int:
        """In square pixels."""
        return round(self.width * (self.aspect or 1))

    @property
    def orientation(self) -> int:
        """The one of EXIF's that comes nearest to the display matrix."""
        a, b, _, c, d, *_ = self.display_matrix or (1, 0, 0, 0, 1)
        return ORIENTATIONS[max(ORIENTATIONS, key=lambda steps: np.dot(steps, (a, b, c, d)))]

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

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (colour.PQ, colour.HLG)

    @property
    def _reach(self) -> tuple[bool, bool]:
        """Whether it holds highlights, and whether colours, that sRGB does not."""
        is_srgb = colour.from_codes(self.primaries, self.transfer) is None
        return self.is_hdr, not is_srgb

    @property
    def _light(self) -> tuple[int, int]:
        """Primaries and transfer, with one code for all that are shown alike."""
        is_special = self.transfer in (colour.LINEAR, colour.PQ, colour.HLG)
        return (
            self.primaries if self.primaries in colour.PRIMARIES else BT709,
            self.transfer if is_special else SRGB_TRANSFER,
        )

    def conform(self, frame: VideoFrame, reformatter: VideoReformatter) -> VideoFrame:
        """The frame in this format's samples, as large as fits without changing its shape."""
        own, from_rgb = self.of_samples(frame), _is_rgb(frame)
        size = self._fit(own)
        # Two untagged parts have one matrix, whatever their sizes suggest.
        new_matrix = own.matrix != self.matrix and own.luma_shares != self.luma_shares
        new_light = own._light != self._light
        if (
            frame.format.name.replace("yuvj", "yuv") == self.name
            and size == (frame.width, frame.height)
            and (own.range == FULL_RANGE) == (self.range == FULL_RANGE)
            and not (new_matrix or new_light)
        ):
            return frame
        if frame.format.name.startswith("yuvj") and own.range == LIMITED_RANGE:
            frame = own._under_its_plain_name(frame)
        matrix = SCALER_MATRICES[self.luma_shares]
        source_matrix = SCALER_MATRICES[own.luma_shares] if new_matrix else matrix
        if new_light:
            frame.color_primaries, frame.color_trc = own._light
        primaries, transfer = self._light if new_light else (None, None)
        return reformatter.reformat(
            frame,
            *size,
            self.name,
            src_colorspace=None if from_rgb else source_matrix,
            dst_colorspace=matrix,
            interpolation=Interpolation.BICUBIC | (EXACT if new_matrix else 0),
            src_color_range=FULL_RANGE if from_rgb else own.range or LIMITED_RANGE,
            dst_color_range=self.range or LIMITED_RANGE,
            dst_color_primaries=primaries,
            dst_color_trc=transfer,
        )

    def repacked(self, frame: VideoFrame, name: str, is_full: bool) -> VideoFrame:
        """A frame of this format in another of FFmpeg's, which may be RGB."""
        matrix = SCALER_MATRICES[self.luma_shares]
        return frame.reformat(
            format=name,
            src_colorspace=matrix,
            dst_colorspace=matrix,
            interpolation=Interpolation.BICUBIC | EXACT,
            src_color_range=self.range or LIMITED_RANGE,
            dst_color_range=FULL_RANGE if is_full else LIMITED_RANGE,
        )

    def _under_its_plain_name(self, frame: VideoFrame) -> VideoFrame:
        """H.264's decoder keeps the name for full range after it ends, and the scaler trusts it."""
        plain = VideoFrame(frame.width, frame.height, frame.format.name.replace("yuvj", "yuv"))
        self._tag(plain)
        for target, source in zip(self.planes(plain), self.planes(frame), strict=True):
            target[:] = source
        return timed_like(frame, plain)

    def _fit(self, other: Self) -> tuple[int, int]:
        """Width and height."""
        wider = other.width * self.height / (other.height * self.width)
        wider *= float(other.aspect or 1) / float(self.aspect or 1)
        if abs(wider - 1) < max(SAME_SHAPE, 1.01 / min(self.width, self.height)):  # even sizes
            return self.width, self.height
        if wider > 1:
            return self.width, min(self.height, max(2, 2 * round(self.height / wider / 2)))
        return min(self.width, max(2, 2 * round(self.width * wider / 2))), self.height

    def between_bars(self, frame: VideoFrame) -> VideoFrame:
        """Fills a conformed frame out. This comes last, so that no method sees or tints a bar."""
        if (frame.width, frame.height) == (self.width, self.height):
            return frame
        whole, step = self.new_frame(), 1 << (self.bits - 8)
        black = 0 if self.range == FULL_RANGE else 16 * step, 128 * step, 128 * step
        top, left = (self.height - frame.height) // 4 * 2, (self.width - frame.width) // 4 * 2
        for plane, part, level in zip(self.planes(whole), self.planes(frame), black, strict=True):
            shrink = self.height // len(plane)
            plane[:] = level
            plane[top // shrink :, left // shrink :][: part.shape[0], : part.shape[1]] = part
        return timed_like(frame, whole)

    def new_frame(self, shape: Sequence[int] | None = None) -> VideoFrame:
        """`shape` is the height and width of a conformed frame."""
        height, width = shape or (self.height, self.width)
        frame = VideoFrame(width, height, self.name)
        self._tag(frame)
        return frame

    def set_up(self, stream: VideoStream) -> None:
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = self.width, self.height, self.name
        self._tag(encoder)
        if self.aspect:
            encoder.sample_aspect_ratio = self.aspect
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

    def _tag(self, target: VideoFrame | VideoCodecContext) -> None:
        target.colorspace, target.color_range = self.matrix, self.range
        target.color_primaries, target.color_trc = self.primaries, self.transfer


def timed_like(original: VideoFrame, frame: VideoFrame) -> VideoFrame:
    frame.pts, frame.duration = original.pts, original.duration
    if original.time_base:
        frame.time_base = original.time_base
    return frame


def _is_rgb(frame: VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette
