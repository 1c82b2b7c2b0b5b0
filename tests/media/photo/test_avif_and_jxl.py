"""AVIF, JPEG XL and Insta360's JPEG, checked with other programs than those that write them."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.media import profiles
from tests.media.files import encoded, enhanced, png, said, written, xmp
from tests.support import psnr, run, save, scene
from uieplug.errors import FileError
from uieplug.media.colour import space as colour
from uieplug.media.photo.base import Photo
from uieplug.media.photo.display import on_screen
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.photo.spaces import colour_space

pytestmark = pytest.mark.usefixtures("here")

both = pytest.mark.parametrize("suffix", [".avif", ".jxl"])
DEEP = np.uint16(scene() * 256.9)


def stored(suffix, photo, quality=None):
    return written(Path(f"a{suffix}"), encode_photo(photo, suffix, quality))


@pytest.fixture
def cjxl(program):
    def pack(source, *words):
        run(program("cjxl"), source, "packed.jxl", "-e", 3, *words)
        return Path("packed.jxl")

    return pack


@both
def test_metadata_goes_in_and_comes_out(suffix, exiftool):
    source = save(Path("a.jpg"), icc_profile=profiles.display_p3())
    exiftool.write(source, "-GPSLatitude=4", "-FocalLength=15", "-XMP:Title=reef")
    result = enhanced(enhanced(source, suffix, "--strength", 0))
    wanted = {"GPS:GPSLatitude": 4, "ExifIFD:FocalLength": 15, "XMP-dc:Title": "reef"}
    for each in (result, enhanced(result, ".jpg", "--strength", 0)):
        tags = exiftool(each)
        assert {key: tags.get(key) for key in wanted} == wanted and "XMP-uieplug:Method" in tags
    assert colour.agree(colour_space(read_photo(result)), colour.from_codes(12, 13))
    assert psnr(read_photo(result).pixels, read_photo(enhanced(source)).pixels) > 30
    assert "GPS:GPSLatitude" not in exiftool(enhanced(result, None, "--strip-metadata"))


@both
@pytest.mark.parametrize("turn", range(1, 9))
def test_it_is_shown_the_same_way_up(suffix, turn):
    exif = Image.Exif()
    exif[274] = turn
    source = save(Path("a.png"), exif=exif)
    shown = np.array(ImageOps.exif_transpose(Image.open(source)))
    result = stored(suffix, read_photo(source))
    if suffix == ".avif":
        assert psnr(np.array(ImageOps.exif_transpose(Image.open(result))), shown) > 50
    assert np.array_equal(on_screen(read_photo(result)), shown)


@both
def test_lossless_stays_so_with_its_alpha(suffix):
    rgba = np.dstack([scene(), scene()[..., 1]])
    encode = imagecodecs.avif_encode if suffix == ".avif" else imagecodecs.jpegxl_encode
    result = enhanced(written(Path(f"a{suffix}"), encode(rgba)), None, "--strength", 0)
    assert np.array_equal(imagecodecs.imread(result), rgba)


@both
@pytest.mark.parametrize("codes", [(1, 13), (12, 13), (9, 16), (9, 18)])
def test_deep_and_hdr_pictures_keep_their_colours(suffix, codes):
    source = stored(suffix, Photo(DEEP, colour_codes=codes), 95)
    photo = read_photo(enhanced(source, None, "--strength", 0))
    assert photo.colour_codes == codes and photo.pixels.dtype == np.uint16
    assert psnr(photo.pixels, DEEP, 65535) > 30
    assert abs((photo.pixels - DEEP.astype(float)).mean((0, 1))).max() < 2 * 257


def test_a_jpeg_xl_of_floats_or_of_grey_with_alpha():
    for channels in (np.float32(scene() / 64 - 0.01), scene()[..., 1:]):
        photo = read_photo(stored(".jxl", Photo.from_channels(channels)))
        assert np.array_equal(photo.channels(np.uint8, np.float32), channels)


def test_a_lossless_jpeg_xl_of_10_bits_stays_so():
    samples = DEEP >> 6
    source = written(Path("a.jxl"), imagecodecs.jpegxl_encode(samples, bitspersample=10))
    assert psnr(read_photo(source).pixels, DEEP, 65535) > 55
    assert np.array_equal(imagecodecs.imread(enhanced(source, None, "--strength", 0)), samples)


def test_libjxls_own_decoder_reads_a_result(program):
    for quality, grey in ((None, False), (95, False), (None, True)):
        photo = Photo.from_channels(DEEP[..., 1] if grey else DEEP)
        run(program("djxl"), stored(".jxl", photo, quality), "a.png")
        decoded = imagecodecs.imread("a.png")
        assert psnr(np.atleast_3d(decoded), photo.samples, 65535) > (35 if quality else 99)


def test_an_avif_from_another_writer_with_its_metadata():
    exif = Image.Exif()
    exif[271], exif[274] = "Phone", 6
    data = encoded("AVIF", exif=exif, xmp=xmp('xmp:Rating="4"'), quality=90, speed=10)
    photo = read_photo(written(Path("a.avif"), data))
    assert b"Phone" in photo.metadata.exif and b"Rating" in photo.metadata.xmp
    assert psnr(on_screen(photo), np.rot90(scene(), -1)) > 33


def test_a_jpeg_xl_that_was_packed_from_a_jpeg(cjxl, exiftool):
    source = save(Path("a.jpg"), icc_profile=profiles.display_p3())
    exiftool.write(source, "-FocalLength=15", "-XMP:Title=reef")
    photo, original = read_photo(cjxl(source)), read_photo(source)
    assert np.array_equal(photo.pixels, original.pixels) and photo.metadata == original.metadata


def test_a_jpeg_xl_with_a_profile(cjxl):
    source = save(Path("a.png"), icc_profile=profiles.camera())
    photo = read_photo(cjxl(source, "-d", 0.3))
    assert psnr(on_screen(photo), on_screen(read_photo(source))) > 33
    with pytest.raises(FileError, match="convert it to PNG with djxl"):
        read_photo(cjxl(source, "-d", 0))


def test_a_jpeg_xl_with_primaries_of_its_own(cjxl):
    points = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    packed = cjxl(written(Path("a.png"), png(gAMA=(45471).to_bytes(4), cHRM=points)), "-d", 0)
    assert colour.agree(colour_space(read_photo(packed)), colour.adobe_rgb())
    assert "its colour profile (it is now sRGB)" in said(packed)
    assert psnr(read_photo(Path("result-packed.jxl")).pixels, on_screen(read_photo(packed))) > 40


def test_boxes_packed_with_brotli():
    data, packet = stored(".jxl", Photo(scene())).read_bytes(), xmp('xmp:Rating="4"')
    body = b"brobxml " + imagecodecs.brotli_encode(packet)
    source = written(Path("a.jxl"), data + struct.pack(">I", 4 + len(body)) + body)
    assert read_photo(source).metadata.xmp == packet


@both
def test_damage_animations_and_huge_sizes_are_refused(suffix):
    data = stored(suffix, Photo(scene()), 90).read_bytes()
    for length in (40, 150, len(data) // 2, len(data) - 20):
        with pytest.raises(FileError, match="damaged"):
            read_photo(written(Path(f"cut{suffix}"), data[:length]))
    encode = imagecodecs.avif_encode if suffix == ".avif" else imagecodecs.jpegxl_encode
    with pytest.raises(FileError, match="animation"):
        read_photo(written(Path(f"film{suffix}"), encode(np.stack([scene(16, 16)] * 2))))
    at = data.find(b"ispe") + 8
    huge = data[:at] + b"\0\1\0\0" * 2 + data[at + 8 :]
    huge = (
        huge
        if suffix == ".avif"
        else b"\xff\x0a" + (0xFFFFFFFE | 1 << 32 | 1 << 33 | 1 << 36).to_bytes(9, "little")
    )
    with pytest.raises(FileError, match="over the limit"):
        read_photo(written(Path(f"huge{suffix}"), huge))


def test_insta360s_stitching_data_stays_while_it_is_true():
    trailer = b"calibration, and a place" + b"8db42d694ccc418790edff439fe026bf"
    source = written(Path("a.insp"), encoded("JPEG") + trailer)
    assert said(source) == "" and enhanced(source).read_bytes().endswith(trailer)
    assert trailer not in enhanced(source, None, "--strip-metadata").read_bytes()
    assert "Insta360 stitching data" in said(source, None, "--max-size", 48)
    assert "Insta360 stitching data" in said(source, ".png")
