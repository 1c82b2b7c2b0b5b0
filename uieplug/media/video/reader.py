"""Reading a clip's frames in order, on one rising clock, with an account of any damage."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from av import Packet, VideoFrame

from uieplug.errors import FileError
from uieplug.media.pixels import check_size
from uieplug.media.subtitles import Gap
from uieplug.media.video.clocks import Slots
from uieplug.media.video.damage import Stretch
from uieplug.media.video.decoder import Decoded, Decoder
from uieplug.media.video.demuxer import Demuxer
from uieplug.media.video.frames import AspectMarker
from uieplug.media.video.glitches import GlitchFinder
from uieplug.media.video.mosaics import Developer
from uieplug.media.video.opening import BARE, BROADCAST, Clip

Item: TypeAlias = "VideoFrame | Packet[Any]"

WORTH_A_SEEK = 5.0  # seconds
SEEK_EARLIER = 1.0  # since sound may lie well before its frames in the file
MOST_BYTES_HELD = 256 << 20
PACKETS_BETWEEN_CHECKS = 256
MOST_REORDERED = 16  # frames


class ClipReader:
    """Iterating gives the decoded frames and the other streams' packets, in the file's order.

    `check` is called now and then while there is nothing to give, and may stop it by raising.
    `between_keyframes` lets it seek in an MPEG stream whose clock is known not to jump.
    `bayer` is the pattern of grey frames that are a mosaic.
    """

    def __init__(
        self,
        clip: Clip,
        threads: int,
        check: Callable[[], None] = lambda: None,
        *,
        between_keyframes: float | None = None,
        bayer: str | None = None,
    ) -> None:
        self.clip, self.check, self._develop = clip, check, Developer(bayer)
        self._seek_earlier = 0.0 if clip.is_indexed else between_keyframes
        self.glitches: list[Stretch] = []
        self.is_cut_off = False
        """Known once all has been read."""
        self.reached = 0.0
        """The end of the latest frame."""
        self._demuxer = Demuxer(clip, is_continuous=between_keyframes is not None)
        self._decoder = Decoder(clip, threads)
        self._mark, self._has_slots = AspectMarker(clip.video), clip.kind in (*BARE, "avi")
        self._step, self._tick, self._zero = clip.step, float(clip.tick), float(clip.zero)
        self._target: float | None = None
        self._read_to, self._read_until = 0.0, math.inf
        self._start_anew()

    @property
    def gaps(self) -> list[Gap]:
        """Those that it has closed so far."""
        return [jump for jump in self._demuxer.jumps if jump.seconds > 0]

    @property
    def has_unread_stream(self) -> bool:
        return self._demuxer.has_unread_stream

    def seconds(self, item: Item) -> float:
        """When a player shows or plays it."""
        if (time := item.dts if item.pts is None else item.pts) is None:
            return self._read_to
        tick = self._tick if isinstance(item, VideoFrame) else self.clip.ticks[item.stream_index]
        return time * tick - self._zero

    def skip_to(self, seconds: float, *, with_sound: bool = False) -> None:
        """Decodes no more before then than it must. `with_sound`, the other packets still come."""
        self._target = seconds
        if self._needs_two_keyframes:
            self._target -= MOST_REORDERED * self._step * self._tick
        elif self._seek_earlier is not None and not with_sound:
            earlier = seconds - self._seek_earlier - SEEK_EARLIER
            if earlier > self._read_to + WORTH_A_SEEK:
                self._demuxer.seek(earlier)
                self._start_anew()

    def stop_decoding(self, read_until: float) -> None:
        """The other streams' packets still come."""
        self._target, self._read_until = math.inf, read_until

    def __iter__(self) -> Iterator[Item]:
        for count, packet in enumerate(self._demuxer, 1):
            if packet.stream is not self.clip.video:
                if packet.is_corrupt:
                    self.glitches.append((self.seconds(packet), self.seconds(packet)))
                yield packet
                continue
            self._read_to = self.seconds(packet)
            if self._read_to > self._read_until:
                return
            if self._demuxer.is_shaken:
                self._demuxer.is_shaken = False
                self._finder.suspects.append(self._read_to)
            if self._target is not None and count % PACKETS_BETWEEN_CHECKS == 0:
                self.check()
            self._hold(packet)
            while self._held and self._target is None:
                yield from self._decode(self._held.popleft())
        while self._held:
            yield from self._decode(self._held.popleft())
        yield from self._decode(None)
        if self._latest:
            yield self._release(self._latest)
        is_harmed, undecoded = self._decoder.ends_in_damage, self._demuxer.seconds - self.reached
        # A copy that was broken off may have its full size, with zeros in place of the rest.
        is_blank = is_harmed and undecoded > 2.5 * self._step * self._tick
        self.is_cut_off = is_blank or self._demuxer.is_cut_off(is_harmed)
        if (self._has_failed or self._finder.suspects) and not self.is_cut_off:
            self.glitches.append((self.reached, self.reached))

    @property
    def _needs_two_keyframes(self) -> bool:
        """Frames that lean on packets before a keyframe are lost, and would put the slots out."""
        return self._has_slots and bool(self.clip.video.codec_context.has_b_frames)

    def _start_anew(self) -> None:
        self._decoder.forget()
        self._slots, self._held, self._bytes_held = Slots(), deque["Packet[Any]"](), 0
        self._latest: Decoded | None = None  # waits for the next, which may show its time wrong
        self._last_pts: int | None = None
        self._finder = GlitchFinder(self.glitches)
        self._has_failed = self._is_next_harmed = False

    def _hold(self, packet: Packet[Any]) -> None:
        """While skipping, it keeps the packets from the last keyframe before the target."""
        has_time = packet.pts is not None or self._has_slots
        if self._target is not None and self._read_to > self._target:
            self._target = None
        elif self._target is not None and packet.is_keyframe and has_time:
            keyframes = [at for at, held in enumerate(self._held) if held.is_keyframe]
            if not self._needs_two_keyframes:
                self._start_anew()
            elif keyframes:
                kept = list(self._held)[keyframes[-1] :]
                self._start_anew()
                self._held.extend(kept)
            self.reached = self._read_to
        self._held.append(packet)
        self._bytes_held = self._bytes_held + packet.size if len(self._held) > 1 else 0
        if self._bytes_held > MOST_BYTES_HELD:  # a stream with next to no keyframes
            self._target = None

    def _decode(self, packet: Packet[Any] | None) -> Iterator[VideoFrame]:
        if packet and self._has_slots:
            self._slots.add(packet)
        decoder, states_no_length = self._decoder, self.clip.kind in (*BARE, *BROADCAST)
        frames = decoder.decode(packet) if packet else decoder.finish(must_be_sure=states_no_length)
        for decoded in frames:
            if decoded is None:
                self._has_failed = True
                continue
            frame = self._mark(decoded.frame)
            check_size(frame.width, frame.height)
            frame.pts = self._slots.take(frame) if self._has_slots else frame.pts
            frame.time_base = self.clip.tick
            earlier, self._latest = self._latest, decoded
            ready = earlier and self._release(earlier, frame.pts)
            self._is_next_harmed, self._has_failed = self._has_failed, False
            if ready:
                yield ready

    def _release(self, decoded: Decoded, next_pts: int | None = None) -> VideoFrame:
        frame = decoded.frame
        pts, last = frame.pts, self._last_pts
        if last is None:
            pts = round((self.reached + self._zero) / self._tick) if pts is None else pts
        elif pts is None or (next_pts is not None and last < next_pts < pts):
            following = round((self.reached + self._zero) / self._tick)
            pts = following if next_pts is None else min(following, next_pts - 1)
        frame.pts = self._last_pts = pts if last is None else max(pts, last + 1)
        if not frame.duration or (frame.interlaced_frame and 2 * frame.duration == self._step):
            frame.duration = self._step  # it may have been that of its first field
        start = self.seconds(frame)
        reached, self.reached = self.reached, start + frame.duration * self._tick
        self._finder.add(
            (start, self.reached),
            reached,
            is_key=frame.key_frame,
            is_damaged=decoded.is_damaged,
            follows_loss=self._is_next_harmed,
        )
        return self._develop(frame)


def undecodable() -> FileError:
    return FileError("it is damaged from 0.0 s on: not one frame can be decoded")
