"""A photo in each format, from file to file, beside a library that only decodes and encodes it."""

import io
import shutil
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import rawpy
import tifffile
from PIL import Image

import uieplug
from benchmarks.test_jobs import QUALITY, real
from tests.media import profiles
from tests.media.photo.test_dng import AT_POINTS, gain_map, jpeg_xl_dng, opcodes
from tests.media.photo.test_raw import BALANCED, dng
from tests.media.photo.test_tiff_kinds import by_hand
from tests.media.test_bayer import mosaic
from uieplug.jobs.run import Job
from uieplug.jobs.run import run as run_job
from uieplug.jobs.settings import Settings
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo
from uieplug.outputs.events import Finished
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit

UNPACKED, LOSSLESS = [cv2.IMWRITE_TIFF_COMPRESSION, 1], [cv2.IMWRITE_WEBP_QUALITY, 101]
LOSSY = [cv2.IMWRITE_WEBP_QUALITY, 95]


def finer(pixels, bits=16):
    """Noise fills the lower bits, as it does in a developed RAW file."""
    noise = np.random.default_rng(0).integers(2 ** (bits - 8), size=pixels.shape, dtype=np.uint16)
    return (pixels.astype(np.uint16) << (bits - 8)) + noise


def light(pixels):
    return (finer(pixels) / np.float32(65535)) ** 2.2


def covered(pixels):
    """An ellipse, as a survey's mosaic fills only part of its frame."""
    down, across = np.ogrid[-1 : 1 : len(pixels) * 1j, -1 : 1 : pixels.shape[1] * 1j]
    return np.hypot(down, across) < 1


def by_opencv(change=np.asarray, settings=()):
    return lambda path, rgb: cv2.imwrite(str(path), change(rgb[..., ::-1]), settings)


def by_pillow(mode="RGB", profile=bytes, **settings):
    def write(path, rgb):
        Image.fromarray(rgb).convert(mode).save(path, icc_profile=profile(), **settings)

    return write


def twelve_bit_jpeg(path, rgb):
    path.write_bytes(imagecodecs.jpeg8_encode(finer(rgb, 12), 95, bitspersample=12))


def packed_tiff(path, rgb):
    first, second = finer(rgb, 12).reshape(-1, 2).T
    strip = np.stack([first >> 4, first << 4 | second >> 8, second], 1).astype(np.uint8)
    by_hand(path, strip.tobytes(), *rgb.shape[:2], _258=[12] * 3, _262=[2], _277=[3])


def masked_tiff(path, rgb):
    with tifffile.TiffWriter(path) as file:
        settings = {"compression": "zlib", "tile": (256, 256), "metadata": None}
        file.write(rgb * covered(rgb)[..., None], predictor=True, **settings)
        file.write(covered(rgb), photometric="mask", subfiletype=4, **settings)


def no_data_tiff(path, rgb):
    pixels, tags = rgb.clip(1) * covered(rgb)[..., None], [(42113, "s", 0, "0")]
    tifffile.imwrite(path, pixels, compression="lzw", predictor=True, extratags=tags)


def heic(path, rgb):
    picture = pillow_heif.from_bytes("RGB", rgb.shape[1::-1], rgb.tobytes())
    picture.save(path, quality=50, enc_params={"preset": "ultrafast"})


def avif(path, rgb, bits=8):
    pixels = rgb if bits == 8 else finer(rgb, bits)
    settings = {"speed": 10, "bitspersample": bits, "pixelformat": "yuv420"}
    path.write_bytes(imagecodecs.avif_encode(pixels, 75, **settings))


def jpeg_xl(path, rgb, quality=90, change=np.asarray, codes=None):
    photo = Photo(change(rgb), colour_codes=codes)
    path.write_bytes(encode_photo(photo, ".jxl", quality))


def shaded_dng(path, rgb):
    """As a GoPro or a phone writes it: four gain maps, a crop and a baseline exposure."""
    height, width, _ = rgb.shape
    places = (0, 0), (0, 1), (1, 0), (1, 1)
    maps = [gain_map(AT_POINTS[..., :1], *at, step=2, size=(height, width)) for at in places]
    crop = (50719, "H", 2, (8, 8)), (50720, "H", 2, (width - 16, height - 16))
    dng(path, light(rgb) / 2, [BALANCED, opcodes(51009, *maps), *crop, (50730, "2i", 1, (1, 4))])


def tiled_dng(path, rgb):
    jpeg_xl_dng(path, np.uint16(65535 * light(rgb)), tile=(512, 512))


def opencv(source, out, settings=()):
    assert cv2.imwrite(str(out), cv2.imread(str(source), cv2.IMREAD_UNCHANGED), settings)


def libjpeg(source, out):
    pixels = imagecodecs.jpeg8_decode(source.read_bytes())
    out.write_bytes(imagecodecs.jpeg8_encode(pixels, 95, bitspersample=12))


def libheif(source, out):
    assert cv2.imwrite(str(out), np.asarray(pillow_heif.open_heif(source, bgr_mode=True)), QUALITY)


def libraw(source, out):
    with rawpy.imread(io.BytesIO(source.read_bytes())) as raw:
        assert cv2.imwrite(str(out), raw.postprocess(output_bps=16, no_auto_bright=True))


def libavif(source, out, bits=8):
    pixels = imagecodecs.avif_decode(source.read_bytes(), numthreads=1)
    settings = {"speed": 9, "bitspersample": bits, "pixelformat": "yuv420", "numthreads": 1}
    out.write_bytes(imagecodecs.avif_encode(pixels, 90, **settings))


