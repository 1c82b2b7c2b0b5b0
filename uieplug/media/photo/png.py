"""PNG. The codec sees only the picture's own chunks; the rest are carried over here."""

import logging
import struct
import zlib
from collections.abc import Callable, Iterator

import imagecodecs
import numpy as np

from uieplug.errors import FileError
from uieplug.media.photo import trailer
from uieplug.media.photo.base import Metadata, Photo, Pieces
from uieplug.media.photo.metadata import CREDENTIALS, EXIF_HEADER, PNG_COLOUR_CHUNKS, iptc_block
from uieplug.media.pixels import Pixels, bytes_of, check_size, to_full_scale

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_END = 33
GREY, GREY_ALPHA = 0, 4
PICTURE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
# These describe the old samples or their layout.
STALE_CHUNKS = (b"bKGD", b"hIST", b"sBIT", b"sPLT", b"iDOT", b"dSIG")
# A chunk whose name ends in a capital is not safe to copy to new pixels, unless it is known to be.
STILL_TRUE = (*PNG_COLOUR_CHUNKS, b"mDCV", b"cLLI", b"sCAL", b"sTER", b"tIME")
LOST_CHUNKS = {b"caBX": CREDENTIALS, b"gmAP": trailer.GAIN_MAP, b"gdAT": trailer.GAIN_MAP}
XMP_KEYWORD = b"XML:com.adobe.xmp\0"
PHOTOSHOP_KEYWORD = b"Raw profile type iptc\0"  # ImageMagick's convention, which exiftool reads
EXIF_KEYWORDS = (b"Raw profile type exif\0", b"Raw profile type APP1\0")
METRES_AN_INCH = 0.0254
LARGEST_TEXT = 64 << 20
LONGEST_SIDE = 1_000_000  # libpng's limit

Chunk = tuple[bytes, bytes]

# libpng's warnings, which cost no pixels, would be printed. Its errors are raised.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def decode(data: bytes) -> Photo:
    chunks, picture, end = _split(data)
    by_name = dict(chunks)
    width, height, depth = struct.unpack_from(">IIB", by_name.get(b"IHDR", b""))
    check_size(width, height)
    if b"acTL" in by_name:
        raise FileError("it is an animation, and only its first frame could be kept")

    stream = data if len(picture) == 1 else b"".join(memoryview(data)[run] for run in picture)
    channels = np.atleast_3d(imagecodecs.png_decode(stream))
    states_bits = depth == 16 and b"sBIT" in by_name
    top = _scale_up(channels, by_name[b"sBIT"][0]) if states_bits else None
    return Photo.from_channels(
        channels,
        metadata=_read_metadata(chunks),
        stored_white=top,
        lost=trailer.describe(data[end:]),
    )


def _scale_up(channels: Pixels, bits: int) -> int | None:
    """In place, giving their old white. Some cameras leave samples short of the range.

    In a picture that is merely dark, the bits below the significant ones hold nothing.
    """
    count, top = 1 if channels.shape[2] < 3 else 3, 2**bits - 1
    colour = channels[..., :count]
    if not 8 < bits < 15 or colour.max() > top or (colour % 2 ** (16 - bits)).max() <= 1:
        return None
    scaled = channels if channels.max() <= top else colour  # alpha may fill the range already
    scaled[:] = to_full_scale(scaled, top)
    return top


def encode(photo: Photo) -> Pieces:
    import cv2  # slow to import, and reading has no use for it

    channels = photo.channels(np.uint8, np.uint16)
    height, width, count = channels.shape
    if max(height, width) > LONGEST_SIDE:
        raise FileError(f"PNG cannot hold more than {LONGEST_SIDE:,} pixels a side")
    header = struct.pack(
        ">IIBB3x", width, height, 8 * channels.itemsize, (GREY, GREY_ALPHA, 2, 6)[count - 1]
    )
    if count == 2:
        # OpenCV cannot write grey with alpha, but PNG packs any pixels of equal size alike.
        stored = channels.astype(channels.dtype.newbyteorder(">"))
        channels = stored.view(">u2").astype("u2") if stored.itemsize == 1 else stored.view("u1")
    if channels.shape[2] >= 3:
        swap = cv2.COLOR_RGB2BGR if channels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        channels = cv2.cvtColor(channels, swap)
    is_whole, stream = cv2.imencode(".png", channels)
    if not is_whole:
        raise MemoryError("the PNG encoder ran out of memory")
    chunks = [(b"IHDR", header), *_write_metadata(photo.metadata)]
    return [SIGNATURE, *map(_packed, chunks), bytes_of(stream)[HEADER_END:]]


