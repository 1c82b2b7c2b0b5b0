"""A DNG's opcodes that change brightness, put on the sensor's samples before LibRaw develops them.

Phones, drones and GoPros state their lenses' shading in this way. Opcodes that move pixels are only
named, since a result keeps every pixel in its place.
"""

import struct
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import rawpy

from uieplug.correction.operators.arrays import Floats, bands
from uieplug.errors import FileError
from uieplug.media.photo.dng import LOSSY_JPEG, Area, Dng
from uieplug.media.pixels import Pixels

AS_STORED, LINEAR, DEMOSAICED = 51008, 51009, 51022  # the three lists, by what each one works on
VIGNETTE, POLYNOMIAL, GAIN_MAP = 3, 8, 9
WARP, BAD_PIXELS = "its correction of the lens's distortion", "its repair of bad pixels"
NOT_APPLIED = {1: WARP, 2: WARP, 14: WARP, 4: BAD_PIXELS, 5: BAD_PIXELS}
HEAD, SCOPE, MAP_LAYOUT = struct.Struct(">I8xI"), struct.Struct(">4i4I"), struct.Struct(">2I4dI")
SECOND_GREEN, GREEN = 3, 1  # among LibRaw's colours
MOST_OPCODES, HIGHEST_DEGREE = 64, 8

Change = Callable[[Floats, Pixels, Pixels, int], Floats]
"""From values with white at 1, their rows and columns, and their plane, to the new values."""


class Opcode(NamedTuple):
    rows: range
    columns: range
    """Both within the active area."""
    planes: range
    is_by_colour: bool
    """Whether its planes are colours even in a mosaic, which otherwise is one plane."""
    change: Change


class Site(NamedTuple):
    """The samples at one place of the colour filter's pattern, or of one plane."""

    samples: Pixels
    rows: Pixels
    columns: Pixels
    colour: int
    plane: int


def apply_opcodes(dng: Dng, raw: rawpy.RawPy) -> tuple[str, ...]:
    """In LibRaw's own memory. Returns what was not applied, in words for the user."""
    area, opcodes, lost = dng.active_area, [], []
    try:
        for tag in (AS_STORED, LINEAR, DEMOSAICED):
            for kind, body in _listed(dng.tags[tag].value if tag in dng.tags else bytes(4)):
                if kind == POLYNOMIAL and dng.compression == LOSSY_JPEG:
                    continue  # the one case that LibRaw sees to
                if kind in _READERS and tag != AS_STORED:
                    opcodes.append(_READERS[kind](body, area, tag == DEMOSAICED))
                else:
                    lost.append(NOT_APPLIED.get(kind, f"its DNG opcode {kind}"))
    except (struct.error, ValueError) as error:
        raise FileError("damaged DNG: its opcodes cannot be read") from error
    for site in _sites(raw, area) if opcodes else ():
        _apply(opcodes, site, raw.black_level_per_channel[site.colour], raw.white_level)
    return tuple(dict.fromkeys(lost))


def _listed(data: bytes) -> Iterator[tuple[int, bytes]]:
    count, at = int.from_bytes(data[:4]), 4
    if count > MOST_OPCODES:
        raise ValueError
    for _ in range(count):
        kind, size = HEAD.unpack_from(data, at)
        at += HEAD.size + size
        yield kind, data[at - size : at]


def _sites(raw: rawpy.RawPy, area: Area) -> Iterator[Site]:
    samples = raw.raw_image[area.top : area.bottom, area.left : area.right]
    rows, columns = np.arange(samples.shape[0]), np.arange(samples.shape[1])
    if samples.ndim == 3:
        for plane in range(raw.num_colors):
            yield Site(samples[..., plane], rows, columns, plane, plane)
        return
    period = len(np.asarray(raw.raw_pattern))
    for down, across in product(range(period), repeat=2):
        colour = raw.raw_color(area.top + down, area.left + across) if raw.num_colors > 1 else 0
        part = samples[down::period, across::period]
        yield Site(part, rows[down::period], columns[across::period], colour, 0)


