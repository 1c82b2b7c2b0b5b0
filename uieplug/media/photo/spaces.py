"""Which of a photo's statements about its colours counts, and keeping it true in another format."""

import struct
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from uieplug.media.colour import space as colour
from uieplug.media.colour.icc import from_icc
from uieplug.media.colour.space import ColourSpace
from uieplug.media.photo.base import Photo
from uieplug.media.photo.metadata import PNG_COLOUR_CHUNKS, is_adobe_rgb
from uieplug.media.pixels import convert

PNG_UNIT, UNSPECIFIED, SRGB_TRANSFER = 100_000, 2, 13


def colour_space(photo: Photo) -> ColourSpace | None:
    metadata, chunks = photo.metadata, dict(photo.metadata.png_chunks)
    codes = chunks.get(b"cICP", b"")
    if len(codes) == 4 and UNSPECIFIED not in codes[:2]:  # a profile is only its fallback
        space = colour.from_codes(codes[0], codes[1])
        return space if codes[3] else colour.in_narrow_range(space)
    if metadata.icc:
        return from_icc(metadata.icc)
    if photo.colour_codes:
        return colour.from_codes(*photo.colour_codes)
    if b"sRGB" in chunks:
        return None
    return from_png_gamma(chunks) or (colour.adobe_rgb() if is_adobe_rgb(metadata.exif) else None)


def codes_of(photo: Photo) -> tuple[int, int] | None:
    """The primaries and transfer of ITU-T H.273 that say what its colours are, if any do."""
    space, transfers = colour_space(photo), (SRGB_TRANSFER, colour.LINEAR, colour.PQ, colour.HLG)
    known = product(colour.PRIMARIES, transfers)
    return next((codes for codes in known if colour.agree(space, colour.from_codes(*codes))), None)


def portable(
    photo: Photo, in_8_bits: bool, as_srgb: bool = False, codes: tuple[int, int] | None = None
) -> Photo:
    """With its space stated by a profile or by EXIF, as any format can, or else made sRGB.

    `codes` are its own, for a format that can state it so.
    """
    chunks = tuple(each for each in photo.metadata.png_chunks if each[0] not in PNG_COLOUR_CHUNKS)
    space, is_float = colour_space(photo), photo.pixels.dtype.kind == "f"
    # Whole numbers cannot mark a hole as floats do.
    coverage = replace(photo, alpha=None).visible() if is_float else None
    photo = replace(photo, metadata=replace(photo.metadata, png_chunks=chunks), colour_codes=codes)
    if coverage is not None:
        photo = replace(photo, pixels=np.where(coverage[..., None], photo.pixels, 0))
    if is_float:
        photo = replace(photo, coverage=coverage, no_data=None)
    would_band = in_8_bits and photo.pixels.dtype != np.uint8 and space and space.is_linear
    if not (as_srgb or would_band) and colour.agree(space, colour_space(photo)):
        return photo

    photo = replace(photo, metadata=replace(photo.metadata, icc=b""))
    if space is None:
        return photo
    dtype = np.uint8 if photo.pixels.dtype == np.uint8 else np.uint16
    strips = np.array_split(photo.pixels, 1 + photo.pixels.size // 2**20)
    pixels = np.concatenate(
        [convert(space.to_srgb(convert(strip, np.float32).T).T, dtype) for strip in strips]
    )
    alpha = None if photo.alpha is None else convert(photo.alpha, dtype)
    return replace(photo, pixels=pixels, alpha=alpha)


def from_png_gamma(chunks: dict[bytes, bytes]) -> ColourSpace | None:
    """Damaged chunks are passed over, as viewers do."""
    gamma, white, primaries = 2.2, colour.D65, list(colour.PRIMARIES[1])
    with suppress(struct.error, ZeroDivisionError, np.linalg.LinAlgError):
        if b"gAMA" in chunks:
            gamma = PNG_UNIT / struct.unpack(">I", chunks[b"gAMA"])[0]
        if b"cHRM" in chunks:
            points = [value / PNG_UNIT for value in struct.unpack(">8I", chunks[b"cHRM"])]
            white, *primaries = zip(points[::2], points[1::2], strict=True)
        if chunks.keys() & {b"gAMA", b"cHRM"} and 0.2 < gamma < 5:
            space = colour.from_gamma(gamma, tuple(primaries), white)
            return space if space and abs(np.linalg.det(space.matrix)) > 1e-3 else None
    return None
