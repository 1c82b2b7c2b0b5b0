"""The header of a JPEG XL codestream (ISO/IEC 18181-1), which the codec neither tells nor takes.

Its fields are packed in bits, the lowest first.
"""

import struct
from dataclasses import dataclass

from uieplug.media.colour.space import HLG, LINEAR, PQ, PRIMARIES

SIGNATURE = b"\xff\x0a"
MOST_BYTES = 1 << 14
ALPHA, SPOT_COLOUR, COLOUR_FILTER = 0, 2, 5  # kinds of extra channel
RGB, GREY = 0, 1  # colour spaces
D65, DCI_WHITE, CUSTOM, P3, SRGB = 1, 11, 2, 11, 13  # of white points, primaries and transfers
H273_P3 = 12
RATIOS = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)

Coding = tuple[tuple[int, int], ...]
"""Two bits choose one of four ways to give a number: so many further bits, plus an offset."""

SIDE: Coding = (9, 1), (13, 1), (18, 1), (30, 1)
PREVIEW_EIGHTHS: Coding = (0, 16), (0, 32), (5, 1), (9, 33)
PREVIEW_SIDE: Coding = (6, 1), (8, 65), (10, 321), (12, 1345)
WHOLE_BITS: Coding = (0, 8), (0, 10), (0, 12), (6, 1)
FLOAT_BITS: Coding = (0, 32), (0, 16), (0, 24), (6, 1)
CHANNEL_COUNT: Coding = (0, 0), (0, 1), (4, 2), (12, 1)
ENUM: Coding = (0, 0), (0, 1), (4, 2), (6, 18)
SHIFT: Coding = (0, 0), (0, 3), (0, 4), (3, 1)
NAME_LENGTH: Coding = (0, 0), (4, 0), (5, 16), (10, 48)
FILTER_CHANNEL: Coding = (0, 1), (2, 0), (4, 3), (8, 19)
CHROMATICITY: Coding = (19, 0), (19, 1 << 19), (20, 1 << 20), (21, 1 << 21)

Point = tuple[float, float]


@dataclass
class Header:
    width: int
    height: int
    orientation: int = 1
    is_animation: bool = False
    bits: int = 8
    bits_at: int | None = None
    """Where in the codestream they are stated, in bits."""
    channels: tuple[int, ...] = ()
    """The kinds of those beyond colour."""
    alpha_bits: int = 8
    is_premultiplied: bool = False
    is_xyb: bool = True
    """Whether it is coded in the format's own colour space, as lossy pictures are."""
    is_grey: bool = False
    has_profile: bool = False
    codes: tuple[int, int] = (1, SRGB)
    """Primaries and transfer as in ITU-T H.273, unless the next three say otherwise."""
    white: Point | None = None
    primaries: tuple[Point, ...] | None = None
    gamma: float | None = None
    end: int = 0
    """Of its colours, in bits."""
    has_extra_fields: bool = False


class _Bits:
    def __init__(self, data: bytes = b"") -> None:
        self.value, self.at = int.from_bytes(data, "little"), 0

    def take(self, count: int = 1) -> int:
        self.at += count
        return self.value >> (self.at - count) & ((1 << count) - 1)

    def number(self, coding: Coding) -> int:
        count, offset = coding[self.take(2)]
        return self.take(count) + offset

    def put(self, value: int, count: int = 1) -> None:
        self.value |= value << self.at
        self.at += count

    def put_number(self, value: int, coding: Coding) -> None:
        way = next(way for way, (n, least) in enumerate(coding) if 0 <= value - least < 1 << n)
        self.put(way, 2)
        self.put(value - coding[way][1], coding[way][0])


def read_header(stream: bytes) -> Header:
    if not stream.startswith(SIGNATURE):
        raise ValueError("it holds no picture")
    bits = _Bits(stream[:MOST_BYTES])
    bits.take(16)
    header = Header(*_size(bits))
    if not bits.take():  # here and below, a first bit says that all has its default
        header.has_extra_fields = bool(bits.take())
        if header.has_extra_fields:
            _read_extra_fields(bits, header)
        if header.is_animation:
            return header
        header.bits_at, header.bits = bits.at, _depth(bits)
        bits.take()
        header.channels = tuple(_channel(bits, header) for _ in range(bits.number(CHANNEL_COUNT)))
        header.is_xyb = bool(bits.take())
        if not bits.take():
            _read_colours(bits, header)
    header.end = bits.at
    return header


def with_twelve_bits(stream: bytes, header: Header) -> bytes:
    """Of one that states 8 or 10. In XYB that changes only how finely it is decoded."""
    assert header.bits_at is not None
    start = stream[:MOST_BYTES]
    value = int.from_bytes(start, "little") & ~(7 << header.bits_at) | 4 << header.bits_at
    return value.to_bytes(len(start), "little") + stream[MOST_BYTES:]