def libjxl(source, out, level=95, effort=3):
    pixels = imagecodecs.jpegxl_decode(source.read_bytes(), 0, numthreads=1)
    out.write_bytes(imagecodecs.jpegxl_encode(pixels, level, effort=effort, numthreads=1))


def libjxl_then_libraw(source, out):
    """LibRaw cannot unpack it, so tifffile does."""
    with tifffile.TiffFile(source) as file:
        samples = file.pages[0].pages[0].asarray(maxworkers=1)
    libraw(jpeg_xl_dng(out.with_suffix(".dng"), samples, compression=1, compressionargs=None), out)


def opencv_demosaicing(source, out):
    mosaic = cv2.imread(str(source), cv2.IMREAD_UNCHANGED)
    assert cv2.imwrite(str(out), cv2.demosaicing(mosaic, cv2.COLOR_BayerRGGB2BGR_EA))


class Format(NamedTuple):
    suffix: str
    write: Callable = by_opencv()
    rival: Callable = opencv
    """Set for a like file size."""
    result_suffix: str = ""
    rounds: int = 5
    bayer: str | None = None


as_jpeg, grey = partial(opencv, settings=QUALITY), lambda bgr: bgr[..., 1]
FORMATS = {
    "JPEG": Format(".jpg", by_opencv(settings=QUALITY), as_jpeg),
    "JPEG in Display P3": Format(
        ".jpg", by_pillow("RGB", profiles.display_p3, quality=95), as_jpeg
    ),
    "JPEG with a table for a profile": Format(
        ".jpg", by_pillow("RGB", profiles.camera, quality=95), as_jpeg
    ),
    "CMYK JPEG": Format(".jpg", by_pillow("CMYK", quality=95), as_jpeg),
    "12-bit JPEG": Format(".jpg", twelve_bit_jpeg, libjpeg),
    "PNG": Format(".png"),
    "PNG with transparency": Format(
        ".png", by_opencv(lambda bgr: np.dstack([bgr, np.uint8(255) * covered(bgr)]))
    ),
    "16-bit PNG": Format(".png", by_opencv(finer)),
    "TIFF": Format(".tif"),
    "16-bit TIFF": Format(".tif", by_opencv(finer)),
    "Grey 16-bit TIFF": Format(".tif", by_opencv(lambda bgr: finer(grey(bgr)))),
    "Packed 12-bit TIFF": Format(".tif", packed_tiff),
    "YCbCr TIFF": Format(".tif", by_pillow("YCbCr", compression="packbits")),
    "CMYK TIFF": Format(".tif", by_pillow("CMYK", compression="tiff_lzw")),
    "TIFF with a mask": Format(".tif", masked_tiff),
    "TIFF with a no-data value": Format(".tif", no_data_tiff),
    "Float TIFF": Format(".tif", by_opencv(light, UNPACKED), partial(opencv, settings=UNPACKED)),
    "BMP": Format(".bmp"),
    "PPM": Format(".ppm"),
    "16-bit PGM": Format(".pgm", by_opencv(lambda bgr: finer(grey(bgr)))),
    "WebP": Format(".webp", by_opencv(settings=LOSSY), partial(opencv, settings=LOSSY), rounds=3),
    "Lossless WebP": Format(
        ".webp",
        by_pillow(lossless=True, method=0, quality=0),
        partial(opencv, settings=LOSSLESS),
        rounds=1,
    ),
    "HEIC": Format(".heic", heic, libheif, ".jpg", rounds=3),
    "RAW": Format(".dng", lambda path, rgb: dng(path, light(rgb)), libraw, ".tif", rounds=3),
    "RAW with shading maps": Format(".dng", shaded_dng, libraw, ".tif", rounds=3),
    "RAW in JPEG XL tiles": Format(".dng", tiled_dng, libjxl_then_libraw, ".tif", rounds=3),
    "AVIF": Format(".avif", avif, libavif, rounds=3),
    "10-bit AVIF": Format(".avif", partial(avif, bits=10), partial(libavif, bits=10), rounds=3),
    "JPEG XL": Format(".jxl", jpeg_xl, libjxl, rounds=3),
    "16-bit JPEG XL in Display P3": Format(
        ".jxl", partial(jpeg_xl, change=finer, codes=(12, 13)), libjxl, rounds=3
    ),
    "Lossless JPEG XL": Format(
        ".jxl", partial(jpeg_xl, quality=None), partial(libjxl, level=101, effort=2), rounds=3
    ),
    "Bayer TIFF": Format(
        ".tif", by_opencv(lambda bgr: finer(mosaic("BGGR", bgr))), opencv_demosaicing, bayer="RGGB"
    ),
}


@pytest.fixture(scope="module")
def photo():
    return np.array(Image.open(real("camera/2024_10_08_10-37-22.JPG")).crop((0, 0, 4000, 3000)))


@pytest.mark.parametrize("name", FORMATS)
def test_format(race, photo, tmp_path, name):
    suffix, write, rival, result_suffix, rounds, bayer = FORMATS[name]
    source, out = tmp_path / f"in{suffix}", tmp_path / f"out{result_suffix or suffix}"
    write(source, photo)
    settings = Settings(Edit(bayer=bayer))
    job = Job(list_tasks([source], out, None, False), settings, overwrite=True)
    enhancer = uieplug.load().with_edit(settings.edit)

    def ours():
        assert Finished(str(source), out, is_new=True) in list(run_job(job, enhancer))

    contenders = {"native": ours, "its codec": partial(rival, source, out)}
    race(f"{name}, 12 megapixels", contenders, threads=1, rounds=rounds)
    shutil.rmtree(tmp_path)