def _split(data: bytes) -> tuple[list[Chunk], list[slice], int]:
    """The chunks but for the pixels, the stretches that make up the picture alone, and the end."""
    chunks, picture, view = [], [slice(0, len(SIGNATURE))], memoryview(data)
    at, name = len(SIGNATURE), b""
    while name != b"IEND":
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise FileError("damaged PNG: it is cut off")
        name = data[at + 4 : at + 8]
        if name in PICTURE_CHUNKS:
            if zlib.crc32(view[at + 4 : end - 4]) != int.from_bytes(data[end - 4 : end]):
                raise FileError("damaged PNG: a checksum is wrong")
            picture.append(slice(picture.pop().start if picture[-1].stop == at else at, end))
        if name != b"IDAT":
            chunks.append((name, data[at + 8 : end - 4]))
        at = end
    return chunks, picture, at


def _packed(chunk: Chunk) -> bytes:
    named = b"".join(chunk)
    return len(chunk[1]).to_bytes(4) + named + zlib.crc32(named).to_bytes(4)


def _text(name: bytes, body: bytes) -> bytes:
    """What follows the keyword in a text or profile chunk."""
    rest, packed = body.partition(b"\0")[2], name != b"tEXt"
    if name == b"iTXt":
        rest, packed = rest[2:].split(b"\0", 2)[-1], rest.startswith(b"\1")
    elif packed:
        rest = rest[1:]
    if not packed:
        return rest
    inflater = zlib.decompressobj()
    text = inflater.decompress(rest, LARGEST_TEXT)
    if inflater.unconsumed_tail:
        raise FileError(f"its metadata is over the limit of {LARGEST_TEXT >> 20} MB")
    return text


def _raw_profile(name: bytes, body: bytes) -> bytes:
    """A line with a name, one with a length, and then the bytes in hexadecimal."""
    return bytes.fromhex(_text(name, body).strip().split(b"\n", 2)[-1].decode("ascii"))


def _read_metadata(chunks: list[Chunk]) -> Metadata:
    fields: dict[str, Chunk] = {}  # only one of each is unpacked, however many there are
    others, lost = [], []
    for name, body in chunks:
        if field := _field_of(name, body):
            fields[field] = name, body
        elif name in PICTURE_CHUNKS + STALE_CHUNKS:
            continue
        elif name in STILL_TRUE or (name.isalpha() and name[::3].islower()):
            others.append((name, body))
        else:
            lost.append(LOST_CHUNKS.get(name, "PNG chunks that describe the old pixels"))

    def unpacked(field: str, read: Callable[[bytes, bytes], bytes]) -> bytes:
        try:
            return read(*fields[field]) if field in fields else b""
        except (zlib.error, ValueError):
            lost.append("its damaged metadata")
            return b""

    icc, xmp = unpacked("icc", _text), unpacked("xmp", _text)
    exif, photoshop = unpacked("old exif", _raw_profile), unpacked("iptc", _raw_profile)
    exif = fields["exif"][1] if "exif" in fields else exif
    if photoshop and not photoshop.startswith(b"8BIM"):
        photoshop = iptc_block(photoshop)
    *density, in_metres = struct.unpack(">IIB", dict(others).get(b"pHYs", bytes(9)))
    across, down = (round(dots * METRES_AN_INCH) for dots in density)
    dots = (across, down) if in_metres and across and down else None
    return Metadata(
        exif.removeprefix(EXIF_HEADER),
        icc,
        xmp,
        photoshop,
        dots,
        png_chunks=tuple(others),
        lost=tuple(dict.fromkeys(lost)),
    )


def _field_of(name: bytes, body: bytes) -> str | None:
    if name not in (b"tEXt", b"zTXt", b"iTXt"):
        return {b"eXIf": "exif", b"iCCP": "icc"}.get(name)
    keywords = {"xmp": (XMP_KEYWORD,), "old exif": EXIF_KEYWORDS, "iptc": (PHOTOSHOP_KEYWORD,)}
    return next((field for field, starts in keywords.items() if body.startswith(starts)), None)


def _write_metadata(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield b"iTXt", XMP_KEYWORD + bytes(4) + metadata.xmp
    if blocks := metadata.photoshop:
        profile = f"\niptc\n{len(blocks):8}\n{blocks.hex()}\n".encode()
        yield b"zTXt", PHOTOSHOP_KEYWORD + b"\0" + zlib.compress(profile)
    if metadata.dots_an_inch and not metadata.png_chunks:
        yield (
            b"pHYs",
            struct.pack(">IIB", *(round(n / METRES_AN_INCH) for n in metadata.dots_an_inch), 1),
        )
    yield from metadata.png_chunks
