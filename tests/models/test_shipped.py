"""The shipped weights do no harm. benchmarks/quality.py has the full set of figures."""

from functools import partial

import cv2
import pytest

import uieplug
from benchmarks import quality
from tests.support import psnr, scene


@pytest.fixture(scope="module", params=["mcfr", "utr"])
def enhance(request):
    return uieplug.load(request.param)


@pytest.fixture(params=["photo", "large photo", "video"])
def route(request, enhance):
    """A way to enhance, and the side of the pictures to give it."""
    if request.param == "video":
        return partial(quality.as_video, enhance), 384
    return enhance, 256 if request.param == "photo" else 1024


def test_empty_water_stays_as_it_is(route):
    noise_gain, move_in_lightness = quality.harm_to_empty_water(*route)
    assert noise_gain <= 2 and move_in_lightness <= 10


def test_photos_taken_in_air_stay_as_they_are(route):
    run, side = route
    photos = [scene(side, side, name, water=None) for name in ("astronaut", "chelsea", "coffee")]
    assert quality.mean_psnr(map(run, photos), photos) >= 28


def test_water_does_not_turn_purple(route, data):
    run, side = route
    photos = (cv2.resize(photo, (side, side)) for photo in quality.pictures(data / "u45/raw"))
    assert quality.purple_share(map(run, photos)) <= 1


def test_a_second_pass_changes_little(enhance):
    once = enhance(scene(256, 256))
    assert psnr(enhance(once), once) >= 30


def test_dark_survey_photos_are_brightened(enhance, data):
    dark = [photo for photo in quality.pictures(data / "camera") if photo.mean() < 50]
    assert len(dark) == 2
    assert all(enhance(photo).mean() > 1.3 * photo.mean() for photo in dark)


def test_near_rock_turns_red_less_than_with_the_balance(enhance, data):
    photos = quality.pictures(data / "unpaired/ruie")[::8]
    ours, plain = (
        quality.red_wash_share(map(method, photos), photos)
        for method in (enhance, uieplug.load("balance"))
    )
    assert ours < plain / 2


def test_the_default_removes_uneven_haze_better_than_the_balance(data):
    dives, truths = zip(
        *quality.under_every_water(quality.pictures(data / "clean/kodak")), strict=True
    )
    ours, plain = (
        quality.mean_psnr(map(uieplug.load(name), dives), truths) for name in ("mcfr", "balance")
    )
    assert ours >= plain + 3
