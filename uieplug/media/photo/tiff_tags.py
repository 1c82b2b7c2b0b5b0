"""TIFF's tags, and those of their values that reading and writing share."""

from uieplug.media.photo.base import Metadata
from uieplug.media.photo.ifd import Directory
from uieplug.media.photo.metadata import PHOTOSHOP_IPTC, iptc_block, photoshop_blocks

SUBFILE_TYPE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC = 254, 256, 257, 258, 259, 262
DESCRIPTION, STRIP_OFFSETS, SAMPLES, STRIP_ROWS, STRIP_SIZES = 270, 273, 277, 278, 279
MAX_SAMPLE, X_RESOLUTION, Y_RESOLUTION, PLANAR, RESOLUTION_UNIT = 281, 282, 283, 284, 296
PREDICTOR, INK_SET, EXTRA_SAMPLES, SAMPLE_FORMAT, MAX_TYPED_SAMPLE = 317, 332, 338, 339, 341
XMP, IPTC, PHOTOSHOP, ICC, LAYERS, NO_DATA, C2PA = 700, 33723, 34377, 34675, 37724, 42113, 52545
GDAL = 42112
# How the old samples were stored.
LAYOUT_TAGS = {254, 255, 256, 257, 258, 259, 262, 263, 266, 273, 277, 278, 279, 280, 281, 284, 317}
LAYOUT_TAGS |= {320, 322, 323, 324, 325, 330, 338, 339, 340, 341, 347, *range(512, 522), 529, 530}
LAYOUT_TAGS |= {531, 532}
FILTER_TAGS = {33421, 33422}  # a mosaic's pattern
INK_TAGS = {332, 333, 334, 336}

INVERTED_GREY, GREY, RGB, PALETTE, MASK, INKS, YCBCR = range(7)  # of PHOTOMETRIC
UNSPECIFIED, PREMULTIPLIED, ALPHA = 0, 1, 2  # of EXTRA_SAMPLES
UNCOMPRESSED, FAX, OLD_JPEG, JPEG, DEFLATE, LERC = 1, (2, 3, 4), 6, 7, 8, 34887  # of COMPRESSION
WHOLE, FLOAT = 1, 3  # of SAMPLE_FORMAT


def take_blocks(tags: Directory) -> Metadata:
    """Takes out what other formats keep beside EXIF."""
    xmp, photoshop, icc = (
        tags.pop(tag).value if tag in tags else b"" for tag in (XMP, PHOTOSHOP, ICC)
    )
    # IPTC has two places. If they disagree, both stay.
    if IPTC in tags and not iptc_in(photoshop):
        photoshop += iptc_block(tags[IPTC].value)
    if IPTC in tags and tags[IPTC].value.rstrip(b"\0") == iptc_in(photoshop).rstrip(b"\0"):
        del tags[IPTC]
    return Metadata(b"", icc, xmp, photoshop)


def iptc_in(photoshop: bytes) -> bytes:
    return b"".join(body for id, _, body in photoshop_blocks(photoshop) if id == PHOTOSHOP_IPTC)
