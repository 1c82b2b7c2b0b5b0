"""What a clip knows of its camera, time and place, as EXIF for its frames."""

import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

import av
from av.stream import Discard

from uieplug.errors import FileError
from uieplug.media import bmff
from uieplug.media.gopro import chapters_of
from uieplug.media.photo.capture import CAMERA, TAKEN, TAKEN_FRACTION
from uieplug.media.photo.exif import Exif
from uieplug.media.photo.ifd import (
    ASCII,
    BYTE,
    LONG,
    RATIONAL,
    SHORT,
    UNDEFINED,
    Directory,
    Entry,
    Structure,
)
from uieplug.media.video import gpmf, mp4
from uieplug.media.video.gpmf import Place
from uieplug.media.video.opening import Clip, opened
from uieplug.media.video.seeking import duration_of

MAKE, MODEL, SERIAL_NUMBER, LENS = CAMERA
DESCRIPTION, EXIF_VERSION, TAKEN_ZONE, FOCAL_LENGTH_IN_35_MM = 0x10E, 0x9000, 0x9011, 0xA405
ISO_6709 = re.compile(r"([+-]\d\d?(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?!\d)([+-]\d+(?:\.\d+)?)?")
STALE_FIX = 2  # seconds
CLOCK_NEVER_SET = 1971
NUMBERS = Structure()


@dataclass(frozen=True)
class FrameTags:
    name: str
    tags: dict[str, str]
    """By the last part of their keys, in lower case."""
    began: datetime | None
    track: list[tuple[float, Place]]

    @classmethod
    def of(cls, path: Path) -> Self:
        with opened(path) as clip:
            tags, track = _tags_of(clip), _track_of(clip)
        began = _began(tags)
        # Some GoPros give each chapter the time at which the whole recording began.
        chapters = chapters_of(path)
        for earlier in chapters[: chapters.index(path)] if began else ():
            with suppress(FileError, OSError), opened(earlier) as clip:
                if began and _began(_tags_of(clip)) == _began(tags):
                    began += timedelta(seconds=duration_of(earlier))
        return cls(path.name, tags, began, track)

    def exif_at(self, seconds: float, own: bytes) -> bytes:
        """`own` is the frame's EXIF so far."""
        exif, tags = Exif.read(Structure(own)), self.tags
        make = tags.get("make") or tags.get("manufacturer")
        main = {
            MAKE: make,
            MODEL: tags.get("model"),
            DESCRIPTION: f"{self.name} at {seconds:.3f} s",
        }
        shot = {SERIAL_NUMBER: tags.get("serial_number"), LENS: tags.get("lens_model")}
        if self.began:
            taken = self.began + timedelta(milliseconds=round(1000 * seconds))
            shot[TAKEN] = f"{taken:%Y:%m:%d %H:%M:%S}"
            shot[TAKEN_FRACTION] = f"{taken.microsecond // 1000:03}"
            shot[TAKEN_ZONE] = taken.isoformat()[-6:] if taken.tzinfo else None
        exif.main |= _texts(main)
        exif.shot = _texts(shot) | {EXIF_VERSION: Entry(UNDEFINED, b"0232")}
        if re.fullmatch("[0-9]{1,4}", length := tags.get("35mm_equivalent", "")):
            exif.shot[FOCAL_LENGTH_IN_35_MM] = NUMBERS.numbers(SHORT, int(length))
        exif.gps = _gps(place) if (place := self._place_at(seconds)) else {}
        return exif.pack()

    def _place_at(self, seconds: float) -> Place | None:
        """The nearest fix or, in a clip that has none, its one location."""
        if self.track:
            after = bisect_left(self.track, seconds, key=lambda fix: fix[0])
            near = self.track[max(0, after - 1) : after + 1]
            time, place = min(near, key=lambda fix: abs(fix[0] - seconds))
            return place if abs(time - seconds) < STALE_FIX else None
        found = ISO_6709.match(self.tags.get("iso6709") or self.tags.get("location", ""))
        return Place(*(float(each) for each in found.groups() if each)) if found else None


def _tags_of(clip: Clip) -> dict[str, str]:
    stated = clip.video.metadata | clip.container.metadata
    tags = {key.lower().rpartition(".")[2]: value for key, value in stated.items()}
    if clip.kind != "mov":
        return tags
    with clip.path.open("rb") as file:
        movie = next((x.read(file).body for x in mp4.spans(file) if x.name == b"moov"), b"")
    own = dict(gpmf.entries(bmff.find(bmff.split(movie), b"udta", b"GPMF")))
    for name, key in (("model", b"MINF"), ("serial_number", b"CASN")):
        if key in own:
            tags |= {"make": "GoPro", name: own[key].split(b"\0")[0].decode("latin-1")}
    return tags


def _began(tags: dict[str, str]) -> datetime | None:
    """A `creation_time` claims to be UTC, but most cameras put their own clock's time there."""
    for key in ("creationdate", "creation_time", "date"):
        with suppress(KeyError, ValueError):
            if CLOCK_NEVER_SET <= (began := datetime.fromisoformat(tags[key])).year < 9999:
                return began.replace(tzinfo=None) if key == "creation_time" else began
    return None


def _track_of(clip: Clip) -> list[tuple[float, Place]]:
    streams, track = clip.container.streams, list[tuple[float, Place]]()
    telemetry = [x for x in streams.data if "GoPro MET" in x.metadata.get("handler_name", "")]
    for stream in streams:  # so that the rest of the file is not read
        stream.discard = Discard.default if stream in telemetry else Discard.all
    with suppress(av.FFmpegError):
        for packet in clip.container.demux(telemetry[0]) if telemetry else ():
            places, tick = gpmf.places_in(bytes(packet)), clip.ticks[packet.stream_index]
            for number, place in enumerate(places):
                ticks = (packet.pts or 0) + (packet.duration or 0) * number / len(places)
                track.append((ticks * tick - float(clip.zero), place))
    return track


def _texts(texts: dict[int, str | None]) -> Directory:
    return {
        tag: Entry(ASCII, text.strip()[:1000].encode(errors="replace") + b"\0")
        for tag, text in texts.items()
        if text
    }


def _gps(place: Place) -> Directory:
    def fractions(*numbers: int) -> Entry:
        return Entry(RATIONAL, NUMBERS.numbers(LONG, *numbers).value)

    if abs(place.latitude) > 90 or abs(place.longitude) > 180 or not any(place[:2]):
        return {}
    tags = {0: Entry(BYTE, bytes([2, 3, 0, 0]))}
    for tag, angle, sides in ((1, place.latitude, "NS"), (3, place.longitude, "EW")):
        minutes, rest = divmod(round(abs(angle) * 3600e4), 60 * 10**4)
        tags |= _texts({tag: sides[angle < 0]})
        tags[tag + 1] = fractions(minutes // 60, 1, minutes % 60, 1, rest, 10**4)
    if place.altitude is not None and abs(place.altitude) < 1e5:
        tags[5] = Entry(BYTE, bytes([place.altitude < 0]))
        tags[6] = fractions(round(abs(place.altitude) * 1000), 1000)
    return tags
