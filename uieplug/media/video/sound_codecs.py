"""Following the codec of an MPEG stream's sound, which changes where recordings were joined.

FFmpeg goes on calling the track by its first codec.
"""

from __future__ import annotations

import re
from collections import deque
from itertools import chain, repeat
from typing import Any, NamedTuple, cast

import av
from av import AudioCodecContext, AudioFrame, Packet

from uieplug.media.video.opening import exactly

# How each decoder's frames begin. Those of MP3 and E-AC-3 also take their forerunners.
SYNC_WORDS = {
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]",
    "eac3": rb"\x0b\x77",
    "aac_latm": rb"\x56[\xe0-\xff]",
}
DECODERS = {name: name for name in SYNC_WORDS} | {"mp1": "mp3", "mp2": "mp3", "ac3": "eac3"}
# The bits of a frame's first four bytes that a container states once for the whole track.
SETTINGS = {"aac": 0x0000FDC0, "mp3": 0x001E0C00}

Sound = tuple[AudioFrame | None, float | None]
"""A frame, or None for a failure, and its time if that is known."""


class SoundChanges(Exception):
    """A track that was being copied cannot be. The result must be begun again."""


class Coding(NamedTuple):
    decoder: str
    settings: int | None

    @classmethod
    def of(cls, packet: Packet[Any]) -> Coding | None:
        """None if it does not begin with a frame."""
        start = bytes(memoryview(packet)[:4])
        name = next((name for name, word in SYNC_WORDS.items() if re.match(word, start)), None)
        return cls(name, int.from_bytes(start) & SETTINGS.get(name, 0)) if name else None


class SoundWatcher:
    """For one track, whose stated `codec` is among DECODERS."""

    def __init__(self, codec: str) -> None:
        self._coding = Coding(DECODERS[codec], None)
        self._decoder = _SoundDecoder(self._coding.decoder)

    def is_whole(self, packet: Packet[Any]) -> bool:
        """Whether it begins with a frame of the present codec. If not, it is of no use as it is."""
        coding = Coding.of(packet)
        return coding is not None and coding.decoder == self._coding.decoder

    def changes_at(self, packet: Packet[Any]) -> bool:
        coding, before = Coding.of(packet), self._coding
        if coding is None or coding == before:
            return False
        is_first = before == (coding.decoder, None)
        # Damage may look like the start of a frame, but hardly decodes as one.
        if not is_first and not _can_decode(coding.decoder, packet):
            return False
        self._coding, self._decoder = coding, _SoundDecoder(coding.decoder)
        return not is_first

    def decode(self, packet: Packet[Any] | None) -> list[Sound]:
        """No packet gives the rest."""
        if packet is None:
            return self._decoder.decode(None)
        earlier = self._decoder
        rest = earlier.decode(None) if self.changes_at(packet) else []
        has_time = self.is_whole(packet) and packet.pts is not None
        seconds = float((packet.pts or 0) * exactly(packet.time_base)) if has_time else None
        return rest + self._decoder.decode(bytes(packet), seconds)


class _SoundDecoder:
    """It finds the frames itself, since after a change FFmpeg may cut the packets at any byte."""

    def __init__(self, name: str) -> None:
        self._context = cast(AudioCodecContext, av.CodecContext.create(name, "r"))
        self._times = deque[tuple[int, float]]()  # each with the bytes that were given before it
        self._given = self._parsed = 0

    def decode(self, data: bytes | None, seconds: float | None = None) -> list[Sound]:
        self._times += [] if seconds is None else [(self._given, seconds)]
        self._given += len(data or b"")
        sounds: list[Sound] = []
        for packet in self._context.parse(data):
            time = None
            while self._times and self._times[0][0] <= self._parsed:
                _, time = self._times.popleft()
            self._parsed += packet.size
            try:
                sounds += zip(
                    self._context.decode(packet), chain([time], repeat(None)), strict=False
                )
            except av.FFmpegError:
                sounds.append((None, time))
        return sounds


def _can_decode(name: str, packet: Packet[Any]) -> bool:
    decoder = _SoundDecoder(name)
    return any(frame for frame, _ in decoder.decode(bytes(packet)) + decoder.decode(None))
