"""How a clip says that it is 360° or 3D, and the way from each container's form to the other's."""

import math
import re
import struct
from typing import NamedTuple

from av import VideoFrame

from uieplug.media.bmff import Box, find, join, split

# Google's first version is XML, in this box of the track or in this Matroska tag.
XML_BOX, XML_TAG = bytes.fromhex("ffcc8263f8554a938814587a02521fdd"), "spherical-video"
XML_ROOT = (
    b'<rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
    b'xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">%s</rdf:SphericalVideo>'
)
XML_GEOMETRY = re.compile(
    rb"<(GSpherical:(?:Spherical|Stitch|Projection|Stereo|InitialView|FullPano|CroppedArea)\w*+)>"
    rb"[^<]*+</\1>"
)
# Its second version is these boxes, or these elements of Matroska's Projection.
PROJECTION_BOXES = {1: b"equi", 2: b"cbmp", 3: b"mshp"}
TYPE, PRIVATE, POSE = 0x7671, 0x7672, (0x7673, 0x7674, 0x7675)
VERSION, DEGREE = bytes(4), 1 << 16
WHOLE_SPHERE = VERSION + bytes(16)
HALF_SPHERE = VERSION + struct.pack(">4I", 0, 0, 1 << 30, 1 << 30)
APPLE_PROJECTIONS = {b"equi": WHOLE_SPHERE, b"hequ": HALF_SPHERE}


class Packing(NamedTuple):
    """One way to pack two eyes' views, as each standard numbers it."""

    ffmpeg: tuple[int, int]
    st3d: int | None = None
    h264: int | None = None

    @property
    def views(self) -> tuple[int, int]:
        """How many lie in a frame, across and down."""
        return {1: (2, 1), 7: (2, 1), 2: (1, 2), 6: (1, 2)}.get(self.ffmpeg[0], (1, 1))


PACKINGS = {  # by Matroska's names
    "left_right": Packing((1, 0), 2, 3),
    "right_left": Packing((1, 1), 4),
    "top_bottom": Packing((2, 0), 1, 4),
    "bottom_top": Packing((2, 1)),
    "block_lr": Packing((3, 0), h264=5),
    "block_rl": Packing((3, 1)),
    "checkerboard_lr": Packing((4, 0), h264=0),
    "checkerboard_rl": Packing((4, 1)),
    "row_interleaved_lr": Packing((6, 0), h264=2),
    "row_interleaved_rl": Packing((6, 1)),
    "col_interleaved_lr": Packing((7, 0), h264=1),
    "col_interleaved_rl": Packing((7, 1)),
}


def packing_of(frame: VideoFrame, entry: list[Box]) -> str | None:
    """FFmpeg gathers it from the codec and from most containers' forms, but not all of st3d's."""
    data = frame.side_data.get("STEREO3D")
    code = struct.unpack_from("2i", bytes(data)) if data else None
    st3d = int.from_bytes(find(entry, b"st3d")[4:5])
    return next((n for n, p in PACKINGS.items() if p.ffmpeg == code or p.st3d == st3d), None)


def with_one_eye(entry: list[Box]) -> list[Box]:
    """Apple's description, for a clip whose second view was a layer of its own."""
    rest = join(box for box in split(find(entry, b"vexu")) if box.name not in (b"eyes", b"must"))
    return [box for box in entry if box.name != b"vexu"] + [Box(b"vexu", rest)] * bool(rest)


def geometry_only(xml: bytes) -> bytes:
    """Less the time of recording, and whatever else a tool has added."""
    return XML_ROOT % b"".join(found[0] for found in XML_GEOMETRY.finditer(xml))


def apple_projection(entry: list[Box]) -> bytes:
    """Nothing for an ordinary picture."""
    return find(entry, b"vexu", b"proj", b"prji")[4:8].replace(b"rect", b"")


def to_matroska(entry: list[Box], xml: bytes) -> dict[int, bytes]:
    boxes = split(find(entry, b"sv3d", b"proj"))
    for code, name in PROJECTION_BOXES.items():
        if private := find(boxes, name):
            pose = struct.unpack_from(">3i", find(boxes, b"prhd").ljust(16, b"\0"), 4)
            angles = (struct.pack(">d", angle / DEGREE) for angle in pose)
            return {TYPE: bytes([code]), PRIVATE: private} | dict(zip(POSE, angles, strict=True))
    bounds = APPLE_PROJECTIONS.get(apple_projection(entry)) or (xml and _bounds(xml))
    return {TYPE: b"\1", PRIVATE: bounds} if bounds else {}


def from_matroska(projection: dict[int, bytes]) -> list[Box]:
    name = PROJECTION_BOXES.get(int.from_bytes(projection.get(TYPE, b"")))
    if name is None:
        return []
    pose = struct.pack(">3i", *(round(_angle(projection.get(id, b"")) * DEGREE) for id in POSE))
    boxes = [Box(b"prhd", VERSION + pose), Box(name, projection.get(PRIVATE) or WHOLE_SPHERE)]
    return [Box(b"sv3d", join([Box(b"svhd", VERSION + b"uieplug\0"), Box(b"proj", join(boxes))]))]


def _angle(data: bytes) -> float:
    format = {4: ">f", 8: ">d"}.get(len(data))
    degrees = struct.unpack(format, data)[0] if format else 0
    return math.remainder(degrees, 360) if math.isfinite(degrees) else 0


def _bounds(xml: bytes) -> bytes:
    """The XML's crop, as the share of the sphere that is missing on each side."""
    pixels = {name: int(n) for name, n in re.findall(rb"<GSpherical:(\w+)Pixels>\s*(\d{1,9})", xml)}
    shares = []
    for side, edge in ((b"Height", b"Top"), (b"Width", b"Left")):
        full, before = pixels.get(b"FullPano" + side) or 1, pixels.get(b"CroppedArea" + edge, 0)
        after = full - before - pixels.get(b"CroppedAreaImage" + side, full)
        is_sound = before < full and 0 <= after < full
        shares += [(before << 32) // full, (after << 32) // full] if is_sound else [0, 0]
    return VERSION + struct.pack(">4I", *shares)
