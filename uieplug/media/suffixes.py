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
READABLE_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES

PREVIEW_SUFFIXES = frozenset((".thm", ".lrv", ".lrf"))
"""A camera's small copies of a clip that lies beside them."""

_OTHER_PHOTOS = (
    "3fr avif bmp crw ecw erf exr gif gpr iiq insp j2k jp2 jxl jxr mrw pcx pgm ppm psd raw rwl sgi "
    "sid sr2 tga x3f"
)
_OTHER_VIDEOS = (
    "264 265 360 3gp ari asf av1 avc braw dav dif dv flv h264 h265 hevc insv m2t m2ts mjpeg mjpg "
    "mlv mpeg mpg mts mxf obu ogv osv r3d svo svo2 tod ts vob webm wmv yuv"
)
UNSUPPORTED_SUFFIXES = frozenset(f".{name}" for name in f"{_OTHER_PHOTOS} {_OTHER_VIDEOS}".split())
"""Photos and videos that cannot be read. Any others are known by their first bytes."""

COMPARISON_SUFFIX = ".compare.jpg"

DEFAULT_RESULTS = {".avi": ".mp4", ".mpo": ".jpg"}
DEFAULT_RESULTS |= dict.fromkeys(HEIC_SUFFIXES, ".jpg") | dict.fromkeys(RAW_SUFFIXES, ".tif")
"""The inputs whose results do not keep their format."""
