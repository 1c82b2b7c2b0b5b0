"""HEIC, with the `heic` extra."""

import io

import numpy as np
import pillow_heif

from uieplug.errors import FileError
from uieplug.media.metadata import EXIF_HEADER, upright
from uieplug.media.photo import Metadata, Photo, check_size

QUALITY = 90


def decode(data: bytes) -> Photo:
    try:
        file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
        if len(file) > 1:
            raise FileError(f"it holds {len(file)} pictures, and only one could be kept")
        check_size(*file.size)
        channels = np.array(file)
    except (RuntimeError, EOFError, SyntaxError, OSError) as error:
        raise FileError(f"damaged HEIC: {error}") from error
    exif, icc, xmp = (file.info.get(key) or b"" for key in ("exif", "icc_profile", "xmp"))
    codes = file.info.get("nclx_profile")
    return Photo.from_channels(
        channels,
        # The decoder has turned the pixels already.
        metadata=upright(Metadata(exif.removeprefix(EXIF_HEADER), icc, xmp)),
        quality=QUALITY,
        subsampling=str(file.info.get("chroma", 420)),
        colour_codes=(codes["color_primaries"], codes["transfer_characteristics"])
        if codes
        else None,
    )


def encode(photo: Photo) -> bytes:
    photo = photo.in_colour()
    channels, metadata, file = photo.channels(np.uint8, np.uint16), photo.metadata, io.BytesIO()
    mode = ("RGB" if photo.alpha is None else "RGBA") + (";16" if channels.itemsize == 2 else "")
    primaries, transfer = photo.colour_codes or (1, 13)
    pillow_heif.from_bytes(mode, channels.shape[1::-1], channels.tobytes()).save(
        file,
        quality=QUALITY,
        chroma=photo.subsampling if photo.subsampling in ("420", "422") else "444",
        exif=EXIF_HEADER + metadata.exif if metadata.exif else None,
        xmp=metadata.xmp or None,
        icc_profile=metadata.icc or None,
        color_primaries=primaries,
        transfer_characteristics=transfer,
    )
    return file.getvalue()
