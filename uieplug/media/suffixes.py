"""What each suffix stands for."""

from uieplug.media.photo.suffixes import OTHER_PHOTOS, PHOTO_RESULTS
from uieplug.media.photo.suffixes import PHOTO_SUFFIXES as PHOTO_SUFFIXES
from uieplug.media.photo.suffixes import RAW_SUFFIXES as RAW_SUFFIXES
from uieplug.media.photo.suffixes import WRITERS as WRITERS

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
_BECOMING_MP4 = (
    "avi webm flv mxf asf wmv dv dif",
    "ts m2t m2ts mts tod",  # MPEG-TS and AVCHD
    "mpg mpeg mpe vob vro mod",  # MPEG-PS
    "264 h264 avc 265 h265 hevc m1v m2v",  # bare streams
    "3gp 3g2 3gpp 360 insv osv mqv f4v qt",  # MP4 and MOV under other names
)
VIDEO_RESULTS = {f".{name}": ".mp4" for name in " ".join(_BECOMING_MP4).split()}
VIDEO_SUFFIXES = frozenset((*CONTAINERS, *VIDEO_RESULTS))
READABLE_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES

PREVIEW_SUFFIXES = frozenset((".thm", ".lrv", ".lrf"))
"""A camera's small copies of a clip that lies beside them."""

_OTHER_VIDEOS = "ari av1 braw dav mjpeg mjpg mlv obu ogv r3d svo svo2 yuv"
UNSUPPORTED_SUFFIXES = frozenset(f".{name}" for name in f"{OTHER_PHOTOS} {_OTHER_VIDEOS}".split())
"""Photos and videos that cannot be read. Any others are known by their first bytes."""

COMPARISON_SUFFIX = ".compare.jpg"
CLIP_COMPARISON_SUFFIX = ".compare.mp4"
INCOMPLETE = ".incomplete"
"""Stands before the suffix of a result whose input is cut off."""

DEFAULT_RESULTS = PHOTO_RESULTS | VIDEO_RESULTS
"""The inputs whose results do not keep their format."""


def is_comparison(name: str) -> bool:
    return name.endswith((COMPARISON_SUFFIX, CLIP_COMPARISON_SUFFIX))
