"""Finishing in the studio, and seeing what Despeckle takes out."""

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.studio.support import studio
from tests.studio.using import button, press, shown, slider, tile
from tests.support import cli, pixels_of, save, scene
from uieplug.media.photo.display import as_jpeg

EDIT = {"despeckle": 1, "denoise": 0.5, "denoise_luma": 0.5, "sharpen": 0.5, "dehaze": 0.5}
MIDDLE = 0.1, 0.5  # of the speck, as shares of the height and the width


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    trip, pixels = tmp_path_factory.mktemp("trip"), scene(1500, 1000)
    pixels[:250] = 20, 110, 150
    cv2.circle(pixels, (750, 100), 6, (140, 185, 205), -1, cv2.LINE_AA)
    save(trip / "a.png", pixels)
    with studio(trip, tmp_path_factory.mktemp("out")) as running:
        yield running, trip / "a.png"


def test_a_part_at_full_size_is_that_of_the_export(running, tmp_path):
    running, photo = running
    options = [word for key, x in EDIT.items() for word in (f"--{key.replace('_', '-')}", x)]
    cli("enhance", photo, "-o", tmp_path / "a.png", *options)
    part = running.ask("a.png", "picture", edit=EDIT, part=[600, 40, 400, 500]).body
    assert part == as_jpeg(np.ascontiguousarray(pixels_of(tmp_path / "a.png")[40:540, 600:1000]))


def test_the_speck_goes_and_can_be_shown(running, page):
    def speck_and_water():
        pixels = shown(page).astype(int)
        row, column = (round(share * x) for share, x in zip(MIDDLE, pixels.shape, strict=False))
        return pixels[row, column], pixels[row, column + 30]

    page.goto(running[0].address)
    tile(page, "a.png").click()
    press(page, "b")
    assert np.subtract(*speck_and_water()).min() > 30
    expect(button(page, "Show specks")).to_be_disabled()
    slider(page, "Despeckle").fill("1")
    assert abs(np.subtract(*speck_and_water())).max() < 8
    button(page, "Show specks").click()
    (red, green, _), water = speck_and_water()
    assert red > 200 > 50 > green and water[0] < 100
