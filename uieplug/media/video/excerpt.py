"""The part of a clip that is wanted, on the clock of its result."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

from av import VideoFrame

from uieplug.errors import FileError
from uieplug.media.video import avchd, clocks
from uieplug.media.video.clocks import ROUNDING
from uieplug.media.video.damage import MOST_NAMED, Stretch
from uieplug.media.video.reader import ClipReader, Item, undecodable

EARLIEST_SOUND = 2.0  # seconds before the start, from when packets are worth a look
LATEST_SOUND = 10.0  # seconds by which a stream may lie behind the video in the file
FEW_FRAMES = 3


class Excerpt:
    """A trimmed clip begins at 0 with its first frame, and so does a stream's. Others keep their
    timestamps. The other streams' packets move with the frames.
    """

    def __init__(self, reader: ClipReader, start: float = 0.0, end: float = math.inf) -> None:
        self.clip, self.start, self.end = reader.clip, start, end
        self._reader, self._frames_from, self._is_past_end = reader, start, False
        self._glitches_seen = 0
        self._keyframe_before: list[VideoFrame] = []
        if start:
            reader.skip_to(start)
        self._items, self._head, frames = self._within(), list[Item](), list[VideoFrame]()
        for item in self._items:
            self._head.append(item)
            frames += [item] if isinstance(item, VideoFrame) else []
            if len(frames) == FEW_FRAMES:
                break
        if not frames:
            raise self._empty()
        self.first, self.has_few_frames = frames[0], len(frames) < FEW_FRAMES
        self.tags = avchd.camcorder_tags(self._keyframe_before + frames)
        """Those that FFmpeg does not find."""
        self.shift = Fraction(0) if self.clip.is_indexed else self.clip.zero
        """What is taken off the input's timestamps, in seconds."""
        if start:
            self.shift = (self.first.pts or 0) * self.clip.tick

    @property
    def is_trimmed(self) -> bool:
        return bool(self.start) or self.end < math.inf

    @property
    def expected_frames(self) -> int | None:
        clip = self.clip
        if clip.video.frames and not self.is_trimmed:
            return clip.video.frames
        seconds = min(self.end, clip.stated_seconds or math.inf) - self.start
        return round(seconds * clip.rate) if 0 < seconds < math.inf else None

    @property
    def cut_off_at(self) -> float | None:
        """Known once all has been read."""
        is_short = self._reader.is_cut_off and not self._is_past_end
        return round(self._reader.reached, 3) if is_short else None

    def left_out(self) -> list[str]:
        """In words for the user. Known once all has been read."""
        gaps = [gap for gap in self._reader.gaps if self.start < gap.at < self.end]
        lost = [f"its gap of {gap.seconds:.0f} s at {gap.at:.1f} s" for gap in gaps[:MOST_NAMED]]
        lost += ["its further gaps"] * (len(gaps) > MOST_NAMED)
        return lost + ["a track that begins partway through"] * self._reader.has_unread_stream

    def new_glitches(self) -> list[Stretch]:
        """Since the last call. They are on the input's clock."""
        found = self._reader.glitches[self._glitches_seen :]
        self._glitches_seen += len(found)
        # Decoding that begins in mid-stream may stumble before it gets to the first frame wanted.
        since = self._frames_from + ROUNDING if self._frames_from else -math.inf
        return [
            (max(start, self.start), min(end, self.end))
            for start, end in found
            if end > since and start < self.end
        ]

    def input_seconds(self, pts: int) -> float:
        """For one of the result's frames."""
        return float(pts * self.clip.tick + self.shift - self.clip.zero)

    def skip_frames_to(self, seconds: float) -> None:
        """On the input's clock. All other packets still come."""
        if seconds > self._frames_from:
            self._frames_from = seconds
            self._reader.skip_to(seconds, with_sound=True)

    def __iter__(self) -> Iterator[Item]:
        head, self._head = self._head, []
        ticks, is_shifted = round(self.shift / self.clip.tick), bool(self.shift)
        for item in chain(iter(head), self._items):
            if not isinstance(item, VideoFrame):
                if is_shifted:
                    clocks.move(item, -self.shift)
                yield item
            elif (
                self._reader.seconds(item) >= self._frames_from - ROUNDING or not self._frames_from
            ):
                item.pts = (item.pts or 0) - ticks
                yield item

    def _within(self) -> Iterator[Item]:
        reader, streams = self._reader, self.clip.container.streams
        short = {s.index for s in (*streams.audio, *streams.data) if "timecode" not in s.metadata}
        start, ticks = self.start or -math.inf, self.clip.ticks
        for item in reader:
            seconds = reader.seconds(item)
            if seconds >= self.end - ROUNDING:
                if not isinstance(item, VideoFrame):
                    short.discard(item.stream.index)
                elif not self._is_past_end:
                    self._is_past_end = True
                    reader.stop_decoding(read_until=self.end + LATEST_SOUND)
                if self._is_past_end and not short:
                    return
            elif isinstance(item, VideoFrame):
                if seconds >= start - ROUNDING:
                    yield item
                else:
                    self._keyframe_before = [item] if item.key_frame else self._keyframe_before
                    reader.check()
            elif seconds + (item.duration or 0) * ticks[item.stream_index] > start - EARLIEST_SOUND:
                yield item

    def _empty(self) -> FileError:
        if self._is_past_end:
            return FileError(f"it has no frame between {self.start:g} s and {self.end:g} s")
        if not self.start:
            return undecodable()
        verb = "is cut off" if self._reader.is_cut_off else "ends"
        at = f" at {self._reader.reached:.1f} s," if self._reader.reached else ""
        return FileError(f"it {verb}{at} before the start at {self.start:g} s")
