"""Photogrammetry's own files among the photos: masks, and lists that name the photos."""

import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from uieplug.media.photo.suffixes import PHOTO_SUFFIXES
from uieplug.media.subtitles import BYTE_ORDER_MARKS

CONTROL_POINTS = "gcp_list.txt"
PHOTO_LISTS = "geo.txt", CONTROL_POINTS, "image_groups.txt"  # OpenDroneMap's
MASK_FOLDERS = "mask", "masks"
MASK_SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"
MASK_WORD = "mask"


def masked_by(name: str) -> str | None:
    """For a name in lower case, the stem or the name of the photo that it would be the mask of.

    OpenDroneMap and Metashape write a_mask.png, RealityScan a.jpg.mask.png, and COLMAP a.jpg.png.
    """
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    if suffix in MASK_SUFFIXES and stem.endswith(MASK_WORD):
        return stem[:-5] if stem[-5:-4] in "_-. " else None
    return stem if suffix == ".png" and os.path.splitext(stem)[1] in PHOTO_SUFFIXES else None  # noqa: PTH122


def shows_a_mask(path: Path) -> bool:
    """By its pixels, since a diver's mask is also something to take a photo of."""
    from PIL import Image

    with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        if image.mode in ("1", "P"):
            return True
        image.draft(None, (256, 256))
        small = image.resize((128, 128), Image.Resampling.NEAREST)
        counts = sorted(count for count, _ in small.getcolors(128**2) or ())
        return sum(counts[-4:]) > 0.8 * 128**2  # a few flat areas, and their soft edges
    return False


def is_mask(source: str) -> bool:
    """Of one photo or of all, or one in a folder of masks. A string is quicker than a Path."""
    folder, name = os.path.split(source.lower())
    is_named = masked_by(name) is not None or os.path.split(folder)[1] in MASK_FOLDERS
    return is_named and shows_a_mask(Path(source))


def with_new_names(data: bytes, renamed: Mapping[str, str]) -> bytes:
    """A list of photos in which only the suffixes have changed, in any encoding and layout."""
    mark = next((mark for mark in BYTE_ORDER_MARKS if data.startswith(mark)), b"")
    encoding = BYTE_ORDER_MARKS.get(mark, "latin-1")  # which keeps any other's bytes as they are
    endings = {_plain(old): new[len(Path(old).stem) :] for old, new in renamed.items()}

    def rename(found: re.Match[str]) -> str:
        # A name may hold spaces and commas, so the longest that is known counts.
        starts = (0, *(each.end() for each in re.finditer(r"[\s,;\"'/\\]", found[0])))
        known = (endings.get(_plain(found[0][start:].replace("%20", " "))) for start in starts)
        ending = next(filter(None, known), None)
        return found[0].rpartition(".")[0] + ending if ending else found[0]

    suffixes = "|".join({re.escape(Path(old).suffix) for old in renamed})
    names = re.compile(rf"(?i)(?<![^\r\n\t])[^\r\n\t]*?(?:{suffixes})(?![\w.])")
    if not renamed or (encoding != "latin-1" and len(data) % 2):
        return data
    text = data[len(mark) :].decode(encoding, "surrogatepass")
    return mark + names.sub(rename, text).encode(encoding, "surrogatepass")


def _plain(name: str) -> str:
    """The same in any letter case, and whichever encoding its other letters are in."""
    return re.sub(r"[^\0-\x7f]+", "?", name).lower()
