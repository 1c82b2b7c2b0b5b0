"""Telling pictures and footage that cannot be enhanced from the other files in a folder."""

import re
from contextlib import suppress
from pathlib import Path

from uieplug.media.suffixes import READABLE_SUFFIXES, UNSUPPORTED_SUFFIXES

SIGNATURES = {
    "JPEG or Motion JPEG": rb"\xff\xd8\xff|--[ -~]{1,80}\r?\nContent-[Tt]ype: ?image/",
    "PNG": rb"\x89PNG\r\n",
    "TIFF or camera RAW": rb"II(?:[*+U]\0|R[OS])|MM(?:\0[*+]|OR)|FUJIFILMCCD|\0MRM|FOVb",
    "WebP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x6c\x7c]\0\0\0",
    "Netpbm": rb"P[1-6fF]\s+(?:#[^\n]*\n\s*)*\d+\s+\d+\s|P7\nWIDTH",
    "JPEG 2000 or JPEG XL": rb"\0\0\0\x0c(?:jP  |JXL )|\xff\x4f\xff\x51",
    "OpenEXR or Radiance": rb"v/1\x01|#\?R(?:ADIANCE|GBE)",
    "Photoshop or GIMP": rb"8BPS\0|gimp xcf ",
    "DPX, FITS, QOI or Erdas": rb"SDPX|XPDS|SIMPLE  =|qoif|EHFA_HEADER_TAG",
    "MP4, MOV or HEIF": rb"\0...(?:[fs]typ(?!M4[ABP] )|moov|moof|wide)|....mdat",
    "AVI": rb"RIFF....AVI",
    "Matroska or WebM": rb"\x1a\x45\xdf\xa3",
    "MPEG video": rb"\0{2,3}\x01(?:[\xb0\xb3\xba\x27\x47\x67]|[\x40\x46]\x01|\x09.\0|\x06)",
    # Five sync bytes in a file that is not text. A capture may start in mid-packet.
    "MPEG transport stream": rb"(?=[^\0]*\0)(?:.{0,187}?(?:G.{187}){4}|.{0,191}?(?:G.{191}){4})G",
    "Windows Media": rb"\x30\x26\xb2\x75\x8e\x66",
    "MXF": rb"\x06\x0e\x2b\x34\x02\x05",
    "Ogg video": rb"OggS.{24}(?:\x80theora|fishead)",
    "FLV, IVF, Y4M or RealMedia": rb"FLV\x01|DKIF\0|YUV4MPEG2|\.RMF",
    "recorder's video": rb"DHAV|IMKH|....RED[12]|CI\x2c\0",
}
# ROS 1's bag, and ROS 2's two. Sonar grids are called .bag too, so the suffix does not tell.
_ROS = re.compile(rb"#ROSBAG V|\x89MCAP|SQLite format 3\0.*CREATE TABLE topics\(", re.DOTALL)
_NOT_TEXT = re.compile(rb"[\0-\x08\xff]")

# Sound in a container that can hold video, and what a GIS derives from a picture.
_LOOK_ALIKES = frozenset((".m4a", ".mka", ".weba", ".wma", ".ovr", ".msk", ".aux", ".rrd"))


def is_readable(path: Path) -> bool:
    """By its suffix, except that Go and TypeScript use the suffixes of some camcorders."""
    suffix = path.suffix.lower()
    if suffix in (".mod", ".ts", ".mts") and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            start = file.read(1024)
            return not start or _NOT_TEXT.search(start) is not None
    return suffix in READABLE_SUFFIXES


def unsupported_picture(path: Path) -> str | None:
    """For a file whose suffix is not one that is read: why it is left out, if it is a picture."""
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        return f"{suffix} is not a supported format"
    if suffix in _LOOK_ALIKES or path.is_fifo() or path.is_char_device() or path.is_socket():
        return None
    with path.open("rb") as file:
        start = file.read(4096)
    if _ROS.match(start):
        return "it is a ROS bag or MCAP recording; export its camera's topic as photos or a video"
    for name, signature in SIGNATURES.items():
        if re.match(signature, start[:1024], re.DOTALL):
            named = f"the suffix {suffix}" if suffix else "no suffix"
            return f"it looks like {name}, but files with {named} are not supported"
    return None
