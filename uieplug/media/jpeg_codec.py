"""A JPEG's pixels, through libjpeg-turbo. Damage raises ValueError.

simplejpeg passes on libjpeg's warnings, but has no wheel for Python 3.15. There imagecodecs
decodes, which keeps them to itself, and FFmpeg looks for the damage.
"""

import re
from importlib.util import find_spec

import imagecodecs

from uieplug.media.photo import Pixels

HAS_SIMPLEJPEG = find_spec("simplejpeg") is not None
# How many luma samples, across and down, share one of chroma.
SUBSAMPLINGS = {"444": (1, 1), "422": (2, 1), "440": (1, 2), "420": (2, 2)}
END_OF_PICTURE, START_OF_SCAN = b"\xff\xd9", b"\xff\xda"
LONGEST_SCAN_HEADER = 16
LAST_BYTES = 2048  # more than the last group of blocks, whose end FFmpeg does not check


def subsampling_of(frame_header: bytes) -> str:
    """Those that cannot be written count as none."""
    factors = [divmod(both, 16) for both in frame_header[7::3]]
    for name, (across, down) in SUBSAMPLINGS.items():
        if len(factors) > 2 and factors[0] == (factors[1][0] * across, factors[1][1] * down):
            return name
    return "444"


def encode(pixels: Pixels, quality: int, subsampling: str) -> bytes:
    """From (H, W, 3) RGB or (H, W, 1) grey bytes."""
    if not HAS_SIMPLEJPEG:
        factors = SUBSAMPLINGS[subsampling]
        return bytes(imagecodecs.jpeg8_encode(pixels, quality, subsampling=factors))
    import simplejpeg

    layout = ("GRAY", "Gray") if pixels.shape[2] == 1 else ("RGB", subsampling)
    return simplejpeg.encode_jpeg(pixels, quality, *layout, fastdct=False)


def decode(stream: bytes, colours: str) -> Pixels:
    """`colours` is RGB or CMYK."""
    if not HAS_SIMPLEJPEG:
        try:
            pixels = imagecodecs.jpeg8_decode(stream, outcolorspace=colours)
        except imagecodecs.Jpeg8Error as error:
            raise ValueError(error) from error
        _check_with_ffmpeg(stream)
        return pixels
    import simplejpeg

    try:
        return simplejpeg.decode_jpeg(stream, colours)
    except ValueError as error:
        if not _is_quirk(str(error), stream):
            raise
        return simplejpeg.decode_jpeg(stream, colours, strict=False)


def _end_of(stream: bytes) -> int:
    return stream.find(END_OF_PICTURE, stream.find(START_OF_SCAN))


def _is_quirk(complaint: str, stream: bytes) -> bool:
    """Cameras write a few oddities into sound files; any other complaint means lost pixels."""
    end = _end_of(stream)
    if spare := re.search(r"(\d+) extraneous bytes before marker 0xd9", complaint):
        return len(set(stream[end - int(spare[1]) : end])) <= 2  # padding, not unread picture
    # Only the first complaint is reported, and a harmless one must not hide a cut.
    return end > 0 and bool(re.search("Invalid SOS parameters|unknown JFIF revision", complaint))


def _check_with_ffmpeg(stream: bytes) -> None:
    import av  # it takes a moment

    def decodes(data: bytes) -> bool:
        decoder = av.CodecContext.create("mjpeg", "r")
        # At an eighth of the size every code is still read, and little else is done.
        decoder.options, decoder.thread_count = {"err_detect": "explode", "lowres": "3"}, 1
        try:
            decoder.decode(av.Packet(data + END_OF_PICTURE))
        except av.InvalidDataError:
            return False
        return True

    if (end := _end_of(stream)) < 0:
        raise ValueError("it is cut off")
    picture = stream[:end]
    unpadded = picture.rstrip(picture[-2:])
    try:
        if not decodes(picture):
            raise ValueError("part of its picture cannot be decoded")
        # A decoder that has lost its place may also finish early.
        shorter = unpadded[:-LAST_BYTES]
        if len(shorter) > picture.rfind(START_OF_SCAN) + LONGEST_SCAN_HEADER and decodes(shorter):
            raise ValueError("its picture ends before its data does")
    except av.FFmpegError:
        return  # a kind of JPEG that only libjpeg reads, such as one with arithmetic coding
