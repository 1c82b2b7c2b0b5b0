"""JPEG XL. The codec sees to the pixels alone; the header and the metadata are handled here."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np

from uieplug.correction import srgb
from uieplug.correction.operators.curve import look_up_samples
from uieplug.errors import FileError
from uieplug.media.bmff import Box, find, join, split
from uieplug.media.colour import space as colour
from uieplug.media.photo import jpeg, trailer
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.jxl_header import (
    ALPHA,
    SIGNATURE,
    SRGB,
    Header,
    read_header,
    restated,
    with_twelve_bits,
)
from uieplug.media.photo.metadata import (
    CREDENTIALS,
    PROFILE,
    boxed_exif,
    orientation,
    unboxed_exif,
    upright,
)
from uieplug.media.pixels import (
    Pixels,
    check_size,
    convert,
    from_full_scale,
    interleaved,
    planes_of,
    to_full_scale,
    white,
)
from uieplug.runtime import threads

QUALITY, EFFORT, LOSSLESS_EFFORT = 95, 3, 2
FLOAT_EFFORT = 5  # with less, libjxl 0.13 fails on floats below 0
OPENING = [Box(b"JXL ", b"\r\n\x87\n"), Box(b"ftyp", b"jxl \0\0\0\0jxl ")]
LEVEL_10 = Box(b"jxll", b"\x0a")  # which more than 12 bits need
KNOWN_BOXES = {b"JXL ", b"ftyp", b"jxll", b"jxli", b"jxlc", b"jxlp", b"jbrd", b"Exif", b"xml "}
LOST_BOXES = {b"jumb": CREDENTIALS, b"jhgm": trailer.GAIN_MAP}
LARGEST_BOX = 64 << 20
PQ_WHITE = 203 / 255  # in the encoder's light, whose 1 is 255 cd/m²


def decode(data: bytes) -> Photo:
    boxes = [] if data.startswith(SIGNATURE) else [_inflated(box) for box in split(data)]
    stream = _stream(boxes) or data
    header = read_header(stream)
    check_size(header.width, header.height)
    if header.is_animation:
        raise FileError("it is an animation, and only its first frame could be kept")
    if header.is_premultiplied:
        raise NotImplementedError("its colours are premultiplied by its alpha")

    metadata = upright(_metadata(boxes))  # the decoder turns the pixels
    if header.has_profile and not header.is_xyb:
        if find(boxes, b"jbrd"):
            return _from_jpeg(data, metadata)
        raise FileError(
            "the ICC profile of a lossless JPEG XL cannot be read; convert it to PNG with djxl"
        )
    if header.has_profile:
        channels, top = _in_srgb(stream, header), None
        metadata = replace(metadata, lost=(*metadata.lost, PROFILE))
    else:
        channels, top = _channels(stream, header), 2**header.bits - 1
        if channels.dtype.kind == "f":
            top = None
        channels = to_full_scale(channels, top) if top else channels
        metadata = replace(metadata, icc=_profile(header))
    has_more = header.channels not in ((), (ALPHA,))
    return Photo.from_channels(
        channels,
        metadata=metadata,
        quality=QUALITY if header.is_xyb or find(boxes, b"jbrd") else None,
        stored_white=top,
        colour_codes=None if metadata.icc else header.codes,
        lost=("its channels beyond colour and alpha",) * has_more,
    )


def _inflated(box: Box) -> Box:
    if box.name != b"brob":
        return box
    return Box(box.body[:4], bytes(imagecodecs.brotli_decode(box.body[4:], out=LARGEST_BOX)))


def _metadata(boxes: list[Box]) -> Metadata:
    others = (name for name, _ in boxes if name not in KNOWN_BOXES)
    lost = dict.fromkeys(LOST_BOXES.get(name, "its other JPEG XL boxes") for name in others)
    return Metadata(unboxed_exif(find(boxes, b"Exif")), xmp=find(boxes, b"xml "), lost=(*lost,))


def _channels(stream: bytes, header: Header) -> Pixels:
    channels = imagecodecs.jpegxl_decode(stream, 0, numthreads=threads.count())
    is_planar = header.is_grey and header.channels and ALPHA not in header.channels
    return np.atleast_3d(channels[0] if is_planar else channels)


def _from_jpeg(data: bytes, metadata: Metadata) -> Photo:
    """The codec hands out an ICC profile only inside the JPEG that a file was packed from."""
    with suppress(ValueError, imagecodecs.JpegxlError):
        photo = jpeg.decode(bytes(imagecodecs.jpegxl_decode_jpeg(data, numthreads=threads.count())))
        own = jpeg.for_other_formats(photo.metadata)
        return replace(photo, metadata=replace(own, lost=(*own.lost, *metadata.lost)))
    raise FileError("damaged JXL: the JPEG that it was packed from cannot be rebuilt")


def _in_srgb(stream: bytes, header: Header) -> Pixels:
    """With a profile, XYB is decoded to linear sRGB, for which 8 bits would be too coarse."""
    if header.bits in (8, 10):
        stream = with_twelve_bits(stream, header)
    light = _channels(stream, header)
    if light.dtype.kind == "f":
        light = convert(light, np.uint16)
    else:
        light = convert(to_full_scale(light, 2 ** read_header(stream).bits - 1), np.uint16)
    curve = convert(srgb.from_linear(np.linspace(0, 1, 2**16)), np.uint16)
    channels = look_up_samples(curve, light)
    if ALPHA in header.channels:
        channels[..., -1] = light[..., -1]
    return from_full_scale(channels, 255) if header.bits <= 8 else channels


def _profile(header: Header) -> bytes:
    """For colours that no code names, such as Adobe RGB's and ProPhoto's."""
    is_usual_gamma = header.gamma is None or abs(header.gamma - 2.2) < 0.05
    if not (header.white or header.primaries) and is_usual_gamma:
        return b""
    primaries = header.primaries or colour.PRIMARIES.get(header.codes[0], colour.PRIMARIES[1])
    curve: dict[str, Any] = {"gamma": header.gamma}
    if header.gamma is None:
        light = (colour.from_codes(1, header.codes[1]) or colour.SRGB).curve
        curve = {"transferfunction": convert(light, np.uint16)}
    profile = imagecodecs.cms_profile(
        "gray" if header.is_grey else "rgb",
        whitepoint=[*(header.white or colour.D65), 1.0],
        primaries=[number for point in primaries for number in (*point, 1.0)],
        **curve,
    )
    return profile[:24] + bytes(12) + profile[36:]  # less the time at which it was made


def encode(photo: Photo) -> bytes:
    """Its colours must be stated by codes."""
    codes, channels = (
        photo.colour_codes or (1, SRGB),
        photo.channels(np.uint8, np.uint16, np.float32),
    )
    if photo.pixels.dtype.kind == "f":
        bits = 32
    else:
        own = photo.stored_white if photo.format == "jxl" else None
        bits = (own or white(channels.dtype)).bit_length()
    quality = photo.chosen_quality or (photo.quality and QUALITY)
    # XYB holds the light that a screen gives, which for HLG depends on the screen.
    if quality and codes[1] != colour.HLG:
        settings: dict[str, Any] = {"level": quality, "effort": EFFORT}
        space = colour.from_codes(*codes)
        if space or channels.dtype != np.uint8:  # the encoder takes bytes for sRGB, and floats
            channels = _light(channels, space or colour.SRGB, codes[1])  # for its linear light
    else:
        settings = {"lossless": True, "effort": LOSSLESS_EFFORT}
        if bits == 32:
            settings["effort"] = FLOAT_EFFORT
        else:
            channels, settings["bitspersample"] = from_full_scale(channels, 2**bits - 1), bits
    coded = bytes(
        imagecodecs.jpegxl_encode(
            channels[..., 0] if channels.shape[2] == 1 else channels,
            planar=False,
            usecontainer=True,
            numthreads=threads.count(),
            **settings,
        )
    )
    metadata = photo.metadata
    boxes = [
        Box(b"Exif", metadata.exif and boxed_exif(metadata.exif)),
        Box(b"xml ", metadata.xmp),
        Box(b"jxlc", restated(_stream(split(coded)), orientation(metadata.exif), codes, bits)),
    ]
    level = [LEVEL_10] * bool(bits > 12 or find(split(coded), LEVEL_10.name))
    return join([*OPENING, *level, *(box for box in boxes if box.body)])


def _stream(boxes: list[Box]) -> bytes:
    """The codestream, which may lie in numbered parts."""
    return find(boxes, b"jxlc") or b"".join(body[4:] for name, body in boxes if name == b"jxlp")


def _light(channels: Pixels, space: colour.ColourSpace, transfer: int) -> Pixels:
    """Linear sRGB, which goes beyond 0 and 1 for other spaces. Alpha is only scaled."""
    import cv2  # slow to import, and reading has no use for it

    count = 1 if channels.shape[2] < 3 else 3
    scale, samples = PQ_WHITE if transfer == colour.PQ else 1, channels[..., :count]
    if channels.dtype.kind == "f":
        curve = np.interp(samples, colour.LEVELS, space.curve) + samples - samples.clip(0, 1)
        light = (scale * curve).astype(np.float32)
    else:
        levels = np.linspace(0, 1, white(channels.dtype) + 1)
        curve = scale * np.interp(levels, colour.LEVELS, space.curve)
        light = np.atleast_3d(cv2.LUT(samples, curve.astype(np.float32)))
    if count == 3 and space is not colour.SRGB:
        cv2.transform(light, space.matrix, light)
    if channels.shape[2] == count:
        return light
    return interleaved([*planes_of(light), convert(channels[..., -1], np.float32)])
