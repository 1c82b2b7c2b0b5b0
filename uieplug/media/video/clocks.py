"""One rising clock for containers whose timestamps jump, fall behind or are missing."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from av import Packet, VideoFrame

from uieplug.media.subtitles import Gap
from uieplug.media.video.opening import Clip, exactly

LONGEST_GAP = 60  # seconds. A shorter one is taken for a dropout, and keeps its length.
ROUNDING = 1e-6  # seconds within which two times are the same
MOST_WAITING = 200  # packets
AVI_CHUNK_HEADER = 8


def move(packet: Packet[Any], seconds: Fraction) -> None:
    ticks = round(seconds / exactly(packet.time_base))
    packet.pts = None if packet.pts is None else packet.pts + ticks
    packet.dts = None if packet.dts is None else packet.dts + ticks


def spliced(
    packets: Iterable[Packet[Any]], clip: Clip, on_jump: Callable[[Gap], None]
) -> Iterator[Packet[Any]]:
    """For MPEG streams, whose clock starts anew where recordings were joined or a sender restarted.

    The video runs on without a gap. The other streams take its offset once they have jumped too,
    and wait for it if they jump first.
    """
    offset, step = Fraction(0), 1 / clip.rate
    recent = deque[Fraction](maxlen=2)  # two, so that one stray timestamp is no jump
    offsets, latest = defaultdict[int, Fraction](Fraction), dict[int, Fraction]()
    waiting = deque["Packet[Any]"]()

    def is_ready(packet: Packet[Any]) -> bool:
        if packet.dts is None or not recent:
            return True
        index, time = packet.stream.index, packet.dts * exactly(packet.time_base)
        is_far = abs(time + offsets[index] - recent[-1]) > LONGEST_GAP / 2
        if is_far or time < latest.get(index, time):
            if offsets[index] == offset and len(waiting) < MOST_WAITING:
                return False
            offsets[index] = offset
        latest[index] = time
        return True

    def let_through(all: bool) -> Iterator[Packet[Any]]:
        while waiting and (is_ready(waiting[0]) or all):
            move(waiting[0], offsets[waiting[0].stream.index])
            yield waiting.popleft()

    for packet in packets:
        if packet.stream is clip.video:
            if packet.dts is not None:
                time = packet.dts * clip.tick
                if recent and not any(0 <= time + offset - t <= LONGEST_GAP for t in recent):
                    due = recent[-1] + step
                    on_jump(Gap(float(due - clip.zero), float(time + offset - due)))
                    offset = due - time
                recent.append(time + offset)
            move(packet, offset)
            yield packet
        else:
            waiting.append(packet)
        yield from let_through(all=False)
    yield from let_through(all=True)


def ticks_behind(packet: Packet[Any]) -> int | None:
    """By an AVI's index, if that tells. The demuxer counts only the chunks that it could read."""
    index, at = packet.stream.index_entries, (packet.pos or 0) - AVI_CHUNK_HEADER
    found = bisect_left(index, at, key=lambda entry: entry.pos)
    if packet.dts is None or not 0 < found < len(index) or index[found].pos != at:
        return None
    due, before = index[found].timestamp, index[found - 1]
    if packet.stream.type == "audio" and due - before.timestamp == before.size:  # it counts bytes
        if not packet.duration or packet.size % packet.duration:
            return None
        due //= packet.size // packet.duration
    return max(0, int(due - packet.dts))


class Slots:
    """AVI and bare streams have no times of showing: frames take the slots of their packets."""

    def __init__(self) -> None:
        self._free, self._unshown = deque[int](), set[int]()

    def add(self, packet: Packet[Any]) -> None:
        if packet.dts is not None:
            packet.pts = packet.dts  # by which its frame is known again
            self._free.append(packet.dts)
            self._unshown.add(packet.dts)

    def take(self, frame: VideoFrame) -> int | None:
        self._unshown.discard(frame.pts)
        if frame.key_frame and frame.pts is not None:  # earlier packets will give no frame now
            self._unshown = {slot for slot in self._unshown if slot > frame.pts}
            while len(self._free) > len(self._unshown) + 1:
                self._free.popleft()
        return self._free.popleft() if self._free else None
