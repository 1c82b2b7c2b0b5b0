"""The tracks beside the video: copied packet by packet where the container can hold them."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, cast

import av
from av import AudioCodecContext, AudioStream, Packet
from av.container import OutputContainer
from av.stream import Discard, Disposition, Stream

from uieplug.media.video.damage import Stretch
from uieplug.media.video.excerpt import Excerpt
from uieplug.media.video.opening import ANY_TAGS, BROADCAST
from uieplug.media.video.sound import PcmFiller, Recoder
from uieplug.media.video.sound_codecs import DECODERS, SoundChanges, SoundWatcher

PACKETS_TRIED = 3
# FFmpeg would put them there, but phones and Apple's players stay silent.
UNPLAYED_IN_MP4 = "vorbis", "mp1", "mp2", "mp3"


class OtherTracks:
    def __init__(
        self,
        container: OutputContainer,
        excerpt: Excerpt,
        tags: Callable[[Mapping[str, str]], dict[str, str]],
        *,
        only_sound: bool,
        only_aac: bool,
        recodes_sound: bool,
        keeps_cover: bool,
    ) -> None:
        self._container, self._kind, self._excerpt = container, container.format.name, excerpt
        self._tags, self._only_sound = tags, only_sound
        self._only_aac, self._keeps_cover = only_aac, keeps_cover
        self._recodes_sound = recodes_sound
        self._watchers: dict[int, SoundWatcher] = {}
        self.notes: list[str] = []
        self.glitches: list[Stretch] = []
        """Where a packet was of no use."""
        self._copies: dict[int, Stream] = {}
        self._recoded: dict[int, Recoder] = {}
        self._fillers: dict[int, PcmFiller] = {}
        self._latest: dict[int, int] = {}
        self._tried = Counter[int]()

    def add(self, stream: Stream) -> bool:
        """Whether the result has got a track for it."""
        handler = "".join(filter(str.isprintable, stream.metadata.get("handler_name", ""))).strip()
        if self._only_sound and stream.type != "audio":
            return False
        if stream.type == "data" and "timecode" in stream.metadata:
            return False  # the muxer makes this track again from the video's timecode tag
        has_chapters = bool(self._excerpt.clip.container.chapters())
        if stream.type == "data" and has_chapters and stream.discard == Discard.all:
            return False  # likewise, from the chapters
        if Disposition.attached_pic in stream.disposition:
            self.notes += ["its cover picture"] * (not self._keeps_cover)
            return False
        sound = stream.codec_context if isinstance(stream, AudioStream) else None
        is_empty = sound is not None and not (sound.rate and sound.layout.nb_channels)
        if self._excerpt.clip.kind in BROADCAST and (codec := _codec_of(stream)) in DECODERS:
            self._watchers[stream.index] = SoundWatcher(codec)
        must_recode = self._recodes_sound and stream.index in self._watchers
        if stream.type != "video" and not (is_empty or must_recode) and self._can_copy(stream):
            added = self._copies[stream.index] = self._add_copy(self._container, stream)
            if sound and sound.name.startswith("pcm") and self._kind != "matroska":
                self._fillers[stream.index] = PcmFiller(sound)
        elif sound is not None and not is_empty:
            recoder = self._recoded[stream.index] = Recoder(self._container, sound)
            added = recoder.stream
            if must_recode:
                self.notes.append("the changes in its sound's format (it is now AAC throughout)")
            elif not self._only_aac:
                self.notes.append(f"its {_codec_of(stream)} sound as it was (it is now AAC)")
        else:
            track = f"{stream.type} track {stream.index}"
            self.notes.append(f"{track} ({handler})" if handler else track)
            return False
        added.metadata.update(self._tags(stream.metadata))
        added.disposition = stream.disposition
        return True

    def write(self, packet: Packet[Any]) -> None:
        """Raises SoundChanges."""
        index = packet.stream.index
        if (index not in self._copies and index not in self._recoded) or not self._is_shown(packet):
            return
        pts, tick = packet.pts, packet.time_base  # muxing changes both
        watcher = self._watchers.get(index)
        try:
            if index in self._recoded:
                self._recode(index, packet)
            elif watcher and watcher.changes_at(packet):
                raise SoundChanges
            elif (not watcher or watcher.is_whole(packet)) and self._comes_in_order(packet):
                self._try_if_early(packet)
                filler = self._fillers.get(index)
                for each in [*(filler.silence_before(packet) if filler else ()), packet]:
                    each.stream = self._copies[index]
                    self._container.mux(each)
            elif not packet.is_discard:
                self._note_glitch((pts or 0) * tick)
        except MemoryError:
            raise
        except av.FFmpegError:  # a full disk is the file's own OSError, and not one of these
            self._note_glitch((pts or 0) * tick)

    def finish(self) -> None:
        for index, recoder in self._recoded.items():
            self._recode(index, None)
            self._container.mux(recoder.stream.encode(None))

    def _recode(self, index: int, packet: Packet[Any] | None) -> None:
        """No packet ends the track."""
        if watcher := self._watchers.get(index):
            sounds = watcher.decode(packet)
        else:
            sounds = [(sound, sound.time) for sound in (packet.decode() if packet else ())]
        for sound, seconds in sounds:
            if sound is not None:
                self._container.mux(list(self._recoded[index].encode(sound, seconds)))
            elif packet:
                self._note_glitch((packet.pts or 0) * packet.time_base)

    def _note_glitch(self, time: Fraction) -> None:
        seconds = float(time) + self._excerpt.input_seconds(0)
        self.glitches.append((seconds, seconds))

    def _is_shown(self, packet: Packet[Any]) -> bool:
        """MP4 hides what comes before 0 with an edit list, which Matroska lacks."""
        is_matroska, length = self._kind == "matroska", packet.duration or 0
        if not self._excerpt.start or packet.pts is None or packet.pts >= 0:
            return not (is_matroska and packet.is_discard)
        if packet.stream.type == "subtitle" and packet.pts + length > 0:
            packet.duration, packet.pts, packet.dts = packet.pts + length, 0, 0
            return True
        before = 2 if packet.stream.type == "audio" else 1  # a decoder needs the packet before
        return not is_matroska and packet.pts + before * length > 0

    def _try_if_early(self, packet: Packet[Any]) -> None:
        """The muxer describes such a track by its first packets, and would fail for one glitch."""
        index = packet.stream.index
        if self._tried[index] < PACKETS_TRIED and _codec_of(packet.stream) in ("ac3", "eac3"):
            packet.stream.codec_context.options = {"err_detect": "crccheck+explode"}
            packet.decode()
            self._tried[index] += 1

    def _comes_in_order(self, packet: Packet[Any]) -> bool:
        """One that is only a little early is put off, since no muxer takes a time twice."""
        latest = self._latest.get(packet.stream.index)
        if packet.dts is not None and latest is not None and packet.dts <= latest:
            if packet.stream.type == "audio" and packet.dts + (packet.duration or 0) < latest:
                return False
            packet.pts = packet.dts = latest + 1
        if packet.dts is not None:
            self._latest[packet.stream.index] = packet.dts
        return True

    def _can_copy(self, stream: Stream) -> bool:
        """Only the muxer knows, so it is tried on an empty file."""
        name = _codec_of(stream)
        if stream.type == "data" and name != "bin_data":
            return False
        if (self._only_aac and name != "aac") or (
            self._kind != "matroska" and name in UNPLAYED_IN_MP4
        ):
            return False
        try:
            with av.open(io.BytesIO(), "w", self._kind, **ANY_TAGS) as trial:
                self._add_copy(trial, stream)
                trial.start_encoding()
        except (av.FFmpegError, ValueError):
            return False
        return True

    def _add_copy(self, container: OutputContainer, stream: Stream) -> Stream:
        copy = container.add_stream_from_template(stream, opaque=True)
        sound = copy.codec_context
        if self._kind == "mp4" and isinstance(sound, AudioCodecContext):
            # For PCM, MP4 must name a loudspeaker for each channel. AVI and MKV name none.
            first = sound.layout.channels[0].name
            if sound.name.startswith("pcm") and first.startswith(("NONE", "AMBI")):
                sound.layout = f"{sound.layout.nb_channels}c"
        is_trimmed = self._excerpt.clip.kind == "mov" or self._excerpt.start
        if self._kind == "matroska" and is_trimmed and hasattr(sound, "initial_padding"):
            # PyAV 19 counts what an edit list trims as padding, but `write` leaves that out.
            cast(Any, sound).initial_padding = 0
        return copy


def _codec_of(stream: Stream) -> str | None:
    context = stream.codec_context
    return context.codec.canonical_name if context else getattr(stream, "name", None)
