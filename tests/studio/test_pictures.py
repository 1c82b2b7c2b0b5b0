"""What the studio shows is what an export holds, for each kind of file."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.media import profiles
from tests.media.video.conftest import FFmpeg
from tests.studio.support import studio
from tests.support import cli, delta_e, pixels_of, save, scene
from uieplug.media.pixels import resize

EDIT = {"strength": 0.8, "exposure": 0.2, "contrast": 0.2, "warmth": 0.3, "water_blue": 0.5}
OPTIONS = [word for key, value in EDIT.items() for word in (f"--{key.replace('_', '-')}", value)]


@pytest.fixture(scope="module")
def trip(tmp_path_factory):
    return tmp_path_factory.mktemp("trip")


@pytest.fixture(scope="module")
def running(trip, tmp_path_factory):
    with studio(trip, tmp_path_factory.mktemp("out")) as running:
        yield running


def seen(path):
    """As Pillow turns it and LittleCMS converts it."""
    image = Image.open(path)
    pixels, profile = (
        np.array(ImageOps.exif_transpose(image).convert("RGB")),
        image.info.get("icc_profile"),
    )
    return profiles.converted(pixels, profile, profiles.SRGB) if profile else pixels


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


KINDS = {
    "plain.jpg": lambda path, pixels: save(path, pixels, quality=95),
    "turned.jpg": lambda path, pixels: save(path, pixels, quality=95, exif=turned(6)),
    "mirrored.png": lambda path, pixels: save(path, pixels, exif=turned(7)),
    "p3.jpg": lambda path, pixels: save(
        path, pixels, quality=95, icc_profile=profiles.display_p3()
    ),
    "grey.png": lambda path, pixels: save(path, pixels[..., 1]),
    "deep.tif": lambda path, pixels: tifffile.imwrite(path, pixels * np.uint16(257)),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_view_agrees_with_the_exported_photo(running, trip, tmp_path, name):
    KINDS[name](trip / name, scene(1000, 640))
    cli("enhance", trip / name, "-o", tmp_path / name, *OPTIONS)
    original, exported = seen(trip / name), seen(tmp_path / name)
    for expected, edit in ((original, None), (exported, EDIT)):
        whole = running.picture(name, edit=edit, room=[600, 600])
        assert max(whole.shape) == 600 and (whole.shape[1] == 600) == (expected.shape[1] == 1000)
        assert delta_e(whole, resize(expected, *whole.shape[1::-1])) < 2
        part = running.picture(name, edit=edit, part=[100, 50, 300, 200])
        assert delta_e(part, expected[50:250, 100:400]) < 2
    small = running.picture(name, "thumbnail", edit=EDIT)
    assert delta_e(small, resize(exported, *small.shape[1::-1])) < 2.5
    assert delta_e(original, exported) > 3


def test_denoising_shows_at_full_size(running, trip):
    noise = np.random.default_rng(0).normal(0, 5, (400, 600, 3))
    save(trip / "noisy.png", (np.array([60, 120, 140]) + noise).astype(np.uint8))
    parts = (
        running.picture("noisy.png", edit={"denoise": amount}, part=[0, 0, 200, 200])
        for amount in (0, 1)
    )
    noisy, calm = (np.std(part[..., 0].astype(int) - part[..., 2]) for part in parts)
    assert calm < 0.6 * noisy


def test_a_changed_file_is_read_again_and_its_levels_are_counted(running, trip):
    for white_rows in (10, 30):
        pixels = np.zeros((40, 40, 3), np.uint8)
        pixels[:white_rows, :, 0] = 255
        save(trip / "bars.png", pixels)
        response = running.ask("bars.png", "picture", edit={"method": "identity"})
        facts = json.loads(response.headers["Picture-Facts"])
        assert (facts["burnt"], facts["crushed"]) == (white_rows / 40, 1 - white_rows / 40)
        assert [channel[-1] for channel in facts["histogram"]] == [40 * white_rows, 0, 0]
    (trip / "bars.png").unlink()
    assert b"no such file" in running.ask("bars.png", "picture", 422).body


@pytest.mark.parametrize(
    ("name", "coding", "marking"),
    [
        ("turned.mp4", (), ("-metadata:s:v", "rotate=90")),
        ("full.mkv", ("-pix_fmt", "yuvj420p", "-vf", "setsar=3/2"), ()),
        ("deep.mov", ("-pix_fmt", "yuv420p10le", "-colorspace", "bt709"), ()),
    ],
)
def test_a_frame_is_shown_as_a_player_shows_it(
    running, trip, tmp_path, program, name, coding, marking
):
    ffmpeg = FFmpeg(program)
    plain = ffmpeg.clip(tmp_path / "plain.mp4", sound=False)
    clip = ffmpeg(
        "-i", ffmpeg("-i", plain, *coding, tmp_path / name), "-c", "copy", *marking, trip / name
    )
    square = "-vf", "scale=iw*sar:ih:flags=accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24"
    played = pixels_of(
        ffmpeg("-ss", 0.6, "-i", clip, *square, "-frames", 1, tmp_path / "frame.png")
    )
    assert delta_e(running.picture(name, seconds=0.6), played) < 2
    assert delta_e(running.picture(name, seconds=99), played) > 3


def test_in_mid_drag_the_specks_are_gone_too(running, trip):
    water = np.full((400, 600, 3), (20, 90, 130), np.uint8)
    for row, column in np.random.default_rng(0).integers(20, 280, (12, 2)):
        water[row : row + 3, column : column + 3] = 150, 200, 210
    save(trip / "specks.png", water)
    specked, exact, held = (
        running.picture(
            "specks.png", edit={"despeckle": amount, "warmth": 0.3}, part=[0, 0, 300, 300], **more
        ).astype(int)
        for amount, more in ((0, {}), (1, {}), (1, {"is_held": True}))
    )
    assert (abs(held - exact) > 30).sum() < (abs(specked - exact) > 30).sum() / 10
