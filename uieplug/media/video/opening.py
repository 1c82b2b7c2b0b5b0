"""Opening a video file, and nothing else that it may name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import av
from av import VideoStream
from av.container import InputContainer
from av.stream import Disposition

from uieplug.errors import FileError
from uieplug.media.pixels import check_size
from uieplug.media.recognise import SIGNATURES
from uieplug.media.video import mp4
from uieplug.media.video.complaints import logged_errors
from uieplug.media.video.holes import Hole, Mended, between_fragments

# Demuxers, by the first of FFmpeg's names for each.
INDEXED = "mov", "matroska", "avi"
BROADCAST = "mpegts", "mpeg"
BARE = "h264", "hevc", "mpegvideo"
DEMUXERS = *INDEXED, *BROADCAST, *BARE, "asf", "dv", "flv", "mxf"
# Playlist formats are not among these, and no protocol is, so a file cannot name others.
ONLY_THIS_FILE = {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "none"}
# Cameras write tags in any encoding. PyAV 19 always reads them so, and has dropped the argument.
ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)
FASTEST_RATE = 1000  # which is what FFmpeg guesses for a browser's uneven milliseconds


@dataclass(frozen=True)
class Clip:
    path: Path
    container: InputContainer
    video: VideoStream
    is_suspect: bool
    """Whether the demuxer met damage in the packets that it read ahead on opening."""
    holes: list[Hole]
    """Those between an MP4's fragments, which the demuxer is led past."""

    @cached_property
    def kind(self) -> str:
        return self.container.format.name.split(",")[0]

    @cached_property
    def zero(self) -> Fraction:
        """The timestamp, in seconds, at which a player's count begins."""
        streams = self.video, *self.container.streams.audio
        starts = (s.start_time * exactly(s.time_base) for s in streams if s.start_time is not None)
        start = min(starts, default=Fraction(0))
        return Fraction(0) if self.kind in BARE or (self.is_indexed and start < 0) else start

    @property
    def is_indexed(self) -> bool:
        return self.kind in INDEXED

    @cached_property
    def tick(self) -> Fraction:
        """The unit of the video's timestamps, in seconds."""
        return exactly(self.video.time_base)

    @cached_property
    def ticks(self) -> list[float]:
        """Each stream's, since PyAV makes a new fraction whenever a packet is asked for its own."""
        return [float(exactly(stream.time_base)) for stream in self.container.streams]

    @property
    def rate(self) -> Fraction:
        rates = self.video.guessed_rate, self.video.average_rate
        return next((exactly(r) for r in rates if r and 0 < float(r) < FASTEST_RATE), Fraction(25))

    @property
    def step(self) -> int:
        """The usual time from frame to frame, in ticks."""
        return max(1, round(1 / self.rate / self.tick))

    @property
    def stated_seconds(self) -> float | None:
        """Its length, if the header has one."""
        if self.kind in BARE or not self.container.duration:
            return None
        # Matroska's runs from 0, wherever the first frame is.
        return self.container.duration / av.time_base - self.zero * (self.kind == "matroska")


def exactly(ratio: Any) -> Fraction:
    """PyAV 19 has a type of its own for ratios."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


@contextmanager
def opened(path: Path) -> Iterator[Clip]:
    with path.open("rb") as file:
        holes = between_fragments(file)
        with logged_errors() as errors:
            container = _container_in(file, holes)
        with container:
            streams = [
                s for s in container.streams.video if Disposition.attached_pic not in s.disposition
            ]
            if not streams or streams[0].codec_context is None:
                raise FileError("it has no video that can be decoded")
            # A capture that begins between keyframes may not tell its size until the first.
            check_size(streams[0].codec_context.width or 1, streams[0].codec_context.height or 1)
            complained = any(source == container.format.name for _, source, _ in errors)
            skips_damage = container.format.name.startswith(("matroska", "asf"))
            yield Clip(path, container, streams[0], complained and skips_damage, holes)


def has_date(path: Path) -> bool:
    """Whether its header says when it was recorded."""
    with path.open("rb") as file, _container_in(file, []) as container:
        keys = (key.lower().rpartition(".")[2] for key in container.metadata)
        return not {"creation_time", "creationdate", "date"}.isdisjoint(keys)


def _container_in(file: BinaryIO, holes: list[Hole]) -> InputContainer:
    file.seek(0)
    # A sender that restarts may number its streams anew. Other demuxers would not use the option.
    is_transport = re.match(SIGNATURES["MPEG transport stream"], file.read(1024), re.DOTALL)
    merging = {"merge_pmt_versions": "1"} if is_transport else {}
    file.seek(0)
    with suppress(av.FFmpegError, OSError):
        whole = Mended(file, holes) if holes else file
        return av.open(whole, "r", container_options=ONLY_THIS_FILE | merging, **ANY_TAGS)
    # FFmpeg refuses the whole file for half of a box.
    if end := mp4.broken_fragment(file, holes[-1].end if holes else 0):
        with suppress(av.FFmpegError, OSError):
            return av.open(
                Mended(file, holes, end), "r", container_options=ONLY_THIS_FILE, **ANY_TAGS
            )
    names = [span.name for span in mp4.spans(file)]
    if names[:1] in ([b"ftyp"], [b"wide"]) and b"moov" not in names:
        raise FileError(
            "it is cut off before its index, which a camera writes last, "
            "and no frame can be found without that; "
            "untrunc may rebuild it, given a whole clip from the same camera"
        )
    raise FileError("it is not a video of a supported kind, or is damaged from 0.0 s on")
