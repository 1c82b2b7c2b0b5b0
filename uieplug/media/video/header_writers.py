"""Getting a clip's header into its result: by the muxer's tags, and by mending the file after."""

import re
from collections.abc import Mapping
from typing import BinaryIO

from uieplug.media import bmff
from uieplug.media.bmff import Box
from uieplug.media.video import marking, matroska, mp4, spatial
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.header import ClipHeader, Track, label
from uieplug.media.video.index_first import write_index_first

XMP_BOXES = marking.XMP_IN_USER_DATA, marking.XMP_UUID
# FFmpeg reads these, and all whose names begin with ©, as tags or chapters.
READ_AS_TAGS = b"meta", b"loci", b"chpl", b"name", b"kind", b"free", b"skip", spatial.XML_BOX
APPLE_KEYS, APPLE_LOCATION = "com.apple.", "com.apple.quicktime.location.ISO6709"
ISO_6709 = re.compile(r"[+-][\d.]{1,20}[+-][\w.+/-]{1,80}", re.ASCII)
# The default clock of 1000 ticks a second would round the streams' start times. But a chapter's
# length must fit 31 bits, which at the finest of these is 50 minutes.
TIMESCALES = 720_000, 240_000, 48_000, 1000
ENGLISH = b"\x15\xc7"


class Mp4HeaderWriter:
    def __init__(self, header: ClipHeader, packing_is_in_codec: bool, chapters_end: float) -> None:
        header = marking.with_xmp(header)
        self._header, self._location = header, ""
        self.notes = header.lost + header.lost_private
        fitting = (ticks for ticks in TIMESCALES if chapters_end * ticks < 2**31 - 1)
        self.muxer_options = {"movie_timescale": str(next(fitting, 1))}
        if not header.has_tags:
            self.muxer_options["movflags"] = "use_metadata_tags"
        self._video = Track(header.video.boxes, list(header.video.entry))
        entry = self._video.entry
        if header.packing and not (bmff.find(entry, b"st3d") or bmff.find(entry, b"vexu", b"pack")):
            packing = spatial.PACKINGS.get(header.packing)
            if packing and packing.st3d:
                entry.insert(0, Box(b"st3d", spatial.VERSION + bytes([packing.st3d])))
            elif not packing_is_in_codec:
                self.notes.append("its 3D layout")

    def file_tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        if self._header.has_tags:
            return {key: tags[key] for key in ("creation_time", "timecode") if key in tags}
        # Matroska has put them in capitals, which Apple's players do not know.
        named = {_apple_spelling(key): value for key, value in tags.items()}
        place = named.get(APPLE_LOCATION) or named.get("LOCATION") or named.get("location", "")
        if ISO_6709.fullmatch(place):
            self._location = named[APPLE_LOCATION] = place
        return named

    def video_tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        return dict(tags)

    def mend(self, file: BinaryIO, track_ids: list[int | None]) -> None:
        """`track_ids` are the original's, in the result's order, with None for the video."""
        span = next(span for span in mp4.spans(file) if span.name == b"moov")
        movie, tracks = bmff.split(span.read(file).body), iter(track_ids)
        movie = [
            self._with_boxes(box, next(tracks, -1)) if box.name == b"trak" else box for box in movie
        ]
        movie = mp4.merged(movie, self._header.movie or self._where_apple_reads(movie))
        write_index_first(file, movie, self._header.outer)

    def _with_boxes(self, box: Box, id: int | None) -> Box:
        old = self._video if id is None else self._header.tracks.get(id, Track())
        boxes = mp4.merged(mp4.with_entry_boxes(bmff.split(box.body), old.entry), old.boxes)
        return Box(box.name, bmff.join(boxes))

    def _where_apple_reads(self, movie: list[Box]) -> list[Box]:
        """FFmpeg puts the keys among the user data, and with a version before them."""
        user = bmff.split(bmff.find(movie, b"udta"))
        keys = bmff.find(user, b"meta")[len(spatial.VERSION) :]
        if self._header.has_tags or not keys:
            return []
        user = [box for box in user if box.name != b"meta"]
        if place := self._location.encode():
            user.append(Box(b"\xa9xyz", len(place).to_bytes(2) + ENGLISH + place))
        return [Box(b"udta", bmff.join(user)), Box(b"meta", keys)]


class MatroskaHeaderWriter:
    def __init__(self, header: ClipHeader, format: FrameFormat) -> None:
        self._header, self.muxer_options = header, dict[str, str]()
        self._projection = spatial.to_matroska(header.video.entry, header.spherical_xml)
        self._elements: dict[int, bytes] = {}
        if self._projection:
            self._elements[matroska.PROJECTION] = matroska.join(self._projection.items())
        packing = spatial.PACKINGS.get(header.packing or "")
        if packing and format.aspect:
            # The muxer states one eye's size, but is not told the shape of a pixel.
            across, down = packing.views
            width, height = round(format.width * format.aspect / across), format.height // down
            self._elements[matroska.DISPLAY_WIDTH] = width.to_bytes(8)
            self._elements[matroska.DISPLAY_HEIGHT] = height.to_bytes(8)
        self.notes = header.lost + header.lost_private + self._what_it_cannot_hold()

    def file_tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        return dict(tags) | marking.as_tags(self._header.provenance)

    def video_tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        from_header = spatial.XML_TAG, "stereo_mode"
        added = {key: value for key, value in tags.items() if key.lower() not in from_header}
        if xml := self._header.spherical_xml:
            added[spatial.XML_TAG] = xml.rstrip(b"\0").decode(errors="replace")
        if self._header.packing:
            added["stereo_mode"] = self._header.packing
        if self._elements:
            added["title"] = tags.get("title", "") + matroska.padding_for(self._elements)
        return added

    def mend(self, file: BinaryIO, track_ids: list[int | None]) -> None:
        if self._elements:
            matroska.add_to_video(file, self._elements)

    def _what_it_cannot_hold(self) -> list[str]:
        header, entry = self._header, self._header.video.entry
        boxes = header.outer + header.movie + header.video.boxes
        boxes += bmff.split(bmff.find(header.movie, b"udta"))
        own = {
            label(box): None
            for box in boxes
            if box.name not in (b"udta", *READ_AS_TAGS, *XMP_BOXES) and box.name[0] != 0xA9
        } | {label(box): None for box in header.outer if box.name in (b"meta", b"udta")}
        is_projected = bmff.find(entry, b"sv3d") or spatial.apple_projection(entry)
        lost = {
            "its XMP": any(map(marking.is_cameras_xmp, boxes)),
            f"its camera's own boxes ({', '.join(own)})": own,
            "its projection": is_projected and not self._projection,
            "its 3D layout": any(bmff.find(entry, b"st3d")) and not header.packing,
            "its ambisonic layout": any(
                bmff.find(t.entry, b"SA3D") for t in header.tracks.values()
            ),
        }
        return [note for note, applies in lost.items() if applies]


def _apple_spelling(key: str) -> str:
    if not key.lower().startswith(APPLE_KEYS):
        return key
    return APPLE_LOCATION if key.lower() == APPLE_LOCATION.lower() else key.lower()
