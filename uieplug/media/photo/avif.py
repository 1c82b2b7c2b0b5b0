"""AVIF. The codec sees to the pixels alone; the metadata is read and written here."""

import struct
from dataclasses import replace
from fractions import Fraction

import imagecodecs
import numpy as np

from uieplug.errors import FileError
from uieplug.media.bmff import C2PA, Box, find, split
from uieplug.media.photo import trailer
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.heif import Heif, HeifItem
from uieplug.media.photo.metadata import CREDENTIALS, boxed_exif, orientation, unboxed_exif, upright
from uieplug.media.pixels import Pixels, check_size, from_full_scale, to_full_scale
from uieplug.runtime import threads

QUALITY, LOSSLESS, SPEED = 90, 100, 9
UNSPECIFIED, IDENTITY, SRGB = 2, 0, (1, 13)  # codes of ITU-T H.273
COLOUR_CODES = struct.Struct(">4sHHHB")  # "nclx", primaries, transfer, matrix and range
XMP_TYPE = b"application/rdf+xml"
# EXIF's orientations, as quarter turns to the left and then an axis to reverse.
TURNS = {2: (0, 1), 3: (2, None), 4: (0, 0), 5: (1, 0), 6: (3, None), 7: (3, 0), 8: (1, None)}


def decode(data: bytes) -> Photo:
    if b"avis" in data[8 : int.from_bytes(data[:4])]:
        raise FileError("it is an animation, and only its first frame could be kept")
    file = Heif.read(data)
    picture = file.items[file.primary]
    check_size(*struct.unpack(">4xII", find(picture.properties, b"ispe")))
    tile = file.items[picture.references.get(b"dimg", [file.primary])[0]]
    coding = find(picture.properties + tile.properties, b"av1C")[2]
    top = 2 ** (12 if coding & 0x20 else 10 if coding & 0x40 else 8) - 1
    colours = [body for name, body in picture.properties + tile.properties if name == b"colr"]
    icc = next((body[4:] for body in colours if body.startswith((b"prof", b"rICC"))), b"")
    codes = next((COLOUR_CODES.unpack(body) for body in colours if body[:4] == b"nclx"), None)

    channels = imagecodecs.avif_decode(data, numthreads=threads.count())
    return Photo.from_channels(
        to_full_scale(np.ascontiguousarray(_as_shown(channels, picture.properties)), top),
        metadata=upright(replace(_metadata(file, data), icc=icc)),
        quality=None if codes and codes[3] == IDENTITY else QUALITY,
        subsampling={0x0C: "420", 0x08: "422"}.get(coding & 0x0C, "444"),
        stored_white=top,
        colour_codes=codes[1:3] if codes and not icc else None,
        lost=_beside_the_picture(file),
    )


def _as_shown(channels: Pixels, properties: list[Box]) -> Pixels:
    """The container's crop, turn and mirror count, and EXIF's orientation does not."""
    for name, body in properties:
        if name == b"clap":
            numbers = struct.unpack(">4IiIiI", body)
            width, height, across, down = map(Fraction, numbers[::2], numbers[1::2])
            top = max(0, int((channels.shape[0] - height) / 2 + down))
            left = max(0, int((channels.shape[1] - width) / 2 + across))
            channels = channels[top : top + round(height), left : left + round(width)]
            check_size(channels.shape[1], channels.shape[0])
        elif name == b"irot":
            channels = np.rot90(channels, body[0] & 3)
        elif name == b"imir":
            channels = np.flip(channels, body[0] & 1)
    return channels


def _metadata(file: Heif, data: bytes) -> Metadata:
    items = file.items.values()
    own = [item for item in items if file.primary in item.references.get(b"cdsc", [])]
    exif = next((unboxed_exif(item.data) for item in own if item.kind == b"Exif"), b"")
    xmp = next((item.data for item in own if item.content_type == XMP_TYPE), b"")
    lost = {
        CREDENTIALS: any(box.name == C2PA for box in split(data)),
        "its other AVIF metadata": len(own) > bool(exif) + bool(xmp),
    }
    return Metadata(exif, xmp=xmp, lost=tuple(what for what, is_there in lost.items() if is_there))


def _beside_the_picture(file: Heif) -> tuple[str, ...]:
    items = file.items.values()
    layers = [find(item.properties, b"auxC") for item in items if b"auxl" in item.references]
    parts = {number for item in items for number in item.references.get(b"dimg", [])}
    # Thumbnails, layers and metadata refer to the picture that they belong to.
    others = [
        number
        for number, item in file.items.items()
        if item.kind in (b"av01", b"grid") and item.references.keys() <= {b"dimg", b"prem"}
    ]
    found = {
        trailer.GAIN_MAP: any(item.kind == b"tmap" for item in items),
        "its depth map or other layers": any(b"alpha" not in layer for layer in layers),
        trailer.PICTURES: set(others) - parts - {file.primary},
    }
    return tuple(what for what, is_there in found.items() if is_there)


def encode(photo: Photo) -> bytes:
    photo = photo.in_colour()
    channels, bits = photo.channels(np.uint8, np.uint16), 8
    if channels.dtype != np.uint8:  # AV1 has at most 12, and few programs show more than 10
        is_deep = photo.format == "avif" and (photo.stored_white or 0) > 2**10
        bits = 12 if is_deep else 10
        channels = from_full_scale(channels, 2**bits - 1)
    is_lossless = photo.quality is None and (bits == 8 or photo.format == "avif")
    coded = imagecodecs.avif_encode(
        channels,
        photo.chosen_quality or (LOSSLESS if is_lossless else QUALITY),
        speed=SPEED,
        bitspersample=bits,
        pixelformat=f"yuv{photo.subsampling if photo.subsampling in ('420', '422') else '444'}",
        numthreads=threads.count(),
    )
    file = Heif.read(bytes(coded))
    _describe(file, photo)
    return file.pack()


def _describe(file: Heif, photo: Photo) -> None:
    metadata, picture = photo.metadata, file.items[file.primary]
    *_, matrix, range = COLOUR_CODES.unpack(find(picture.properties, b"colr"))
    codes = (UNSPECIFIED, UNSPECIFIED) if metadata.icc else photo.colour_codes or SRGB
    picture.properties = [box for box in picture.properties if box.name != b"colr"]
    picture.properties += [Box(b"colr", b"prof" + metadata.icc)] * bool(metadata.icc)
    picture.properties.append(Box(b"colr", COLOUR_CODES.pack(b"nclx", *codes, matrix, range)))
    turns, axis = TURNS.get(orientation(metadata.exif), (0, None))
    for item in file.items.values():  # the picture and its alpha
        item.properties += [Box(b"irot", bytes([turns]))] if turns else []
        item.properties += [] if axis is None else [Box(b"imir", bytes([axis]))]
    for item in (
        HeifItem(b"Exif", metadata.exif and boxed_exif(metadata.exif)),
        HeifItem(b"mime", metadata.xmp, XMP_TYPE),
    ):
        if item.data:
            file.items[max(file.items) + 1] = replace(item, references={b"cdsc": [file.primary]})
