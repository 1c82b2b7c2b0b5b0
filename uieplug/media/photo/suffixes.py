"""What each suffix of a photo stands for. Every command imports this, so it imports nothing."""

WRITERS = {".jpg": "jpeg", ".jpeg": "jpeg", ".jpe": "jpeg", ".png": "png", ".webp": "webp"}
WRITERS |= {".jfif": "jpeg", ".tif": "tiff", ".tiff": "tiff", ".heic": "heic", ".heif": "heic"}
WRITERS |= {".bmp": "bmp", ".dib": "bmp", ".pgm": "pnm", ".ppm": "pnm", ".pnm": "pnm"}
WRITERS |= {".avif": "avif", ".jxl": "jxl", ".insp": "jpeg"}

HEIC_SUFFIXES = (".heic", ".heif", ".hif")
# Not .cap, .ptx or .ia, which more often are packet captures, point clouds and the like.
_RAW = (
    "3fr arq arw bay bmq cr2 cr3 crw cs1 dc2 dcr dcs dng drf dxo erf fff gpr iiq k25 kc2 kdc mdc "
    "mef mos mrw nef nrw orf ori pef pxn qtk raf raw rdc rw2 rwl sr2 srf srw sti x3f"
)
RAW_SUFFIXES = tuple(f".{name}" for name in _RAW.split())
GPR_PROGRAM = "gpr_tools"  # GoPro's own, and the only one that unpacks a .gpr
BAYER_PATTERNS = "RGGB", "BGGR", "GRBG", "GBRG"

OTHER_PHOTOS = "ecw exr gif j2k jp2 jxr pam pcx pfm psd sgi sid tga"
"""Formats that cannot be read."""

PHOTO_RESULTS = {".mpo": ".jpg", ".pbm": ".pgm"}
PHOTO_RESULTS |= dict.fromkeys(HEIC_SUFFIXES, ".jpg") | dict.fromkeys(RAW_SUFFIXES, ".tif")
"""The photos whose results do not keep their format."""

PHOTO_SUFFIXES = frozenset((*WRITERS, *PHOTO_RESULTS))
