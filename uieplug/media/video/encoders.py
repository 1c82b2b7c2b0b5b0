"""Choosing one of FFmpeg's video encoders, by trying it on the format that it is wanted for."""

import io
import logging
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import cast

import av
import numpy as np
from av import VideoFormat, VideoFrame, VideoStream
from av.codec.codec import find_best_pix_fmt_of_list
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter

from uieplug.errors import FileError
from uieplug.media.video.complaints import logged_errors
from uieplug.media.video.encoder_options import Options, live_options_for, options_for
from uieplug.media.video.frames import FULL_RANGE, LIMITED_RANGE, FrameFormat, timed_like
from uieplug.media.video.settings import CODECS
from uieplug.plugin.options import unknown

log = logging.getLogger(__name__)

HARDWARE = {
    codec: [f"{codec}_{family}" for family in ("videotoolbox", "nvenc", "qsv", "amf")]
    for codec in CODECS
}
"""In the order in which `auto` tries them."""
INTERLEAVED = {"yuv420p": "nv12", "yuv420p10le": "p010le"}  # the same samples, as hardware has them
STATE_THEIR_RANGE = "h264", "hevc", "av1", "vp9"  # a MOV file cannot state it for the rest
RGB_MATRIX = 0
TRIAL_FRAMES, MOST_TRIAL_ERROR = 4, 0.02  # of white

os.environ.setdefault("SVT_LOG", "1")  # or SVT-AV1 prints all its settings


@dataclass(frozen=True)
class Encoding:
    """What is asked of an encoder."""

    format: FrameFormat
    container: str
    rate: Fraction
    tick: Fraction
    crf: int
    speed: str
    is_live: bool = False


@dataclass(frozen=True)
class VideoEncoder:
    name: str
    encoding: Encoding

    @cached_property
    def pixel_format(self) -> VideoFormat:
        """Of those that it takes, the one that loses least."""
        own = self.encoding.format.name
        taken = [each.name for each in av.Codec(self.name, "w").video_formats or ()] or [own]
        same = [name for name in (own, INTERLEAVED.get(own, own)) if name in taken]
        return cast(VideoFormat, find_best_pix_fmt_of_list(same[:1] or taken, own)[0])

    @property
    def bits(self) -> int:
        return self.pixel_format.components[0].bits

    def add_to(self, container: OutputContainer, parameters: Options | None = None) -> VideoStream:
        """`parameters` are x264's or x265's own, for whichever of the two this is."""
        asked, format = self.encoding, self.encoding.format
        load = float(format.width * format.height * asked.rate)
        options = options_for(self.name, asked.crf, asked.speed, load, self.bits)
        options |= live_options_for(self.name) if asked.is_live else {}
        if parameters:
            key, pairs = f"{self.name[3:]}-params", (f"{k}={v}" for k, v in parameters.items())
            options[key] = ":".join([*([str(options[key])] if key in options else []), *pairs])
        as_text = {key: str(value) for key, value in options.items()}
        stream = cast(VideoStream, container.add_stream(self.name, asked.rate, as_text))
        self._stored.set_up(stream)
        stream.codec_context.pix_fmt = self.pixel_format.name
        # Both need the input's clock, or variable frame rates do not survive.
        stream.time_base = stream.codec_context.time_base = asked.tick
        if codec_of(self.name) == "hevc" and asked.container in ("mp4", "mov"):
            stream.codec_context.codec_tag = "hvc1"  # Apple's players take no other
        return stream

    def converted(self, frame: VideoFrame) -> VideoFrame:
        """From a whole frame in the format that was asked for."""
        format = self.encoding.format
        if (self.pixel_format.name, self._stored) == (format.name, format):
            return frame
        is_full = self._stored.range == FULL_RANGE
        return timed_like(frame, format.repacked(frame, self.pixel_format.name, is_full))

    @cached_property
    def _stored(self) -> FrameFormat:
        """With the tags that its samples then have."""
        format = self.encoding.format
        if self.pixel_format.is_rgb:
            return replace(format, matrix=RGB_MATRIX, range=FULL_RANGE)
        if (codec := codec_of(self.name)) in STATE_THEIR_RANGE:
            return format
        return replace(format, range=FULL_RANGE if codec == "mjpeg" else LIMITED_RANGE)


def start_encoding(container: OutputContainer) -> None:
    """Under root, SVT-AV1 makes the thread that opens it a real-time one. So would be all that it
    starts from then on, and two of those that wait by spinning can stop a whole computer."""
    if sys.platform != "linux":
        return container.start_encoding()
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        return container.start_encoding()
    finally:
        if os.sched_getscheduler(0) != policy:
            os.sched_setscheduler(0, policy, priority)


