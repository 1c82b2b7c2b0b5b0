"""HEIC, with the `heic` extra."""

import io
from typing import Any

import numpy as np
import pillow_heif

from uieplug.errors import FileError
from uieplug.media.bmff import C2PA, boxes
from uieplug.media.photo import trailer
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.metadata import CREDENTIALS, EXIF_HEADER, iptc_block, upright
from uieplug.media.pixels import check_size

QUALITY = 90


def decode(data: bytes) -> Photo:
    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    if len(file) > 1:
        raise FileError(f"it holds {len(file)} pictures, and only one could be kept")
    check_size(*file.size)
    channels = np.array(file)
    exif, icc, xmp = (file.info.get(key) or b"" for key in ("exif", "icc_profile", "xmp"))
    codes = file.info.get("nclx_profile")
    items = file.info.get("metadata", [])
    iptc = b"".join(item["data"] for item in items if item["type"] == "iptc")
    top = dict(boxes(memoryview(data)))
    lost = {
        CREDENTIALS: C2PA in top,
        "its HEIC camera geometry": file.info.get("heif"),
        "its other HEIC metadata": b"sefd" in top or any(item["type"] != "iptc" for item in items),
    }
    metadata = Metadata(
        exif.removeprefix(EXIF_HEADER),
        icc,
        xmp,
        iptc_block(iptc) if iptc else b"",
        lost=tuple(what for what, is_there in lost.items() if is_there),
    )
    return Photo.from_channels(
        channels,
        # The decoder has turned the pixels already.
        metadata=upright(metadata),
        quality=QUALITY,
        subsampling=str(file.info.get("chroma", 420)),
        colour_codes=(codes["color_primaries"], codes["transfer_characteristics"])
        if codes and not icc
        else None,
        lost=_beside_the_picture(file.info, top),
    )


def _beside_the_picture(info: dict[str, Any], top: dict[bytes, memoryview]) -> tuple[str, ...]:
    layers = list(info.get("aux", {}))
    has_gain_map = any("gainmap" in layer for layer in layers)
    found = {
        # Google's box, and Samsung's.
        trailer.VIDEO: b"mpvd" in top or b"MotionPhoto_Data" in bytes(top.get(b"sefd", b"")),
        trailer.GAIN_MAP: has_gain_map or b"tmap" in bytes(top.get(b"ftyp", b"")),
        "its depth map": info.get("depth_images"),
        "its mattes or other layers": any("gainmap" not in layer for layer in layers),
    }
    return tuple(what for what, is_there in found.items() if is_there)


def encode(photo: Photo) -> bytes:
    photo = photo.in_colour()
    channels, metadata, file = photo.channels(np.uint8, np.uint16), photo.metadata, io.BytesIO()
    mode = ("RGB" if photo.alpha is None else "RGBA") + (";16" if channels.itemsize == 2 else "")
    primaries, transfer = photo.colour_codes or (1, 13)
    pillow_heif.from_bytes(mode, channels.shape[1::-1], channels.tobytes()).save(
        file,
        quality=photo.chosen_quality or QUALITY,
        chroma=photo.subsampling if photo.subsampling in ("420", "422") else "444",
        exif=EXIF_HEADER + metadata.exif if metadata.exif else None,
        xmp=metadata.xmp or None,
        icc_profile=metadata.icc or None,
        color_primaries=primaries,
        transfer_characteristics=transfer,
    )
    return file.getvalue()
