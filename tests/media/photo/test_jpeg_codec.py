"""Both ways to a JPEG's pixels, whichever this Python would take."""

import base64
import io
import struct
from functools import partial

import imagecodecs
import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from tests.support import psnr, scene
from uieplug.errors import FileError
from uieplug.media.photo import jpeg_codec
from uieplug.media.photo.base import Photo
from uieplug.media.photo.carrying import ready_for
from uieplug.media.photo.formats import decode_photo, encode_photo
from uieplug.runtime import threads

# Ramps of 32×16 pixels, from `cjpeg -arithmetic -sample 4x2 -quality 90`.
ARITHMETIC = base64.b64decode(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAMCAgMCAgMDAwMEAwMEBQgFBQQEBQoHBwYIDAoMDAsKCwsNDhIQDQ4RDgsL"
    "EBYQERMUFRUVDA8XGBYUGBIUFRT/2wBDAQMEBAUEBQkFBQkUDQsNFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQU"
    "FBQUFBQUFBQUFBQUFBQUFBQUFBT/yQARCAAQACADAUIAAhEBAxEB/8wACgAQEAUBEBEF/9oADAMBAAIRAxEAPwD/AN1a"
    "whutN7yZ948hNRB4zigKI7vdIKZVb4mi1e7uKPoR2ptWWNCugEM99GS+AoDK4Zp7WQI0BfT/2Q=="
)


@pytest.fixture(autouse=True, params=["simplejpeg", "imagecodecs"])
def library(request, monkeypatch):
    pytest.importorskip(request.param)
    monkeypatch.setattr(jpeg_codec, "HAS_SIMPLEJPEG", request.param == "simplejpeg")


def saved(mode="RGB", **settings):
    file = io.BytesIO()
    Image.fromarray(scene(400, 300)).convert(mode).save(file, "JPEG", quality=98, **settings)
    return file.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("progressive", [False, True])
def test_sound_and_padded_files_give_pillows_pixels(mode, progressive):
    data = saved(mode, progressive=progressive)
    expected = np.array(Image.open(io.BytesIO(data)).convert("RGB"))
    for stream in (data, data[:-2] + bytes(5000) + data[-2:], data + b"trailer"):
        assert np.array_equal(jpeg_codec.decode(stream, "RGB"), expected)


@pytest.mark.parametrize("harm", ["cut", "hole", "zeros"])
def test_damage_is_noticed(harm):
    data = saved()
    at = len(data) // 3
    rest = {"cut": b"", "hole": data[at + 4096 :], "zeros": bytes(16384) + data[at + 16384 :]}
    with pytest.raises(ValueError):
        jpeg_codec.decode(data[:at] + rest[harm], "RGB")


@pytest.mark.parametrize(("name", "code"), [("444", 0), ("422", 1), ("420", 2), ("440", -1)])
def test_subsampling_is_written_and_read(name, code):
    data = jpeg_codec.encode(scene(), 95, name)
    picture = Image.open(io.BytesIO(data))
    assert JpegImagePlugin.get_sampling(picture) == code and psnr(picture, scene()) > 35
    header = data[data.index(b"\xff\xc0") + 4 :][:15]
    assert jpeg_codec.subsampling_of(header) == name


def test_grey_stays_grey():
    grey = scene()[..., 1:2].copy()
    picture = Image.open(io.BytesIO(encode_photo(Photo.from_channels(grey), ".jpg")))
    assert picture.mode == "L" and psnr(picture, grey[..., 0]) > 35


@pytest.mark.parametrize("name", [*jpeg_codec.SUBSAMPLINGS, "grey"])
def test_strips_give_the_whole_pictures_pixels_on_any_number_of_cores(name, monkeypatch):
    picture = scene(203, 341) if name != "grey" else scene(203, 341)[..., 1:2].copy()
    encode = partial(jpeg_codec.encode, picture, 90, name.replace("grey", "420"))
    whole = encode()
    monkeypatch.setattr(jpeg_codec, "STRIP_PIXELS", 32 * 203)
    with threads.limited_to(1):
        spliced = encode()
    with threads.limited_to(3):
        assert encode() == spliced
    assert b"\xff\xd7" in spliced and b"\xff\xd7" not in whole
    assert np.array_equal(
        jpeg_codec.decode(spliced, "RGB"), Image.open(io.BytesIO(whole)).convert("RGB")
    )


