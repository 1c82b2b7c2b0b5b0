"""What each suffix stands for."""

WRITERS = {".jpg": "jpeg", ".jpeg": "jpeg", ".jpe": "jpeg", ".png": "png", ".webp": "webp"}
WRITERS |= {".tif": "tiff", ".tiff": "tiff", ".heic": "heic", ".heif": "heic"}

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

UNSUPPORTED_SUFFIXES = frozenset(
    (
        ".avif",
        ".bmp",
        ".exr",
        ".gif",
        ".gpr",
        ".jxl",
        ".360",
        ".insv",
        ".m2ts",
        ".mpg",
        ".mts",
        ".webm",
        ".wmv",
    )
)
"""Photos and videos that a folder run names as left out, where it passes over other files."""

DEFAULT_RESULTS = {".avi": ".mp4", ".mpo": ".jpg"}
DEFAULT_RESULTS |= dict.fromkeys(HEIC_SUFFIXES, ".jpg") | dict.fromkeys(RAW_SUFFIXES, ".tif")
"""The inputs whose results do not keep their format."""
