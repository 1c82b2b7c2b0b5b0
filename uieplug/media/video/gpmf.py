"""GoPro's metadata format, as far as it tells of the camera and its place."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

NESTED, DEEPEST = 0, 4
LEAST_FIX = 2  # of two dimensions
GPS_LAYOUTS = {b"GPS5": ">5i", b"GPS9": ">7i2H"}


class Place(NamedTuple):
    latitude: float
    longitude: float
    altitude: float | None = None


def entries(data: bytes, depth: int = 0) -> Iterator[tuple[bytes, bytes]]:
    """Each key and its value, in order, however they are nested."""
    at = 0
    while at + 8 <= len(data):
        key, kind, size, count = struct.unpack_from(">4sBBH", data, at)
        value = data[at + 8 : at + 8 + size * count]
        if kind != NESTED:
            yield key, value
        elif depth < DEEPEST:
            yield from entries(value, depth + 1)
        at += 8 + -(-size * count // 4) * 4


def places_in(packet: bytes) -> list[Place]:
    """Evenly spread over the packet's time. There are none without a fix, as under water."""
    latest, places = dict[bytes, bytes](), list[Place]()
    for key, value in entries(packet):
        latest[key], layout, scales = value, GPS_LAYOUTS.get(key), latest.get(b"SCAL", b"")
        if not layout or len(value) % struct.calcsize(layout) or len(scales) < 12:
            continue
        divisors, places = struct.unpack_from(">3i", scales), []
        for sample in struct.iter_unpack(layout, value):
            fix = sample[8] if key == b"GPS9" else int.from_bytes(latest.get(b"GPSF", b""))
            if fix >= LEAST_FIX and all(divisors):
                places.append(Place(*(x / by for x, by in zip(sample, divisors, strict=False))))
    return places
