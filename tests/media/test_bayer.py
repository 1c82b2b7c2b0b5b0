"""A machine-vision camera's mosaics."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from tests.support import cli, psnr, save, scene
from uieplug.errors import FileError
from uieplug.media.bayer import refuse_mosaic
from uieplug.media.photo.formats import read_photo

pytestmark = pytest.mark.usefixtures("here")

SCENE = cv2.GaussianBlur(scene(160, 128), (0, 0), 1)


def mosaic(pattern, pixels=SCENE):
    out = np.empty(pixels.shape[:2], pixels.dtype)
    for place, letter in enumerate(pattern):
        site = np.s_[place // 2 :: 2, place % 2 :: 2]
        out[site] = pixels[site][..., "RGB".index(letter)]
    return out


@pytest.mark.parametrize(
    ("pattern", "name", "result"),
    [("RGGB", "a.pgm", "a.ppm"), ("BGGR", "a.png", "a.png"), ("GRBG", "a.bmp", "a.bmp")],
)
def test_it_is_named_with_its_likely_patterns_and_then_developed(pattern, name, result):
    source = save(Path(name), mosaic(pattern))
    said = cli("enhance", source, "-o", "out", status=1).output
    assert "Bayer mosaic" in said and pattern in said and not list(Path("out").glob("a.*"))
    cli("enhance", source, "-o", "out", "--bayer", pattern.lower(), "--strength", 0, "--compare")
    assert psnr(read_photo(Path("out", result)).pixels, SCENE) > 38


def test_a_16_bit_tiff_that_calls_itself_a_mosaic():
    tifffile.imwrite("a.tif", mosaic("GBRG", SCENE.astype("u2") * 257), photometric="cfa")
    assert "GRBG or GBRG" in cli("enhance", "a.tif", "-o", "b.tif", status=1).output
    cli("enhance", "a.tif", "-o", "b.tif", "--bayer", "GBRG", "--strength", 0)
    assert psnr(tifffile.imread("b.tif") / 257, SCENE) > 38


@pytest.mark.parametrize("mode", ["--consistent", "--survey"])
def test_a_dive_is_fitted_to_the_developed_photos_and_again_for_another_pattern(mode):
    for number in range(3):
        pixels = np.roll(SCENE, 8 * number, 1)
        save(Path(f"raw/{number}.png"), mosaic("RGGB", pixels))
        save(Path(f"rgb/{number}.png"), pixels)
    cli("enhance", "rgb", "-o", "wanted", mode)
    cli("enhance", "raw", "-o", "out", mode, "--bayer", "BGGR")
    cli("enhance", "raw", "-o", "out", mode, "--bayer", "RGGB", status=1)
    cli("enhance", "raw", "-o", "out", mode, "--bayer", "RGGB", "--overwrite")
    assert psnr(*(read_photo(Path(each, "1.png")).pixels for each in ("out", "wanted"))) > 28


def test_a_dive_of_mosaics_keeps_its_correction_when_photos_are_added():
    words = "enhance", "raw", "-o", "out", "--consistent", "--bayer", "RGGB"
    save(Path("raw/0.png"), mosaic("RGGB"))
    cli(*words)
    fitted = Path("out/.uieplug/correction.json").read_bytes()
    save(Path("raw/1.png"), mosaic("RGGB", SCENE // 2))
    assert "1 written, 1 finished before" in cli(*words).output
    assert Path("out/.uieplug/correction.json").read_bytes() == fitted


def test_a_clip_of_mosaics():
    with av.open("a.avi", "w") as file:
        video = file.add_stream("rawvideo", 25, width=160, height=128, pix_fmt="gray")
        for _ in range(3):
            file.mux(video.encode(av.VideoFrame.from_ndarray(mosaic("GRBG"), "gray")))
    assert "Bayer mosaic" in cli("enhance", "a.avi", "-o", "a.mp4", status=1).output
    cli("enhance", "a.avi", "-o", "a.mp4", "--bayer", "GRBG", "--strength", 0, "--consistent")
    with av.open("a.mp4") as file:
        frames = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    assert len(frames) == 3 and psnr(frames[2], SCENE) > 32


def test_grey_pictures_are_not_taken_for_mosaics_but_a_noisy_mosaic_is():
    grey, draws = SCENE[..., 1], np.random.default_rng(0)
    columns, lines = np.tile([0, 30], 80), np.tile([0, 30], 64)[:, None]
    dithered = np.array(Image.fromarray(grey).convert("1"), np.uint8) * 255
    noise = draws.integers(256, size=grey.shape)
    for plane in (
        data.camera(),
        data.brick(),
        data.text(),
        grey + columns,
        grey + lines,
        dithered,
        noise,
    ):
        refuse_mosaic(plane)
    with pytest.raises(FileError, match="RGGB or BGGR"):
        refuse_mosaic(mosaic("RGGB") / 4 + draws.normal(0, 3, grey.shape))