def codec_of(name: str) -> str:
    """Raises UsageError unless FFmpeg has such a video encoder."""
    if codec := _video_codec(name):
        return codec
    usual = (n for n in av.codecs_available if n.startswith(("lib", "ffv1", "prores", *CODECS)))
    raise unknown("encoder", name, dict.fromkeys(["auto", *sorted(filter(_video_codec, usual))]))


def _video_codec(encoder: str) -> str | None:
    with suppress(ValueError):  # there is none, or only a decoder
        if (found := av.Codec(encoder, "w")).type == "video" and found.name == encoder:
            return found.canonical_name
    return None


@cache
def choose_encoder(wanted: str | None, codec: str, encoding: Encoding) -> VideoEncoder:
    """`wanted` is None for x264 or x265, "auto", or a name, which raises FileError if it fails."""
    if wanted == "auto":
        format = encoding.format
        # Hardware leaves out fields, lossless coding and 4:4:4, or has them only on some chips.
        is_ordinary = format.is_subsampled and encoding.crf and not format.is_interlaced
        working = working_hardware(codec, encoding) if is_ordinary else iter(())
        chosen = next(working, VideoEncoder(CODECS[codec], encoding))
        log.info("Encoding %d×%d with %s", format.width, format.height, chosen.name)
        return chosen
    encoder = VideoEncoder(wanted or CODECS[codec], encoding)
    if wanted and (fault := fault_of(encoder)):
        format = encoding.format
        what = f"{format.width}×{format.height} in {format.bits} bits as {encoding.container}"
        raise FileError(f"{wanted} cannot write {what}: {fault}")
    return encoder


def working_hardware(codec: str, encoding: Encoding) -> Iterator[VideoEncoder]:
    """FFmpeg has these whether or not the computer has the chip, so only a trial tells."""
    for name in HARDWARE[codec]:
        encoder = VideoEncoder(name, encoding)
        is_able = name in av.codecs_available and encoder.bits >= encoding.format.bits
        if is_able and not fault_of(encoder):
            yield encoder


def fault_of(encoder: VideoEncoder) -> str | None:
    """Why a few frames do not come back from it whole, on time and looking the same."""
    format, frame = encoder.encoding.format, _test_card(encoder.encoding.format)
    with logged_errors() as complaints:
        try:
            decoded = _round_trip(encoder, frame)
        except (av.FFmpegError, OSError, ValueError) as error:
            return (
                complaints[0][2].strip(" .\n")
                if complaints
                else getattr(error, "strerror", str(error))
            )
    if len(decoded) != TRIAL_FRAMES:
        return f"{len(decoded)} of {TRIAL_FRAMES} trial frames came back"
    last = decoded[-1]
    if (last.width, last.height) != (format.width, format.height):
        return f"its frames are {last.width}×{last.height}"
    if last.format.components[0].bits < min(encoder.bits, format.bits):
        return "it drops bits"
    pairs = zip(*map(format.planes, (frame, format.conform(last, VideoReformatter()))), strict=True)
    errors = (np.abs(a[::4, ::4] - b[::4, ::4].astype(float)).mean() for a, b in pairs)
    return "it spoils the picture" if max(errors) > MOST_TRIAL_ERROR * 2**format.bits else None


def _round_trip(encoder: VideoEncoder, frame: VideoFrame) -> list[VideoFrame]:
    asked, file = encoder.encoding, io.BytesIO()
    times = [number * math.ceil(1 / (asked.rate * asked.tick)) for number in range(TRIAL_FRAMES)]
    with av.open(file, "w", asked.container) as container:
        stream, packets = encoder.add_to(container), []
        start_encoding(container)
        for time in times:
            frame.pts, frame.time_base = time, asked.tick
            packets += stream.encode(encoder.converted(frame))
        packets += stream.encode(None)
        if {packet.pts for packet in packets} != {*times}:
            raise ValueError("it does not keep the frames' times")
        container.mux(packets)
    with av.open(io.BytesIO(file.getvalue()), "r") as written:
        return list(written.decode(video=0)) if written.streams.video else []


def _test_card(format: FrameFormat) -> VideoFrame:
    """Each plane is a ramp of its own, so that none can pass for another."""
    frame = format.new_frame()
    ramps = (0.2, 0.8), (0.55, 0.45), (0.42, 0.5)
    for plane, ends in zip(format.planes(frame), ramps, strict=True):
        plane[:] = np.linspace(*ends, plane.shape[1]) * 2**format.bits
    return frame
