"""WebP. It has 8 bits only, so here Pillow loses nothing."""

import io

import numpy as np
from PIL import Image, WebPImagePlugin

from uieplug.errors import FileError
from uieplug.media.metadata import EXIF_HEADER
from uieplug.media.photo import Metadata, Photo, check_size

LOSSY_QUALITY, LONGEST_SIDE = 95, 16383


def decode(data: bytes) -> Photo:
    try:
        image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
        check_size(*image.size)
        if image.n_frames > 1:
            raise FileError("it is an animation, and only its first frame could be kept")
        channels = np.array(image)
    except (OSError, SyntaxError, EOFError) as error:
        raise FileError(f"damaged WebP: {error}") from error
    exif, icc, xmp = (image.info.get(key, b"") for key in ("exif", "icc_profile", "xmp"))
    metadata = Metadata(exif.removeprefix(EXIF_HEADER), icc, xmp)
    return Photo.from_channels(
        channels, metadata=metadata, quality=LOSSY_QUALITY if _is_lossy(data) else None
    )


def encode(photo: Photo) -> bytes:
    if max(photo.pixels.shape) > LONGEST_SIDE:
        raise FileError(f"WebP cannot hold more than {LONGEST_SIDE} pixels a side")
    file, metadata, photo = io.BytesIO(), photo.metadata, photo.in_colour()
    Image.fromarray(photo.channels(np.uint8)).save(
        file,
        "WEBP",
        lossless=photo.quality is None,
        quality=25 if photo.quality is None else LOSSY_QUALITY,  # for lossless, the effort
        exact=True,
        exif=metadata.exif,
        icc_profile=photo.metadata.icc,
        xmp=metadata.xmp,
    )
    return file.getvalue()


def _is_lossy(data: bytes) -> bool:
    at = 12
    while at < len(data) and not data.startswith((b"VP8 ", b"VP8L"), at):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return data.startswith(b"VP8 ", at)