def _apply(opcodes: list[Opcode], site: Site, black: int, white: int) -> None:
    colour = GREEN if site.colour == SECOND_GREEN else site.colour
    for band in bands(*site.samples.shape):
        values = (site.samples[band] - np.float32(black)) / np.float32(white - black)
        rows, columns = site.rows[band], site.columns
        for opcode in opcodes:
            plane = colour if opcode.is_by_colour else site.plane
            in_rows, in_columns = _among(rows, opcode.rows), _among(columns, opcode.columns)
            if plane in opcode.planes and in_rows.any() and in_columns.any():
                changed = opcode.change(values, rows, columns, plane)
                is_whole = in_rows.all() and in_columns.all()
                values = (
                    changed
                    if is_whole
                    else np.where(np.outer(in_rows, in_columns), changed, values)
                )
        site.samples[band] = (values * (white - black) + (black + 0.5)).clip(0, white)


def _among(places: Pixels, wanted: range) -> Pixels:
    is_inside = (places >= wanted.start) & (places < wanted.stop)
    return is_inside & ((places - wanted.start) % wanted.step == 0)


def _scope(body: bytes, area: Area) -> tuple[range, range, range]:
    top, left, bottom, right, plane, planes, row_step, column_step = SCOPE.unpack_from(body)
    if bottom <= top or right <= left:  # which stands for the whole picture
        top, left, bottom, right = 0, 0, *_size(area)
    return (
        range(top, bottom, row_step),
        range(left, right, column_step),
        range(plane, plane + planes),
    )


def _gain_map(body: bytes, area: Area, is_by_colour: bool) -> Opcode:
    down, across, *placing, planes = MAP_LAYOUT.unpack_from(body, SCOPE.size)
    stored = np.frombuffer(body, ">f4", offset=SCOPE.size + MAP_LAYOUT.size)
    gains = _finite(stored).astype(np.float32).reshape(down, across, planes)
    spacing, origin = _finite(np.reshape(placing, (2, 2)))

    def stretched(table: Floats, pixels: Pixels, axis: int) -> Floats:
        place = ((pixels + 0.5) / _size(area)[axis] - origin[axis]) / max(spacing[axis], 1e-9)
        place = place.clip(0, table.shape[axis] - 1)
        before = place.astype(np.intp)
        share = np.expand_dims(place - before, 1 - axis).astype(np.float32)
        rises = np.diff(table, axis=axis, append=table.take([-1], axis))
        return table.take(before, axis) + rises.take(before, axis) * share

    def change(values: Floats, rows: Pixels, columns: Pixels, plane: int) -> Floats:
        table = gains[..., min(plane, planes - 1)]
        return values * stretched(stretched(table, columns, 1), rows, 0)

    return Opcode(*_scope(body, area), is_by_colour, change)


def _vignette(body: bytes, area: Area, is_by_colour: bool) -> Opcode:
    """A gain that is a polynomial in the squared distance from the lens's axis."""
    *terms, across, down = _finite(np.array(struct.unpack(">7d", body))).tolist()
    height, width = _size(area)
    farthest = np.hypot(height * max(down, 1 - down), width * max(across, 1 - across))

    def change(values: Floats, rows: Pixels, columns: Pixels, plane: int) -> Floats:
        offsets = rows + 0.5 - down * height, columns + 0.5 - across * width
        squared = np.add.outer(*(np.square(each / farthest, dtype=np.float32) for each in offsets))
        return values * _polynomial_at(squared, [1, *terms])

    return Opcode(range(height), range(width), range(4), is_by_colour, change)


def _polynomial(body: bytes, area: Area, is_by_colour: bool) -> Opcode:
    """Lossy DNGs store their samples along a curve, which this undoes."""
    terms = _finite(np.frombuffer(body, ">f8", offset=SCOPE.size + 4)).tolist()
    if len(terms) > HIGHEST_DEGREE + 1:
        raise ValueError
    return Opcode(
        *_scope(body, area), is_by_colour, lambda values, *_: _polynomial_at(values, terms)
    )


def _polynomial_at(values: Floats, terms: list[float]) -> Floats:
    result = np.full_like(values, terms[-1])
    for term in reversed(terms[:-1]):
        result *= values
        result += term
    return result


def _finite(numbers: Pixels) -> Pixels:
    if not (numbers.size and np.isfinite(numbers).all()):
        raise ValueError
    return numbers


def _size(area: Area) -> tuple[int, int]:
    return area.bottom - area.top, area.right - area.left


_READERS = {GAIN_MAP: _gain_map, VIGNETTE: _vignette, POLYNOMIAL: _polynomial}
