"""Camera RAW, with the `raw` extra: developed to 16-bit sRGB with the camera's white balance."""

import io
import struct
from contextlib import suppress

import rawpy

from uieplug.errors import FileError
from uieplug.media import jpeg
from uieplug.media.ifd import Structure
from uieplug.media.metadata import with_orientation
from uieplug.media.photo import Metadata, Photo, check_size
from uieplug.media.tiff import SUB_DIRECTORIES, XMP, extract_exif

# Description, make, model, software, date, artist, copyright. The rest describe the mosaic.
DESCRIPTIVE_TAGS = (270, 271, 272, 305, 306, 315, 33432, *SUB_DIRECTORIES)
ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, by LibRaw's


def decode(data: bytes) -> Photo:
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            check_size(raw.sizes.raw_width, raw.sizes.raw_height)
            turn = ORIENTATIONS[raw.sizes.flip % 8]
            exif, xmp = _own_tags(data)
            exif = exif or _preview_exif(raw)
            pixels = raw.postprocess(
                output_bps=16,
                use_camera_wb=True,
                no_auto_bright=True,
                gamma=(2.4, 12.92),
                user_flip=0,
            )
    except rawpy.LibRawError as error:
        raise FileError(f"damaged or unknown camera RAW ({type(error).__name__})") from error
    return Photo.from_channels(pixels, metadata=Metadata(with_orientation(exif, turn), xmp=xmp))


def _own_tags(data: bytes) -> tuple[bytes, bytes]:
    """Most RAW formats are TIFF underneath."""
    with suppress(struct.error):
        structure = Structure(data)
        tags = structure.read(structure.first)[0]
        kept = {tag: tags[tag] for tag in DESCRIPTIVE_TAGS if tag in tags}
        return extract_exif(structure, kept), tags[XMP].value if XMP in tags else b""
    return b"", b""


def _preview_exif(raw: rawpy.RawPy) -> bytes:
    with suppress(rawpy.LibRawError, FileError):
        if isinstance(preview := raw.extract_thumb().data, bytes):
            return jpeg.decode(preview).metadata.exif
    return b""