def sampled(*factors):
    """Three grey JPEGs' scans under one frame header, which can then state any sampling."""
    planes = Image.fromarray(scene(400, 300)).convert("YCbCr").split()
    (width, height), most, scans = planes[0].size, np.max(factors, axis=0), b""
    frame = struct.pack(">HHBHHB", 0xFFC0, 17, 8, height, width, 3)
    for number, (plane, factor) in enumerate(zip(planes, factors, strict=True), 1):
        size = -(-np.multiply(plane.size, factor) // most)
        grey = imagecodecs.jpeg8_encode(np.array(plane.resize(tuple(size))), 98)
        tables, scan = grey[:-2].split(b"\xff\xda\0\x08\1\1")
        frame += bytes([number, 16 * factor[0] + factor[1], 0])
        scans += b"\xff\xda\0\x08\1" + bytes([number]) + scan
    at = tables.index(b"\xff\xc0")
    return tables[:at] + frame + tables[at + 13 :] + scans + b"\xff\xd9"


def rare(kind):
    """A file that TurboJPEG does not take, and the bits of its samples."""
    if kind in ("4:1:0", "mixed"):
        return sampled((4, 2), (1, 1), (1, 1) if kind == "4:1:0" else (2, 1)), 8
    bits, settings = (12, {}) if kind == "12 bits" else (16, {"outcolorspace": "RGB"})
    samples = (scene(400, 300) / 255 * (2**bits - 1)).round().astype(np.uint16)
    return imagecodecs.jpeg8_encode(
        samples, 98, bitspersample=bits, lossless=bits > 12, **settings
    ), bits


@pytest.mark.parametrize("kind", ["4:1:0", "mixed", "12 bits", "lossless"])
def test_rare_kinds_are_read_keep_their_depth_and_show_their_damage(kind):
    data, bits = rare(kind)
    photo = decode_photo(data, ".jpg")
    assert psnr(photo.channels(np.uint8), scene(400, 300)) > 27
    result = decode_photo(encode_photo(photo, ".jpg"), ".jpg")
    assert result.stored_white == 2**bits - 1
    assert psnr(result.channels(np.uint8), photo.channels(np.uint8)) > 38
    assert np.array_equal(result.pixels, photo.pixels) == (kind == "lossless")
    at = len(data) // 3
    for rest in (b"", data[at + 8192 :], data[at // 2 :]):
        with pytest.raises(FileError, match="damaged JPEG"):
            decode_photo(data[:at] + rest, ".jpg")


def test_sixteen_bits_of_another_format_make_an_ordinary_jpeg():
    png = encode_photo(decode_photo(rare("lossless")[0], ".jpg"), ".png")
    jpeg = encode_photo(ready_for(decode_photo(png, ".png"), ".jpg"), ".jpg")
    assert psnr(Image.open(io.BytesIO(jpeg)), scene(400, 300)) > 35


def test_arithmetic_coding():
    pixels = jpeg_codec.decode(ARITHMETIC, "RGB").astype(int)
    assert np.abs(pixels[8, 16] - [128, 128, 127]).max() < 24 and pixels[8, 28, 0] > 200


@pytest.mark.parametrize("rows", [0, 1])
def test_a_whole_picture_needs_no_last_marker(rows):
    data = saved(restart_marker_rows=rows)
    assert np.array_equal(jpeg_codec.decode(data[:-2], "RGB"), jpeg_codec.decode(data, "RGB"))
    for stream in (data[:-40], data[:-4000] + bytes(8000), saved(progressive=True)[:-2]):
        with pytest.raises(ValueError):
            jpeg_codec.decode(stream, "RGB")


@pytest.mark.parametrize(("at_least", "side"), [(400, 400), (201, 400), (200, 200), (1, 50)])
def test_a_smaller_picture_where_that_is_enough(at_least, side):
    longest = max(decode_photo(saved(), ".jpg", at_least).pixels.shape)
    assert longest == (side if jpeg_codec.HAS_SIMPLEJPEG else 400)
