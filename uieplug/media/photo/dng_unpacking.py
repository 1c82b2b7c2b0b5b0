"""The two codings that LibRaw cannot unpack, as a DNG that it can: JPEG XL, and GoPro's GPR."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np

from uieplug.errors import FileError
from uieplug.media.photo import tiff_tags as tiff
from uieplug.media.photo.dng import GOPRO_VC5, JPEG_XL, Dng
from uieplug.media.photo.exif import values_of
from uieplug.media.photo.ifd import LONG, SHORT, Structure
from uieplug.media.photo.suffixes import GPR_PROGRAM
from uieplug.media.pixels import Pixels, bytes_of, check_size
from uieplug.runtime import threads

TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_SIZES = range(322, 326)
WHITE_LEVEL, PRIVATE_DATA, ROW_INTERLEAVE, COLUMN_INTERLEAVE = 50717, 50740, 50975, 52547
SECONDS_FOR_GPR = 300


def unpacked(dng: Dng, data: bytes) -> bytes:
    """`data` itself, if it has any other coding."""
    if dng.compression == GOPRO_VC5:
        return _from_gpr(data)
    return _with_samples(dng, _from_jpeg_xl(dng, data)) if dng.compression == JPEG_XL else data


def _from_gpr(data: bytes) -> bytes:
    if not (program := shutil.which(GPR_PROGRAM)):
        raise FileError(
            f"GoPro's GPR needs {GPR_PROGRAM} on the PATH; its source is at github.com/gopro/gpr"
        )
    # It takes only files, and tells their kinds by their names.
    with TemporaryDirectory(prefix="uieplug-") as folder:
        packed, plain = Path(folder, "photo.gpr"), Path(folder, "photo.dng")
        packed.write_bytes(data)
        command = [str(Path(program).absolute()), "-i", packed.name, "-o", plain.name]
        try:
            subprocess.run(
                command, cwd=folder, capture_output=True, check=True, timeout=SECONDS_FOR_GPR
            )
            return plain.read_bytes()
        except (subprocess.SubprocessError, FileNotFoundError) as error:
            raise FileError(f"damaged or unknown GPR: {GPR_PROGRAM} cannot unpack it") from error


def _from_jpeg_xl(dng: Dng, data: bytes) -> Pixels:
    width, height, count = map(dng.number, (tiff.WIDTH, tiff.HEIGHT, tiff.SAMPLES))
    check_size(width, height)
    across = dng.number(TILE_WIDTH, width)
    down = min(dng.number(TILE_HEIGHT, dng.number(tiff.STRIP_ROWS, height)), height)
    offsets = dng.numbers(TILE_OFFSETS) or dng.numbers(tiff.STRIP_OFFSETS)
    sizes = dng.numbers(TILE_SIZES) or dng.numbers(tiff.STRIP_SIZES)
    is_float = dng.number(tiff.SAMPLE_FORMAT) == tiff.FLOAT
    dtype = dng.structure.order + ("f4" if is_float else "u2")
    samples = np.empty((height, width, min(count or 1, 4)), dtype)

    def decode(piece: tuple[tuple[int, int], float, float]) -> None:
        (top, left), offset, size = piece
        stream = data[int(offset) : int(offset + size)]
        if len(stream) < size:
            raise FileError("damaged DNG: it is cut off")
        tile = np.atleast_3d(imagecodecs.jpegxl_decode(stream, 0, numthreads=share))
        samples[top : top + down, left : left + across] = tile[: height - top, : width - left]

    corners = product(range(0, height, down), range(0, width, across))
    share = max(1, threads.count() // max(1, len(offsets)))
    with ThreadPoolExecutor(threads.count()) as pool:
        list(pool.map(decode, zip(corners, offsets, sizes, strict=True)))
    # A mosaic packs better with each colour's samples side by side.
    for axis, tag in enumerate((ROW_INTERLEAVE, COLUMN_INTERLEAVE)):
        if (fields := dng.number(tag)) > 1:
            stored_order = np.argsort(np.arange(samples.shape[axis]) % fields, kind="stable")
            samples = samples.take(np.argsort(stored_order), axis)
    return samples


def _with_samples(dng: Dng, samples: Pixels) -> bytes:
    """A DNG of one directory and one uncompressed strip."""
    new, (height, _, count) = Structure(dng.structure.empty_header()), samples.shape
    stale = TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_SIZES, ROW_INTERLEAVE, COLUMN_INTERLEAVE
    tags = {tag: entry for tag, entry in values_of(dng.tags).items() if tag not in stale}
    for tag in (PRIVATE_DATA, 330, tiff.PREDICTOR):  # the first two point into the old file
        tags.pop(tag, None)
    if samples.dtype.kind == "u":  # by default it follows the number of bits
        white = 2 ** min(dng.number(tiff.BITS), 16) - 1
        tags.setdefault(WHITE_LEVEL, new.numbers(LONG, *[white] * count))
    tags |= {
        tiff.BITS: new.numbers(SHORT, *[8 * samples.itemsize] * count),
        tiff.COMPRESSION: new.numbers(SHORT, tiff.UNCOMPRESSED),
        tiff.STRIP_ROWS: new.numbers(LONG, height),
        tiff.STRIP_SIZES: new.numbers(LONG, samples.nbytes),
    }

    def header(strip_offset: int) -> bytes:
        strip = {tiff.STRIP_OFFSETS: new.numbers(LONG, strip_offset)}
        return Structure(new.data).finish(tags | strip)

    return b"".join([header(len(header(0))), bytes_of(samples)])
