"""What each suffix stands for."""

WRITERS = {".jpg": "jpeg", ".jpeg": "jpeg", ".jpe": "jpeg", ".png": "png", ".webp": "webp"}
WRITERS |= {".jfif": "jpeg", ".tif": "tiff", ".tiff": "tiff", ".heic": "heic", ".heif": "heic"}

HEIC_SUFFIXES = (".heic", ".heif", ".hif")
RAW_SUFFIXES = (
    ".arw",
    ".cr2",
    ".cr3",
    ".dng",
    ".nef",
    ".nrw",
    ".orf",
    ".pef",
    ".raf",
    ".rw2",
    ".srw",
)
PHOTO_SUFFIXES = frozenset((*WRITERS, *HEIC_SUFFIXES, *RAW_SUFFIXES, ".mpo"))

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
VIDEO_SUFFIXES = frozenset((*CONTAINERS, ".avi"))

_OTHER_PHOTOS = (
    "3fr avif bmp crw erf exr gif gpr iiq insp j2k jp2 jxl mrw pgm ppm psd raw rwl sr2 tga x3f"
)
_OTHER_VIDEOS = (
    "360 3gp asf dv flv h264 h265 insv m2t m2ts mjpeg mpeg mpg mts mxf ogv ts vob webm wmv"
)
UNSUPPORTED_SUFFIXES = frozenset(f".{name}" for name in f"{_OTHER_PHOTOS} {_OTHER_VIDEOS}".split())
"""Photos and videos that a folder run names as left out, where it passes over other files."""

COMPARISON_SUFFIX = ".compare.jpg"

DEFAULT_RESULTS = {".avi": ".mp4", ".mpo": ".jpg"}
DEFAULT_RESULTS |= dict.fromkeys(HEIC_SUFFIXES, ".jpg") | dict.fromkeys(RAW_SUFFIXES, ".tif")
"""The inputs whose results do not keep their format."""
