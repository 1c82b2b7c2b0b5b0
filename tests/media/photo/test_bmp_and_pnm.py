"""The formats of machine-vision cameras."""

import re
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.media import profiles
from tests.media.files import enhanced, said, written
from tests.support import cli, files_in, pixels_of, psnr, save, scene
from uieplug.errors import FileError
from uieplug.media.photo.base import Metadata, Photo
from uieplug.media.photo.formats import decode_photo, encode_photo, read_photo

ODD = scene(97, 63)  # its rows need padding


def copied(source, suffix=None):
    return enhanced(source, suffix, "--strength", 0)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.bmp", mode) for mode in ("RGB", "L", "P", "1")),
        *(("a.ppm", "RGB"), ("a.pgm", "L"), ("a.pnm", "RGB"), ("a.pnm", "1")),
    ],
)
def test_exact_pixels_in_the_same_format(tmp_path, name, mode):
    image = Image.fromarray(ODD).convert(mode)
    image.save(tmp_path / name)
    result = Image.open(copied(tmp_path / name))
    assert result.format == Image.open(tmp_path / name).format
    assert np.array_equal(result.convert("RGB"), image.convert("RGB"))
    assert result.mode == "L" or mode != "L"


def test_a_folder_of_them_is_enhanced(tmp_path):
    for name in ("a.BMP", "b.ppm"):
        save(tmp_path / "in" / name)
    Image.fromarray(ODD).convert("1").save(tmp_path / "in/c.pbm")
    cli("enhance", tmp_path / "in", "-o", tmp_path / "out")
    assert {"a.BMP", "b.ppm", "c.pgm"} <= set(files_in(tmp_path / "out"))
    expected = pixels_of(enhanced(save(tmp_path / "a.png")))
    assert all(
        np.array_equal(pixels_of(tmp_path / "out" / n), expected) for n in ("a.BMP", "b.ppm")
    )


@pytest.mark.parametrize("alpha", [None, ODD[..., 0]])
def test_a_bmp_keeps_alpha_profile_and_resolution(tmp_path, alpha):
    metadata = Metadata(icc=profiles.display_p3(), dots_an_inch=(300, 150))
    source = written(tmp_path / "a.bmp", encode_photo(Photo(ODD, alpha, metadata=metadata), ".bmp"))
    result = copied(source)
    assert np.array_equal(Image.open(result), ODD if alpha is None else np.dstack([ODD, alpha]))
    assert np.array_equal(cv2.imread(str(result))[..., ::-1], ODD)
    assert read_photo(result).metadata == metadata


def bmp(width, height, bits, compression, extra, body):
    header = struct.pack("<IiiHHII16x", 40, width, height, 1, bits, compression, len(body))
    start = 54 + len(extra)
    return struct.pack("<2sI4xI", b"BM", start + len(body), start) + header + extra + body


def test_run_lengths_and_rows_from_the_top():
    palette = b"\x03\x02\x01\0\x06\x05\x04\0".ljust(1024, b"\0")
    runs = bmp(3, 2, 8, 1, palette, b"\3\0\0\0\3\1\0\1")
    from_the_top = bmp(3, -2, 8, 0, palette, b"\1\1\1\0\0\0\0\0")
    for data in (runs, from_the_top):
        assert decode_photo(data, ".bmp").pixels.tolist() == [[[4, 5, 6]] * 3, [[1, 2, 3]] * 3]


def test_a_fourth_byte_that_is_padding_hides_nothing():
    body = np.dstack([ODD[::-1, :, ::-1], ODD[..., :1] * 0]).tobytes()
    unnamed = bmp(97, 63, 32, 3, struct.pack("<3I", 255 << 16, 255 << 8, 255), body)
    for data in (unnamed, encode_photo(Photo(ODD, ODD[..., 0] * 0), ".bmp")):
        photo = decode_photo(data, ".bmp")
        assert photo.alpha is None and np.array_equal(photo.pixels, ODD)


@pytest.mark.parametrize("top", [15, 255, 1000, 4095, 65535])
@pytest.mark.parametrize("is_plain", [False, True])
def test_pnm_has_any_white_and_keeps_its_comments(tmp_path, top, is_plain):
    samples = (scene() / 255 * top).round().astype(">u2" if top > 255 else "u1")
    samples[0, 0, 0] = 10  # a line feed, which is not part of the header
    body = " ".join(map(str, samples.flat)).encode() if is_plain else samples.tobytes()
    header = b"P%d\r\n# exposure 4 ms\r\n96 64 # t=12\n%d\n" % (3 if is_plain else 6, top)
    source = written(tmp_path / "a.ppm", header + body)
    pixels = read_photo(source).pixels
    assert np.abs(pixels - samples / top * np.iinfo(pixels.dtype).max).max() <= 0.5
    start = b"P6\n# exposure 4 ms\n# t=12\n96 64\n%d\n" % max(top, 255)
    result = re.sub(rb"# uieplug:.*\n", b"", copied(source).read_bytes())
    assert result == start + (samples if top > 255 else pixels).tobytes()
    assert said(source, ".png").startswith("its PNM comments")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"P6 4 4 255\n" + bytes(47), "cut off"),
        (b"P5 4 4 4095\n" + bytes(31), "cut off"),
        (b"P2 2 2 255\n1 2 # 3\n4", "cut off"),
        (b"P5 1 1 0\n\0", "its white is 0"),
        (b"P5 60000 60000 255\n", "over the limit"),
        (b"P5 #" + b"#" * 100_000, "header"),
        (2 * b"P5 1 1 255\n\7", "several pictures"),
        (bmp(8, 8, 24, 0, b"", bytes(100)), "damaged BMP"),
        (bmp(8, 8, 8, 1, bytes(1024), b"\x08\0\0\0"), "damaged BMP"),
        (bmp(60000, 60000, 8, 1, bytes(1024), b"\0\1"), "over the limit"),
        (bmp(1, 1, 2, 0, bytes(16), bytes(4)), "2 bits a pixel"),
        (bmp(1, 1, 0, 5, b"", bytes(99)), "around a JPEG or PNG"),
        (bmp(1, 1, 32, 3, struct.pack("<3I", 1023 << 20, 1023 << 10, 1023), bytes(4)), "8 bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_give_their_reason(data, reason, capfd):
    with pytest.raises(FileError, match=reason):
        decode_photo(data, ".pnm")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", [".bmp", ".ppm"])
def test_other_formats_become_srgb_and_name_their_tags(tmp_path, suffix):
    exif = Image.Exif()
    exif[274] = 6
    source = save(tmp_path / "a.png", exif=exif, icc_profile=profiles.display_p3())
    assert said(source, suffix).startswith("its EXIF; its orientation")
    result = pixels_of(tmp_path / f"result-a{suffix}")
    expected = profiles.converted(scene(), profiles.display_p3(), profiles.SRGB)
    assert psnr(result, expected) > 45 > psnr(result, scene())


def test_grey_and_colour_go_by_the_suffix(tmp_path):
    assert encode_photo(Photo.from_channels(ODD[..., 0]), ".ppm").startswith(b"P6")
    with pytest.raises(FileError, match="PGM cannot hold colour"):
        encode_photo(Photo(ODD), ".pgm")
    with pytest.raises(FileError, match="transparency"):
        encode_photo(Photo(ODD, ODD[..., 0]), ".ppm")
