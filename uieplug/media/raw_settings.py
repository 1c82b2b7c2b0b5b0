"""A RAW editor's settings in XMP. Those that are still to be applied were meant for the input's
colours, and the editor would put them on top of the correction.
"""

import re

from uieplug.media import xmp

PENDING = "its RAW editor's settings, which would be applied a second time"

_PREFIX_FOR = rb"""xmlns:([\w.-]{1,40})\s*=\s*["']%s"""
_CAMERA_RAW = re.compile(_PREFIX_FOR % rb"http://ns\.adobe\.com/camera-raw-")  # and Lightroom
# These editors look only in a side file. In a photo their settings are the history of an export.
_OTHERS = re.compile(_PREFIX_FOR % rb"http://(?:darktable\.sf\.net|www\.bibblelabs\.com)/")
_APPLIED = re.compile(rb""":AlreadyApplied(?:\s*=\s*["']|>)\s*True""", re.IGNORECASE)


def without_pending(packet: bytes, *, is_side_file: bool = False) -> bytes:
    """Ratings, keywords and all else stay."""
    prefixes = [] if _APPLIED.search(packet) else _CAMERA_RAW.findall(packet)
    prefixes += _OTHERS.findall(packet) if is_side_file else []
    names = b"|".join(map(re.escape, sorted(set(prefixes))))
    return xmp.without(packet, rb"(?:%s):[\w.-]+" % names) if names else packet
