"""A clip's packets, read past any damage, and whether they reached its end."""

from __future__ import annotations

import io
import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
from av import Packet

from uieplug.media.subtitles import Gap
from uieplug.media.video import clocks, mp4
from uieplug.media.video.coding import TS_PACKET, TS_SYNC
from uieplug.media.video.complaints import logged_errors
from uieplug.media.video.holes import breaks_in_mxf
from uieplug.media.video.opening import BARE, BROADCAST, Clip, exactly

MOST_ERRORS_IN_A_ROW = 100
LONG_TAIL = 25  # frames
END_CODES = {"mpeg": b"\0\0\1\xb9", "mpegvideo": b"\0\0\1\xb7"}
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
ASF_SIZE_AT = 40


class Demuxer:
    """`is_continuous` is for an MPEG stream whose clock is known not to jump."""

    def __init__(self, clip: Clip, *, is_continuous: bool = False) -> None:
        self._clip, self._is_spliced = clip, clip.kind in BROADCAST and not is_continuous
        self._step, self._tick, self._zero = clip.step, float(clip.tick), float(clip.zero)
        self.is_shaken = False
        """Set where video is damaged or was skipped. Its reader clears it."""
        self.jumps: list[Gap] = []
        """Of an MPEG stream's clock. One that goes back has a length below 0."""
        self.has_unread_stream = False
        """Whether one began too late in the file to be opened. Known once all has been read."""
        self.seconds = 0.0
        """How far the video has got."""
        self._is_suspect, self._stumbled = clip.is_suspect, False
        self._next_slot, self._since_corrupt = 0, math.inf
        self._behind: dict[int, int] = {}
        self._furthest = 0.0  # of any stream, in seconds
        self._position = self._longest_stride = 0
        self._video_position, self._other_videos = 0, deque[int](maxlen=LONG_TAIL)
        self._first_field: Packet[Any] | None = None
        self._frame_before: tuple[int, int] | None = None  # in an MXF: its place and its time
        self._frame_stride, self._has_sought = 0, False

    def __iter__(self) -> Iterator[Packet[Any]]:
        packets = self._packets()
        if self._is_spliced:
            packets = clocks.spliced(packets, self._clip, self.jumps.append)
        for packet in packets:
            self._note_time(packet)
            yield packet

    def seek(self, seconds: float) -> None:
        """To a keyframe before then, or in an MPEG stream to any packet near then."""
        clip = self._clip
        with suppress(av.FFmpegError):  # then reading on gets there too
            clip.container.seek(int((seconds + clip.zero) / clip.tick), stream=clip.video)
        self._behind.clear()
        self._frame_before, self._has_sought = None, True

    def is_cut_off(self, ends_in_damage: bool) -> bool:
        """After the last packet. `ends_in_damage` tells only where the file states no length."""
        clip, size = self._clip, self._clip.path.stat().st_size
        step, stated = float(self._step * clip.tick), clip.stated_seconds
        missing = None if stated is None else stated - self._furthest
        if clip.kind == "mov":
            ends = [s.index_entries[-1] for s in clip.container.streams if len(s.index_entries)]
            after_holes = clip.holes[-1].end if clip.holes else 0
            with clip.path.open("rb") as file:
                is_short = self._stumbled or mp4.broken_fragment(file, after_holes) is not None
            is_short |= self._position < after_holes
            return is_short or any(entry.pos + entry.size > size for entry in ends)
        if clip.kind == "avi":
            return self._stumbled or self._next_slot < clip.video.frames - 1
        if clip.kind == "matroska":
            return (self._stumbled or self._is_suspect) and (missing is None or missing > step / 2)
        if clip.kind == "asf":
            is_blank = (missing or 0) > 0.5 and size - self._position > 2 * self._longest_stride
            return is_blank or size < self._asf_size()
        if clip.kind in ("flv", "mxf"):
            return self._stumbled or (missing or 0) > 2.5 * step + 0.5 * (clip.kind == "flv")
        tail = self._tail()
        if tail.endswith(END_CODES.get(clip.kind, ())):
            return False
        # A long tail is damage, or the recording goes on in streams that cannot be read.
        has_tail = size - self._position > 4 * self._longest_stride + (16 << 10)
        has_tail |= sum(at > self._video_position for at in self._other_videos) == LONG_TAIL
        # Each stream's parser hands out its last packet or two only at the very end.
        is_short = self._stumbled or self._since_corrupt < 2 * len(clip.container.streams) - 1
        return (
            is_short
            or ends_in_damage
            or has_tail
            or (clip.kind == "mpegts" and _ends_within_a_packet(tail))
        )

    def _packets(self) -> Iterator[Packet[Any]]:
        container, errors = self._clip.container, 0
        packets = container.demux()
        while errors < MOST_ERRORS_IN_A_ROW:
            with logged_errors() as logged:
                try:
                    packet = next(packets, None)
                except IndexError:  # PyAV's, at the end, if a stream has appeared meanwhile
                    packet, self.has_unread_stream = None, True
                except av.FFmpegError:
                    packets, errors = container.demux(), errors + 1
                    self.is_shaken = self._stumbled = True
                    continue
            if any(source == container.format.name for _, source, _ in logged):
                self.is_shaken = self._stumbled = True
            if packet is None:
                return
            if packet.size:
                errors = 0
                self._note(packet)
                yield packet

    def _note(self, packet: Packet[Any]) -> None:
        clip, is_video = self._clip, packet.stream is self._clip.video
        self._stumbled = packet.is_corrupt  # which a short read is
        self._since_corrupt = 0 if packet.is_corrupt else self._since_corrupt + 1
        if clip.kind == "avi":
            self._catch_up(packet)
        if is_video and packet.pos is not None:
            if clip.kind == "mxf":
                self._mind_hole_in_mxf(packet, packet.pos)
            since = packet.pos if self._has_sought else self._video_position
            self.is_shaken |= any(since < hole.end <= packet.pos for hole in clip.holes)
            self._has_sought = False
        if is_video:
            if clip.kind in BARE or (clip.kind == "avi" and packet.dts is None):
                packet.dts = self._next_slot
            if clip.kind in (*BARE, "avi"):
                packet.pts = None
            self._next_slot = (packet.dts or 0) + (packet.duration or self._step)
            self.is_shaken |= packet.is_corrupt
            if clip.kind == "h264":
                self._pair_fields(packet)
        if packet.pos is not None:
            self._longest_stride = max(
                self._longest_stride, packet.pos - self._position, packet.size
            )
            self._position = max(self._position, packet.pos)
            if is_video:
                self._video_position = packet.pos
            elif packet.stream.type == "video":
                self._other_videos.append(packet.pos)

    def _catch_up(self, packet: Packet[Any]) -> None:
        index, behind = packet.stream.index, clocks.ticks_behind(packet)
        if behind is not None and behind != self._behind.get(index, 0):
            self._behind[index] = behind
            self.is_shaken |= packet.stream is self._clip.video
        clocks.move(packet, self._behind.get(index, 0) * exactly(packet.time_base))

    def _mind_hole_in_mxf(self, packet: Packet[Any], position: int) -> None:
        """Where all frames have one size, the demuxer counts only those that it could read."""
        time, index = max(packet.pts or 0, packet.dts or 0), packet.stream.index
        before, self._frame_before = self._frame_before, (position, time)
        if before:
            with self._clip.path.open("rb", buffering=0) as file:
                is_broken = breaks_in_mxf(file, before[0], position)
            self.is_shaken |= is_broken
            if not is_broken:
                self._frame_stride = position - before[0]
            elif self._frame_stride and time == before[1] + self._step:
                lost = round((position - before[0]) / self._frame_stride) - 1
                self._behind[index] = self._behind.get(index, 0) + max(0, lost) * self._step
        clocks.move(packet, self._behind.get(index, 0) * self._clip.tick)

    def _pair_fields(self, packet: Packet[Any]) -> None:
        """Camcorders give each field a packet. A frame's second takes no slot."""
        is_field = 2 * (packet.duration or 0) == self._step
        if is_field and self._first_field and packet.is_keyframe <= self._first_field.is_keyframe:
            packet.dts, packet.is_keyframe, self._first_field = None, False, None
        else:
            self._first_field = packet if is_field else None

    def _note_time(self, packet: Packet[Any]) -> None:
        if (time := packet.dts if packet.pts is None else packet.pts) is None or packet.is_discard:
            return
        is_video, tick = packet.stream is self._clip.video, self._clip.ticks[packet.stream_index]
        start = time * tick - self._zero
        end = start + (packet.duration or self._step * is_video) * tick
        self._furthest = max(self._furthest, end)
        if is_video:
            if self._is_suspect and self._follows_a_gap(packet, start):
                self.is_shaken, self._is_suspect = True, False
            self.seconds = max(self.seconds, end)

    def _follows_a_gap(self, packet: Packet[Any], seconds: float) -> bool:
        is_in_order = packet.is_keyframe or not self._clip.video.codec_context.has_b_frames
        return is_in_order and seconds > self.seconds + 1.5 * self._step * self._tick

    def _tail(self) -> bytes:
        with self._clip.path.open("rb") as file:
            file.seek(max(0, file.seek(0, io.SEEK_END) - 3 * TS_PACKET))
            return file.read()

    def _asf_size(self) -> int:
        with self._clip.path.open("rb") as file:
            _, found, rest = file.read(1 << 20).partition(ASF_FILE_PROPERTIES)
        return int.from_bytes((found + rest)[ASF_SIZE_AT : ASF_SIZE_AT + 8], "little")


def _ends_within_a_packet(tail: bytes) -> bool:
    # AVCHD puts 4 bytes before each packet, and DVB 16 after it.
    layouts = (TS_PACKET, TS_PACKET), (TS_PACKET, TS_PACKET + 4), (TS_PACKET + 16, TS_PACKET + 16)
    return not any(
        tail[-last:][:1] == tail[-last - size :][:1] == TS_SYNC for last, size in layouts
    )
