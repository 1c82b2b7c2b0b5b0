"""Writing an enhanced clip, with all that can be carried over from the original."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
from av import Packet, VideoFrame, VideoStream

from uieplug.media.suffixes import CONTAINERS
from uieplug.media.video import marking, trimming
from uieplug.media.video.encoder_options import Options
from uieplug.media.video.encoders import Encoding, choose_encoder, start_encoding
from uieplug.media.video.excerpt import Excerpt
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.header import ClipHeader
from uieplug.media.video.header_writers import MatroskaHeaderWriter, Mp4HeaderWriter
from uieplug.media.video.interlacing import is_bottom_first
from uieplug.media.video.opening import ANY_TAGS, exactly
from uieplug.media.video.settings import VideoSettings
from uieplug.media.video.spatial import PACKINGS
from uieplug.media.video.tracks import OtherTracks
from uieplug.runtime import native

# These describe the old file's structure, and the muxer writes its own.
STALE_TAGS = (
    "major_brand",
    "minor_version",
    "compatible_brands",
    "encoder",
    "duration",
    "bps",
    "number_of_",
    "_statistics",
    marking.TAG_PREFIX,  # an earlier result's provenance
)
HDR_NOTES = {
    "DOVI_METADATA": "its Dolby Vision data",
    "DYNAMIC_HDR_PLUS": "its HDR10+ data",
    "MASTERING_DISPLAY_METADATA": "its HDR mastering data",
}
TOP_FIRST, BOTTOM_FIRST = 4, 5  # FFmpeg's field orders


class Encoded(NamedTuple):
    """One frame's packet. Times are in the input's ticks."""

    number: int
    """In the order of showing."""
    pts: int
    dts: int
    duration: int
    is_keyframe: bool
    data: bytes


class ClipWriter:
    """`settings.codec` must be chosen."""

    def __init__(
        self,
        file: BinaryIO,
        suffix: str,
        excerpt: Excerpt,
        format: FrameFormat,
        header: ClipHeader,
        settings: VideoSettings,
        strip_metadata: bool,
        threads: int,
    ) -> None:
        self._file, self._excerpt, self._format = file, excerpt, format
        self._kind, self._strip = CONTAINERS[suffix.lower()], strip_metadata
        self.frames = 0
        """How many it has been given."""
        self._waiting: dict[int | None, tuple[int, int]] = {}  # each frame's number and duration
        self._next_dts = deque[int]()
        self._track_ids: list[int | None] = []

        clip = excerpt.clip
        chapters = [] if strip_metadata else clip.container.chapters()
        if excerpt.is_trimmed:
            chapters = trimming.chapters_within(chapters, excerpt.shift, excerpt.end + clip.zero)
        ends = (each["end"] * exactly(each["time_base"]) for each in chapters)
        encoding = Encoding(format, self._kind, clip.rate, clip.tick, settings.crf, settings.speed)
        self._encoder = choose_encoder(settings.encoder, settings.codec or "", encoding)
        packing = PACKINGS.get(header.packing or "")
        self._h264_packing = packing.h264 if packing and self._encoder.name == "libx264" else None
        self._header = (
            MatroskaHeaderWriter(header, format)
            if self._kind == "matroska"
            else Mp4HeaderWriter(
                header, self._h264_packing is not None, float(max(ends, default=0))
            )
        )
        self.notes = list(dict.fromkeys(self._header.notes))

        self._container = av.open(
            file, "w", self._kind, container_options=self._header.muxer_options, **ANY_TAGS
        )
        tags = self._tags(excerpt.tags | clip.container.metadata)
        self._container.metadata.update(self._header.file_tags(tags))
        self._container.set_chapters(chapters)
        self.tracks = OtherTracks(
            self._container,
            excerpt,
            self._tags,
            # Subtitle tracks are where some cameras and drones log their position.
            only_sound=strip_metadata or settings.for_viewing,
            only_aac=settings.for_viewing or settings.is_for_phones(suffix),
            recodes_sound=settings.recodes_sound,
            keeps_cover=header.has_tags and self._kind != "matroska",
        )
        for stream in clip.container.streams:
            if stream is clip.video:
                self._video = self._add_video(threads)
                self._track_ids.append(None)
            elif self.tracks.add(stream):
                self._track_ids.append(stream.id if clip.kind == "mov" else -1)
        self.notes += self.tracks.notes
        start_encoding(self._container)

    @property
    def parameter_sets(self) -> bytes:
        """Frames that were encoded under the same ones fit into this stream."""
        return self._video.codec_context.extradata or b""

    def encode(self, frame: VideoFrame | None) -> list[Encoded]:
        """Writes the frames that are ready, and returns them. No frame gives the rest."""
        if frame is not None:
            self._waiting[frame.pts] = self.frames, frame.duration
            self.frames += 1
            frame = self._encoder.converted(self._format.between_bars(frame))
        ready = []
        for packet in self._video.encode(frame):
            number, duration = self._waiting.pop(packet.pts)
            # A new encoder can only guess at the times of the frames before its first.
            dts = self._next_dts.popleft() if self._next_dts else packet.dts
            assert packet.pts is not None and dts is not None
            ready.append(
                Encoded(number, packet.pts, dts, duration, packet.is_keyframe, bytes(packet))
            )
            self._mux(packet, ready[-1])
        return ready

    def copy(self, frame: Encoded) -> None:
        """Writes what an earlier run encoded. It must come before any new frame."""
        self._mux(Packet(frame.data), frame)
        self.frames += 1
        # Frames are decoded at the times at which earlier ones are shown. These are still unused.
        self._next_dts = deque(sorted(t for t in (*self._next_dts, frame.pts) if t > frame.dts))

    def finish(self) -> None:
        """After the last frame's `encode(None)`."""
        self.tracks.finish()
        self.notes += self._excerpt.left_out()
        self._container.close()
        self._file.flush()
        with Path(self._file.name).open("r+b") as file:
            self._header.mend(file, self._track_ids)

    def close(self) -> None:
        with suppress(av.FFmpegError, OSError):  # after a failure, which is the one to report
            self._container.close()

    def _mux(self, packet: Packet[Any], frame: Encoded) -> None:
        packet.stream, packet.time_base = self._video, self._excerpt.clip.tick
        packet.pts, packet.dts, packet.duration = frame.pts, frame.dts, frame.duration
        packet.is_keyframe = frame.is_keyframe
        self._container.mux(packet)

    def _tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        if self._strip:
            return {}
        kept = {key: value for key, value in tags.items() if not key.lower().startswith(STALE_TAGS)}
        clip = self._excerpt.clip
        for key in kept:
            if key.lower() == "timecode" and self._excerpt.start:
                passed = self._excerpt.shift - (clip.video.start_time or 0) * clip.tick
                kept[key] = trimming.later_timecode(kept[key], passed, clip.rate)
        return kept

    def _add_video(self, threads: int) -> VideoStream:
        clip, first = self._excerpt.clip, self._excerpt.first
        is_reversed = self._format.is_interlaced and is_bottom_first(first)
        own: Options = {}
        if self._encoder.name == "libx264":
            # It follows the frames' own field order only once its look-ahead has passed.
            wanted = {"frame-packing": self._h264_packing, "bff": 1 if is_reversed else None}
            own = {key: value for key, value in wanted.items() if value is not None}
        elif self._encoder.name == "libx265":
            own = {"pools": threads}
            if "avx512" in native.INSTRUCTION_SETS:  # x265 must be told, and gives the same bytes
                own["asm"] = "avx512"
            if self._excerpt.has_few_frames:  # x265 would leave their decoding times unset
                own["bframes"] = 0
        stream = self._encoder.add_to(self._container, own)
        encoder = stream.codec_context
        if self._format.is_interlaced:
            encoder.flags |= av.codec.context.Flags.interlaced_dct
            encoder.field_order = BOTTOM_FIRST if is_reversed else TOP_FIRST
        # x264 needs more threads than cores to keep them busy.
        encoder.thread_type = "FRAME"
        counts = {"libx264": threads * 3 // 2, "libx265": 0}
        encoder.thread_count = counts.get(self._encoder.name, threads)
        stream.metadata.update(self._header.video_tags(self._tags(clip.video.metadata)))

        side_data = {kind.name for kind in first.side_data.keys()}  # noqa: SIM118
        self.notes += [note for name, note in HDR_NOTES.items() if name in side_data]
        self.notes += ["its transparency"] * any(part.is_alpha for part in first.format.components)
        self.notes += ["its 10 bits"] * (self._format.bits > 8 and self._encoder.bits <= 8)
        return stream
