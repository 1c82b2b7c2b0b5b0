"""What ImageJ, OME-TIFF and tifffile say of the samples in a TIFF's description."""

import json
import re
from contextlib import suppress
from typing import Any

IMAGEJ = b"ImageJ="
SIGNIFICANT_BITS = re.compile(rb'(?<=SignificantBits=")\d\d?(?=")')
IMAGEJ_WHITE = re.compile(rb"(?<=\nmax=)\d{1,5}(?=(?:\.0)?(?:[\n\0]|$))")
OME_SIDE = rb'(?<=\sSize%s=")\d{1,9}(?=")'
IMAGEJ_STACK = re.compile(rb"\nimages=(?!1\b)[1-9]")


def is_stack(text: bytes) -> bool:
    """Large stacks give only their first picture a page."""
    if text.startswith(IMAGEJ):
        return bool(IMAGEJ_STACK.search(text))
    return bool(_by_tifffile(text).get("truncated"))


def stated_whites(text: bytes) -> list[int]:
    if text.startswith(IMAGEJ):
        return [int(top) for top in IMAGEJ_WHITE.findall(text)]
    return [2 ** int(bits) - 1 for bits in SIGNIFICANT_BITS.findall(text)]


def at_full_scale(text: bytes) -> bytes:
    """For samples that now fill 16 bits."""
    if text.startswith(IMAGEJ):
        return IMAGEJ_WHITE.sub(b"65535", text)
    return SIGNIFICANT_BITS.sub(b"16", text)


def for_shape(text: bytes, height: int, width: int, count: int) -> bytes:
    """For samples of this shape, interleaved. Readers trust the description over the page."""
    shape = [height, width, count] if count > 1 else [height, width]
    if (facts := _by_tifffile(text)) and facts["shape"] != shape:
        facts.pop("axes", None)
        return json.dumps(facts | {"shape": shape}).encode() + b"\0"
    if b"<OME " in text:
        return _with_ome_side(_with_ome_side(text, b"X", width), b"Y", height)
    return text


def for_crop(text: bytes, width: int, height: int) -> bytes:
    """OME's size, which `for_shape` would take to have been resized."""
    if b"<OME " not in text:
        return text
    for axis, side in ((b"X", width), (b"Y", height)):
        text = re.sub(OME_SIDE % axis, b"%d" % side, text, count=1)
    return text


def _by_tifffile(text: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if text.startswith(b"{") and "shape" in (facts := json.loads(text.rstrip(b"\0"))):
            return facts
    return {}


def _with_ome_side(text: bytes, axis: bytes, side: int) -> bytes:
    old = re.search(OME_SIDE % axis, text)
    if not old or int(old[0]) == side:
        return text
    factor, text = int(old[0]) / side, text[: old.start()] + b"%d" % side + text[old.end() :]
    pitch = rb'(?<=\sPhysicalSize%s=")\d++\.?\d*+(?:[eE][-+]?\d+)?(?=")' % axis
    return re.sub(pitch, lambda found: b"%.12g" % (float(found[0]) * factor), text, count=1)
