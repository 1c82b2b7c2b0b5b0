"""Sound that cannot just be copied. Gaps are filled, since MP4 and its players would close them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av import AudioCodecContext, AudioFrame, AudioResampler, Packet
from av.container import OutputContainer

from uieplug.media.video.opening import exactly

AAC_BITS_A_CHANNEL = 128_000
JITTER = 0.02  # seconds by which rounded or measured timestamps may be off
LONGEST_SILENCE = 600  # seconds; more is a stray timestamp
SILENT_BYTES = {"pcm_u8": b"\x80", "pcm_alaw": b"\xd5", "pcm_mulaw": b"\xff"}


class _Counter:
    """Samples follow each other, whatever their timestamps say, until there is a real gap."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.next: int | None = None

    def gap_until(self, seconds: float | Fraction | None) -> Iterator[tuple[int, int]]:
        """Its pieces, each as its first sample and its length."""
        due = (self.next or 0) if seconds is None else round(seconds * self.rate)
        if self.next is None:
            self.next = due
        if JITTER < (due - self.next) / self.rate < LONGEST_SILENCE:
            first, self.next = self.next, due
            yield from ((at, min(self.rate, due - at)) for at in range(first, due, self.rate))

    def take(self, samples: int) -> int:
        first = self.next or 0
        self.next = first + samples
        return first


class PcmFiller:
    def __init__(self, sound: AudioCodecContext) -> None:
        bits = re.search(r"\d+", sound.name)
        size = sound.layout.nb_channels * (int(bits[0]) // 8 if bits else 1)
        self._silent, self._counter = (
            SILENT_BYTES.get(sound.name, b"\0") * size,
            _Counter(sound.rate),
        )

    def silence_before(self, packet: Packet[Any]) -> list[Packet[Any]]:
        seconds = None if packet.pts is None else packet.pts * exactly(packet.time_base)
        packets = []
        for first, length in self._counter.gap_until(seconds):
            silence: Packet[Any] = Packet(self._silent * length)
            silence.time_base, silence.duration = Fraction(1, self._counter.rate), length
            silence.pts = silence.dts = first
            silence.is_keyframe = True
            packets.append(silence)
        self._counter.take(packet.size // len(self._silent))
        return packets


class Recoder:
    """To AAC, from sound whose rate or channels may change."""

    def __init__(self, container: OutputContainer, sound: AudioCodecContext) -> None:
        rates, channels = av.Codec("aac", "w").audio_rates or [], sound.layout.nb_channels
        rate = sound.rate if sound.rate in rates else 48000
        self.stream = container.add_stream("aac", rate, layout=f"{channels}c")
        self.stream.codec_context.bit_rate = AAC_BITS_A_CHANNEL * channels
        self._resamplers: dict[tuple[str, str, int], AudioResampler] = {}
        self._counter = _Counter(rate)

    def encode(self, sound: AudioFrame, seconds: float | None) -> Iterator[Packet[Any]]:
        """Without a time it follows the one before."""
        encoder, counter = self.stream.codec_context, self._counter
        for first, length in counter.gap_until(seconds):
            samples = np.zeros((encoder.layout.nb_channels, length), np.float32)
            yield from self._encode(AudioFrame.from_ndarray(samples, "fltp", encoder.layout), first)
        ends = None if seconds is None else seconds + sound.samples / sound.rate
        if ends is not None and ends < (counter.next or 0) / counter.rate - JITTER:
            return  # where joined recordings overlap
        kind = sound.format.name, sound.layout.name, sound.rate
        if kind not in self._resamplers:
            self._resamplers = {kind: AudioResampler("fltp", encoder.layout, encoder.rate)}
        for part in self._resamplers[kind].resample(sound):
            yield from self._encode(part, counter.take(part.samples))

    def _encode(self, sound: AudioFrame, first: int) -> list[Packet[Any]]:
        sound.rate = self._counter.rate
        sound.pts, sound.time_base = first, Fraction(1, sound.rate)
        return list(self.stream.encode(sound))