def restated(stream: bytes, orientation: int, codes: tuple[int, int], depth: int) -> bytes:
    """The encoder's own codestream under a header that says these three, which it cannot."""
    old, bits = read_header(stream), _Bits()
    bits.put(int.from_bytes(SIGNATURE, "little"), 16)
    bits.put(0)  # the size is not in eighths
    bits.put_number(old.height, SIDE)
    bits.put(0, 3)  # nor by a ratio
    bits.put_number(old.width, SIDE)
    bits.put(0b10, 2)  # extra fields follow
    bits.put(orientation - 1, 3 + 3)  # no other size, preview or animation
    _put_depth(bits, depth)
    bits.put(max(old.bits, old.alpha_bits) <= 12)  # whether 16-bit buffers will do
    bits.put_number(len(old.channels), CHANNEL_COUNT)
    if old.channels:
        bits.put(0)
        bits.put_number(ALPHA, ENUM)
        _put_depth(bits, old.alpha_bits)
        bits.put(0, 2 + 2 + 1)  # at full size, with no name, and not premultiplied
    bits.put(old.is_xyb)
    _put_colours(bits, old.is_grey, codes)
    bits.put(0)  # the tone mapping, of which only the peak in cd/m² is not 0
    peak = {PQ: 10000, HLG: 1000}.get(codes[1], 255)
    bits.put(int.from_bytes(struct.pack("<e", peak), "little"), 16 + 16 + 1 + 16)
    bits.put(0b100, 3)  # no extensions, and the usual XYB
    # In the encoder's header, too, only those defaults follow the colours.
    rest = 1 if old.bits_at is None else 3 + old.has_extra_fields
    return bits.value.to_bytes(-(-bits.at // 8), "little") + stream[-(-(old.end + rest) // 8) :]


def _size(bits: _Bits) -> tuple[int, int]:
    is_small = bits.take()

    def side() -> int:
        return 8 * (bits.take(5) + 1) if is_small else bits.number(SIDE)

    height, ratio = side(), bits.take(3)
    return height * RATIOS[ratio - 1][0] // RATIOS[ratio - 1][1] if ratio else side(), height


def _read_extra_fields(bits: _Bits, header: Header) -> None:
    header.orientation = 1 + bits.take(3)
    if bits.take():
        _size(bits)  # at which it is best shown
    if bits.take():
        coding = PREVIEW_EIGHTHS if bits.take() else PREVIEW_SIDE
        bits.number(coding)
        if not bits.take(3):
            bits.number(coding)
    header.is_animation = bool(bits.take())


def _depth(bits: _Bits) -> int:
    if not bits.take():
        return bits.number(WHOLE_BITS)
    depth = bits.number(FLOAT_BITS)
    bits.take(4)  # of the exponent
    return depth


def _put_depth(bits: _Bits, depth: int) -> None:
    """32 bits are floats."""
    bits.put(depth == 32)
    bits.put_number(depth, FLOAT_BITS if depth == 32 else WHOLE_BITS)
    if depth == 32:
        bits.put(8 - 1, 4)


def _channel(bits: _Bits, header: Header) -> int:
    if bits.take():
        return ALPHA
    kind, depth = bits.number(ENUM), _depth(bits)
    bits.number(SHIFT)
    bits.take(8 * bits.number(NAME_LENGTH))
    if kind == ALPHA:
        header.alpha_bits, header.is_premultiplied = depth, bool(bits.take())
    elif kind == SPOT_COLOUR:
        bits.take(4 * 16)
    elif kind == COLOUR_FILTER:
        bits.number(FILTER_CHANNEL)
    return kind


def _read_colours(bits: _Bits, header: Header) -> None:
    def point() -> Point:
        x, y = (bits.number(CHROMATICITY) for _ in range(2))  # with the sign in the lowest bit
        return (x >> 1 ^ -(x & 1)) / 1e6, (y >> 1 ^ -(y & 1)) / 1e6

    header.has_profile, space = bool(bits.take()), bits.number(ENUM)
    header.is_grey = space == GREY
    if header.has_profile:
        return
    if space not in (RGB, GREY):
        raise NotImplementedError("its colours are neither RGB nor grey")
    if (white := bits.number(ENUM)) != D65:
        header.white = (
            point() if white == CUSTOM else (0.314, 0.351) if white == DCI_WHITE else (1 / 3, 1 / 3)
        )
    primaries = 1 if header.is_grey else bits.number(ENUM)
    if primaries == CUSTOM:
        header.primaries = point(), point(), point()
    if bits.take():
        header.gamma, transfer = 1e7 / max(1, bits.take(24)), SRGB
    else:
        transfer = bits.number(ENUM)
    bits.number(ENUM)  # the rendering intent
    header.codes = H273_P3 if primaries == P3 else primaries, transfer


def _put_colours(bits: _Bits, is_grey: bool, codes: tuple[int, int]) -> None:
    primaries, transfer = codes
    bits.put(0, 2)  # no defaults, and no profile
    bits.put_number(GREY if is_grey else RGB, ENUM)
    bits.put_number(D65, ENUM)
    if not is_grey:
        known = primaries if primaries in PRIMARIES else 1
        bits.put_number(P3 if known == H273_P3 else known, ENUM)
    bits.put(0)  # no gamma
    bits.put_number(transfer if transfer in (LINEAR, PQ, HLG) else SRGB, ENUM)
    bits.put_number(1, ENUM)  # relative colorimetric
