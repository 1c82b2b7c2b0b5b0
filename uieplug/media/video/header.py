"""What a clip's header says that FFmpeg would drop or move, read as the boxes of an MP4."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self

from av import VideoFrame, VideoStream

from uieplug.media import bmff
from uieplug.media.bmff import Box
from uieplug.media.photo.metadata import CREDENTIALS
from uieplug.media.provenance import Provenance
from uieplug.media.video import avi, matroska, mp4, spatial
from uieplug.media.video.holes import between_fragments

# These describe the old file's structure, and the muxer writes its own. The UUID is Sony's.
STRUCTURE = {
    *b"ftyp moov mdat free skip wide junk moof mfra sidx ssix styp prft pdin emsg".split(),
    *b"mvhd trak mvex iods ctab cmov pnot PICT".split(),
    bytes.fromhex("50524f4621d24fcebb88695cfac9c740"),
}
# Google's and Apple's 360° and 3D boxes, ambisonic sound, and how the picture is to be shown.
GEOMETRY_BOXES = b"st3d", b"sv3d", b"vexu", b"hfov"
ENTRY_BOXES = *GEOMETRY_BOXES, b"SA3D", b"SAND", b"clap", b"amve", b"gama"
LARGEST_BOX = 64 << 20
APART_IN_TIME = "block_lr", "block_rl"


@dataclass
class Track:
    boxes: list[Box] = field(default_factory=list)
    entry: list[Box] = field(default_factory=list)
    """Those inside the description of its samples."""
    is_layered: bool = False


@dataclass
class ClipHeader:
    video: Track = field(default_factory=Track)
    tracks: dict[int, Track] = field(default_factory=dict)
    """The others, by their ID."""
    movie: list[Box] = field(default_factory=list)
    outer: list[Box] = field(default_factory=list)
    """Those beside the movie's own box."""
    has_tags: bool = False
    """Whether these boxes hold all of the clip's tags, as they do if it is an MP4 or MOV."""
    packing: str | None = None
    """Of its two eyes' views, by Matroska's name."""
    lost: list[str] = field(default_factory=list)
    lost_private: list[str] = field(default_factory=list)
    provenance: Provenance | None = None

    @classmethod
    def read(cls, path: Path, video: VideoStream, first: VideoFrame) -> Self:
        header, kind = cls(), video.container.format.name
        with path.open("rb") as file:
            if "mov" in kind:
                header._read_mp4(file, video.id)
            elif "matroska" in kind:
                header.video.entry = spatial.from_matroska(matroska.read_projection(file))
            elif kind == "avi":
                header.lost_private = avi.left_out(file)
        tags = {key.lower(): value for key, value in video.metadata.items()}
        if xml := tags.get(spatial.XML_TAG):
            header.video.boxes.append(Box(spatial.XML_BOX, xml.encode(errors="surrogateescape")))
        header.packing = tags.get("stereo_mode") or spatial.packing_of(first, header.video.entry)
        is_hevc = video.codec_context.name == "hevc"
        if header.video.is_layered or (is_hevc and header.packing in APART_IN_TIME):
            header.packing, header.video.entry = None, spatial.with_one_eye(header.video.entry)
            header.lost.append("its second eye's view")
        return header

    @property
    def spherical_xml(self) -> bytes:
        return bmff.find(self.video.boxes, spatial.XML_BOX)

    def stripped(self) -> Self:
        """Only what a player needs to show it and play it."""
        xml = self.spherical_xml
        boxes = [Box(spatial.XML_BOX, spatial.geometry_only(xml))] if xml else []
        return replace(
            self,
            video=Track(boxes, self.video.entry),
            tracks={id: Track([], track.entry) for id, track in self.tracks.items()},
            movie=[],
            outer=[],
            lost_private=[],
        )

    def forget_times(self) -> None:
        """For a trimmed clip. The muxer writes its chapters anew, as a track."""
        user = bmff.split(bmff.find(self.movie, b"udta"))
        self.lost_private += ["its HiLight tags"] * any(bmff.find(user, b"HMMT"))
        kept = [box for box in user if box.name not in (b"HMMT", b"chpl")]
        if len(kept) < len(user):
            self.movie = mp4.merged(self.movie, [Box(b"udta", bmff.join(kept))])

    def forget_geometry(self) -> None:
        """For a cropped clip, which is no longer the whole of a sphere or of two eyes' views."""
        entry = self.video.entry
        is_sphere = bmff.find(entry, b"sv3d") or spatial.apple_projection(entry)
        self.lost += ["its 360° projection"] * bool(is_sphere or self.spherical_xml)
        self.lost += ["its 3D layout"] * bool(self.packing not in (None, "mono"))
        self.lost += ["its field of view"] * bool(bmff.find(entry, b"hfov"))
        self.packing = None
        self.video = Track(
            [box for box in self.video.boxes if box.name != spatial.XML_BOX],
            [box for box in entry if box.name not in GEOMETRY_BOXES],
        )

    def _read_mp4(self, file: BinaryIO, video_id: int) -> None:
        movie: list[Box] = []
        for span in mp4.spans(file):
            if span.name == b"moov":
                movie = movie or bmff.split(span.read(file).body)
            elif not span.name:  # or else a hole, which is named as damage
                self.lost_private += ["its trailer"] * (not between_fragments(file))
            elif span.name not in STRUCTURE:
                box = span.read(file) if span.size <= LARGEST_BOX else Box(span.name, b"")
                self._sort(box, self.outer, span.size <= LARGEST_BOX)
        for box in movie:
            if box.name == b"trak":
                self._read_track(bmff.split(box.body))
            else:  # one of an unknown kind may point into the samples, as dashcams' `gps ` does
                self._sort(box, self.movie, _is_metadata(box))
        self.has_tags = video_id in self.tracks  # not where the whole header is compressed
        self.video = self.tracks.pop(video_id, self.video)

    def _read_track(self, boxes: list[Box]) -> None:
        entry = mp4.entry_boxes(boxes)
        self.tracks[mp4.track_id(boxes)] = Track(
            [box for box in boxes if _is_metadata(box)],
            [box for box in entry if box.name in ENTRY_BOXES],
            bool(bmff.find(entry, b"lhvC")),
        )

    def _sort(self, box: Box, kept: list[Box], can_move: bool) -> None:
        if box.name == bmff.C2PA:
            self.lost_private.append(CREDENTIALS)
        elif box.name in STRUCTURE:
            return
        elif can_move and not _points_into_the_file(box):
            kept.append(box)
        else:
            self.lost_private.append(f"its {label(box)} box")


def label(box: Box) -> str:
    return "uuid" if len(box.name) == 16 else ascii(box.name.decode("latin-1").strip())[1:-1]


def _is_metadata(box: Box) -> bool:
    return box.name in (b"udta", b"meta") or len(box.name) == 16


def _points_into_the_file(box: Box) -> bool:
    inner = {inner.name for inner in bmff.split(box.body[4:])} if box.name == b"meta" else set()
    return b"iloc" in inner and b"idat" not in inner
