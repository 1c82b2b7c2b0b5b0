"""The shipped weights help, and do no harm. benchmarks/quality.py has the full set of figures."""

from functools import partial

import cv2
import numpy as np
import pytest

import uieplug
from benchmarks import checks, quality
from benchmarks.scene import shadows_are_crushed, water_is_spoilt
from tests.support import psnr, scene
from uieplug.metrics.colour import entropy, uciqe

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(scope="module", params=["mcfr", "utr"])
def enhance(request):
    return uieplug.load(request.param)


@pytest.fixture(scope="module")
def default():
    return uieplug.load()


@pytest.fixture(params=["photo", "large photo", "video"])
def route(request, enhance):
    """A way to enhance, and the side of the pictures to give it."""
    if request.param == "video":
        return partial(quality.as_video, enhance), 384
    return enhance, 256 if request.param == "photo" else 1024


@pytest.mark.parametrize("folder", ["varied", "u45/raw"])
def test_no_photo_is_missed_or_clipped(enhance, data, folder):
    photos = quality.pictures(data / folder)
    assert checks.missed(enhance, photos) == checks.clipped(enhance, photos) == 0


def test_the_checks_catch_doing_nothing_overdoing_and_switching(data):
    photos = quality.pictures(data / "u45/raw")[:5]
    assert checks.missed(np.asarray, photos) == 5
    assert checks.clipped(lambda photo: cv2.convertScaleAbs(photo, alpha=3), photos) == 5

    def switch(photo):
        return (
            photo if photo[..., 0].mean() > 0.7 * photo[..., 1].mean() else checks.balance()(photo)
        )

    assert checks.step(switch, photos) > 5


def test_leaving_alone_is_a_matter_of_degree(enhance, data):
    assert checks.step(enhance, quality.pictures(data / "varied")[::2]) <= 2.4


def test_empty_water_stays_as_it_is(route):
    noise_gain, move_in_lightness = quality.harm_to_empty_water(*route)
    assert noise_gain <= 1.2 and move_in_lightness <= 1


def test_open_water_keeps_its_colour_and_stays_quiet(default, data):
    chroma, hue, noise = checks.change_in_open_water(default, checks.open_water(data)).T
    assert chroma.min() > 0.7 and hue.max() < 28 and noise.max() < 2


def test_photos_taken_in_air_change_little(route, data):
    run, side = route
    photos = [cv2.resize(photo, (side, side)) for photo in quality.pictures(data / "clean/kodak")]
    assert quality.median_psnr(map(run, photos), photos) >= 28


def test_water_does_not_turn_purple(route, data):
    run, side = route
    photos = (cv2.resize(photo, (side, side)) for photo in quality.pictures(data / "u45/raw"))
    assert quality.purple_share(map(run, photos)) <= 0.6


def test_one_correction_for_many_waters_turns_none_purple(default, data):
    photos = quality.pictures(data / "u45/raw")
    assert quality.purple_share(quality.with_one_correction(default, photos)) <= 1


def test_results_are_rich_and_a_second_pass_changes_little(enhance, data):
    once = [enhance(photo) for photo in quality.pictures(data / "u45/raw")]
    # UCIQE rewards black shadows and colours that vary with distance, which the targets avoid.
    assert np.mean([entropy(p) for p in once]) > 7.68 and np.mean([uciqe(p) for p in once]) > 0.585
    assert quality.mean_psnr(map(enhance, once), once) > 29.5


@pytest.mark.parametrize("size", [(96, 64), (900, 600)])
def test_grey_stays_grey(enhance, size):
    grey = scene(*size)[..., 1:2].repeat(3, 2) // 2
    result = enhance(grey).astype(int)
    assert np.ptp(result, axis=2).max() <= 1 and psnr(result, grey) < 25


def test_a_red_animal_in_a_dark_photo_is_brightened_and_not_bleached(default, data):
    chroma, hue, burnt, level = checks.change_in_red_animal(default, data)
    # A dim seabed is lifted so far that its brightest animal comes near white, and pales a little.
    assert chroma > 0.72 and hue < 8 and burnt < 0.03 and level > 2.4


def test_charts_are_nearly_as_true_as_with_the_balance(default, data):
    ours, plain = (checks.chart_errors(e, data).mean() for e in (default, checks.balance()))
    # The networks take some smooth patches for water, and leave those their cast.
    assert ours < plain + 1.5 < checks.chart_errors(np.asarray, data).mean() - 3


def test_near_rock_turns_red_far_less_than_with_the_balance(enhance, data):
    photos = quality.pictures(data / "unpaired/ruie")[::8]
    ours, plain = (
        quality.red_wash_share(map(method, photos), photos)
        for method in (enhance, checks.balance())
    )
    assert ours < plain / 4


def test_the_default_removes_uneven_haze_better_than_the_balance(default, data):
    clean = quality.pictures(data / "clean/kodak")
    dives, truths = zip(*quality.under_every_water(clean), strict=True)
    ours, plain = (quality.mean_psnr(map(e, dives), truths) for e in (default, checks.balance()))
    assert ours >= plain + 2.3


def test_utr_is_the_gentler(default, data):
    photos = quality.pictures(data / "varied")
    vivid, gentle = (
        quality.mean_psnr(map(e, photos), photos) for e in (default, uieplug.load("utr"))
    )
    assert gentle > vivid


def test_water_and_shadows_are_spared_far_more_often_than_with_the_balance(default, data):
    photos = quality.pictures(data / "varied") + quality.pictures(data / "u45/raw")
    scenes = [default.estimate(photo).scene for photo in photos]
    maps = [np.dstack([each.water, each.distance]) for each in scenes]

    def harmed(method):
        results = zip(map(method, photos), photos, maps, strict=True)
        return sum(water_is_spoilt(*each) or shadows_are_crushed(*each[:2]) for each in results)

    assert harmed(default) <= 3 and harmed(checks.balance()) > 20


def test_a_white_tape_does_not_keep_a_seabed_dark(enhance, data):
    photo = quality.pictures(data / "transect")[6]
    assert checks.lab(photo)[..., 0].mean() < 12 and checks.lab(enhance(photo))[..., 0].mean() > 21
