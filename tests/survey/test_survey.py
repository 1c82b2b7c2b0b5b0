"""What a survey does to light and colour, and its evidence."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.jobs.support import enhance
from tests.support import WINDOWS, cli, delta_e, pixels_of, save, scene
from tests.survey.support import (
    HEIGHT,
    STEP,
    WIDTH,
    fall_offs,
    flags,
    fly,
    ground,
    lab,
    lamp,
    seam,
    survey,
    tags,
)
from uieplug.correction import srgb
from uieplug.survey.exposure import gains_of

pytestmark = pytest.mark.usefixtures("here")


def test_overlaps_agree_under_a_lamp_and_the_cast_is_gone():
    fly()
    survey()
    enhance("in", "-o", "one", "--consistent")
    assert seam("out", 4) < 2 and seam("in", 4) > 7 and seam("one", 4) > 7
    result = pixels_of("out/5.png")
    assert np.ptp(result.mean((0, 1))) < 12 and result[..., 1].std() > 30


def test_even_light_and_a_camera_that_stays_put_get_no_flat_field():
    fly(light=1)
    still = scene(WIDTH, HEIGHT)
    for index in range(10):
        noise = np.random.default_rng(index).normal(0, 2, still.shape)
        save(Path(f"in/still/{index}.png"), (still + noise).clip(0, 255).astype(np.uint8))
    survey()
    most = 0.015 if WINDOWS else 0.01  # the fit comes to 0.011 there, and to 0.008 on Linux
    assert [abs(each).max() < most for each in fall_offs()] == [True, True]


def test_photos_that_do_not_overlap_tell_the_lamp_by_their_mean():
    fly(which=range(20), step=WIDTH)
    survey()
    (found,), truth = fall_offs(), np.log(lamp()[1::2, ::2, 0][:, (np.arange(48) * 4) // 3]) / 2.4
    assert np.corrcoef(found[1].ravel(), truth.ravel())[0, 1] > 0.95
    assert 0.75 < found[1].std() / truth.std() < 1.25


def test_two_cameras_of_one_model_each_get_their_own_flat_field():
    for folder, centre in (("in/left", -0.4), ("in/right", 0.4)):
        fly(folder, range(8), lamp(centre), exif=tags)
    survey()
    assert seam("out/left", 2) < 2.5 and seam("out/right", 2) < 2.5


def test_the_correction_drifts_with_the_water_and_few_photos_are_read_twice(reads):
    fly(which=range(100), light=1, water=lambda index: [0.35 ** (index / 100), 1, 1])
    survey()
    enhance("in", "-o", "one", "--consistent")

    def cast(folder, first):
        means = np.mean([pixels_of(f"{folder}/{first + k}.png").mean((0, 1)) for k in range(10)], 0)
        return means[1] - means[0]

    assert abs(cast("out", 85) - cast("out", 5)) < abs(cast("one", 85) - cast("one", 5)) / 4
    assert max(seam("out", first, 1) for first in range(0, 99, 3)) < 1.5
    assert len(set(reads)) == 100 and len(reads) < 115


def test_a_dark_seabed_is_lifted_beside_a_white_tape_and_olive_stays_olive():
    light = lamp() * [0.22, 0.13, 0.09]
    light[:, 60:64] = 9
    fly(light=light)
    survey()
    (_, *was), (lightness, *now) = (lab(f"{x}/5.png", np.s_[:, :56]) for x in ("in", "out"))
    change = complex(*now) / complex(*was)
    assert lab("in/5.png")[0] < 25 and 42 < lightness < 60
    assert abs(np.angle(change, deg=True)) < 15 and abs(change) > 1


def test_pale_mud_stays_light_and_a_red_starfish_red():
    floor = 0.45 * (ground(600) / ground(600).mean((0, 1))) ** 0.15 * [0.7, 1, 1]
    floor[40:52, 180:192] = 0.3, 0.03, 0.02
    for index in range(12):
        lit = floor[:, index * STEP :][:, :WIDTH] * lamp()
        save(Path(f"in/{index}.png"), (255 * srgb.from_linear(lit)).round().astype(np.uint8))
    survey()
    lightness, a, b = lab("out/5.png", np.s_[42:50, 62:70])
    assert 50 < lab("out/0.png")[0] < 60 and lightness > 15 and a > 30 and a > b > 10


def test_lifted_corners_get_no_more_colour_noise_than_the_middle_can_bear():
    noise = np.random.default_rng(0).normal(0, 3, (HEIGHT, WIDTH, 3))
    fly(light=lamp(0) ** 2)
    for path in Path("in").iterdir():
        save(
            path, (pixels_of(path) + np.roll(noise, 997 * int(path.stem))).clip(0, 255).astype("u1")
        )
    survey()
    result = pixels_of("out/5.png").astype(float)
    grain = np.diff(result[..., 0] - result[..., 2], axis=1)
    corner, middle = grain[:10, :10].std(), grain[38:58, 54:74].std()
    gain = np.exp(np.ptp(fall_offs()[0][1]))
    assert gain > 3 and corner < 0.7 * gain * middle


def test_the_level_does_not_follow_the_cover_of_kelp():
    floor = ground(WIDTH + 100 * STEP).copy()
    floor[24:, 30 * STEP :] *= [0.2, 0.14, 0.08]  # and the sand above it goes on as it was
    for index in range(60):
        lit = floor[:, index * STEP :][:, :WIDTH] * lamp() / 2
        pixels = (255 * srgb.from_linear(lit)).round().astype(np.uint8)
        # Its second half is a stretch of its own.
        save(Path(f"in/{index}.png"), pixels, exif=tags(index + 300 * (index >= 30)))
    assert "2 stretches" in survey()
    sand, among_kelp = (
        np.mean([lab(f"out/{first + more}.png", np.s_[:24]) for more in range(15)], 0)
        for first in (0, 45)
    )
    # The sand itself is not quite the same in both places, which accounts for about 3.
    assert abs(sand[0] - among_kelp[0]) < 2.5 and np.linalg.norm(sand - among_kelp) < 6
    assert lab("out/50.png")[0] < sand[0] - 15
    assert flags() == {}


@pytest.mark.parametrize("step", [STEP, 0], ids=["moving", "hovering"])
def test_automatic_exposure_and_white_balance_are_undone(step):
    draws = np.random.default_rng(1).uniform(-1, 1, (12, 4))
    settings = 2 ** (0.8 * draws[:, :1] + 0.2 * draws[:, 1:] - 0.5)
    fly(water=settings.__getitem__, step=step)
    survey()

    def worst(folder):
        pairs = ((pixels_of(f"{folder}/{at + k}.png") for k in (0, 1)) for at in range(11))
        return max(delta_e(one[:, step:], other[:, : WIDTH - step]) for one, other in pairs)

    assert worst("in") > 12 and worst("out") < 2


def test_one_step_in_the_exposure_is_gone_far_from_it_too():
    fly(which=range(80), water=lambda index: 0.3 if index < 40 else 0.9)
    survey()
    assert seam("in", 39, 1) > 15 and seam("out", 39, 1) < 1.5
    fly(which=[0, 79], water=lambda _: 0.5)
    truth, ours = (lab(f"{x}/0.png")[0] - lab(f"{x}/79.png")[0] for x in ("in", "out"))
    assert abs(ours - truth) < 4


@pytest.mark.parametrize("count", [40, 2000])
def test_an_error_that_all_overlaps_share_does_not_add_up(count):
    steps, grounds = np.tile([0.05, 0.02, -0.01], (count, 1)), np.tile([-1.2, -1, -1], (count, 1))
    red, green, _ = gains_of(steps, grounds, np.full(count, np.nan)).T
    assert np.ptp(red - green) < 0.2 and np.ptp(green) < 0.6


def test_without_overlaps_exif_tells_the_exposure():
    isos = [100, 300, 150, 400, 100, 200, 400, 120]
    for name, exif in (("out", lambda i: tags(i, iso=isos[i])), ("unknown", tags)):
        fly(which=range(8), step=WIDTH, light=1, water=lambda i: isos[i] / 400, exif=exif)
        assert "Overlaps: none were found" in survey(out=name)
    fly(which=range(8), step=WIDTH, light=0.5)
    survey(out="fixed")
    out, unknown, fixed = (
        [lab(f"{x}/{at}.png")[0] for at in range(8)] for x in ("out", "unknown", "fixed")
    )
    assert np.ptp(np.subtract(out, fixed)) < 5 and np.ptp(np.subtract(unknown, fixed)) > 25


@pytest.mark.parametrize("at_once", [False, True])
def test_a_second_dive_borrows_a_flat_field_only_if_it_fits(at_once):
    days = {"a": (16, 0.5), "b": (8, 0.5), "c": (8, -0.5)}
    for day, (name, (count, centre)) in enumerate(days.items()):
        times = lambda index, day=day: tags(86400 * day + index)  # noqa: E731
        fly(f"in/{name}", range(20 * day, 20 * day + count), lamp(centre), exif=times)
        if not at_once:
            enhance(f"in/{name}", "-o", "out", "--survey")
    if at_once:
        assert "1 camera, 3 stretches, 2 flat fields" in survey()
    first, second, third = fall_offs()
    assert (first == second).all() and abs(first - third).max() > 0.3
    assert seam("out/c" if at_once else "out", 42) < 2.5


def test_nor_does_it_borrow_one_that_only_slopes_the_other_way():
    slope = np.linspace(0.3, 1, WIDTH)[:, None]
    fly("first", range(12), slope), fly("second", range(30, 38), slope[::-1])
    for name in ("first", "second"):
        enhance(name, "-o", "out", "--survey")
    left, right = (lab("out/33.png", np.s_[:, part])[0] for part in (np.s_[:40], np.s_[-40:]))
    assert abs(left - right) < 10 and abs(np.subtract(*fall_offs())).max() > 0.3


def test_black_bars_stay_black(data):
    floor = pixels_of(data / "transect/2024_10_08_10-40-46.jpg")[::2, ::2]
    dimming = np.array(Image.fromarray(np.float32(lamp()[..., 0])).resize((320, 240))) ** 0.45
    for index in range(8):
        tile = floor[100:340, 40 * index :][:, :320] * dimming[..., None]
        save(Path(f"in/{index}.png"), np.pad(tile.astype("u1"), ((0, 0), (56, 56), (0, 0))))
    survey()
    result = pixels_of("out/4.png")
    assert result[:, :56].max() <= 1 and 42 < lab("out/4.png", np.s_[:, 56:-56])[0] < 60


def test_it_ends_with_evidence_and_the_review_shows_it():
    fly()
    overlaps, found, _ = survey().splitlines()
    before, after = map(float, re.findall(r"([0-9.]+) (?:before|after)", overlaps))
    for said, folder in ((before, "in"), (after, "out")):
        assert abs(said - np.mean([seam(folder, first, 1) for first in range(11)])) < 1
    assert before > 3 * after and "11 of 11 neighbours" in overlaps
    assert found == "Survey: 1 camera, 1 stretch, 1 flat field"
    assert survey().splitlines()[:2] == [overlaps, found]  # on resuming
    assert f"{before} before and {before} after" in survey("--strength", 0, "--overwrite")

    survey("--overwrite")
    cli("review", "out")
    page = Path("out/review.html").read_text("utf-8")
    assert page.count('class="after"') == 11 and "From 12 photos, for 0.png" in page
    assert page.partition("</section>")[0].count("<img") == 2 * 8 + 1
    rows = list(csv.DictReader(Path("out/review.csv").read_text().splitlines()))
    assert abs(np.mean([float(x["overlap"]) for x in rows if x["overlap"]]) - after) < 0.1

    fly("few", range(2))
    assert "too few photos" in enhance("few", "-o", "other", "--survey")


def test_a_black_frame_is_still_flagged():
    fly()
    save(Path("in/5.png"), np.full((HEIGHT, WIDTH, 3), 2, np.uint8))
    survey()
    assert flags().keys() == {"5.png"} and "dark" in flags()["5.png"]


def test_it_starts_afresh_after_a_gap():
    def murk(index):
        return [0.5, 1, 0.6] if index >= 6 else 1

    fly(light=1, water=murk, exif=lambda index: tags(index + 3600 * (index >= 6)))
    survey()
    fly(light=1, water=murk, exif=tags)
    survey(out="unbroken")
    for index in range(6, 12):
        Path(f"in/{index}.png").unlink()
    survey(out="half")
    out, unbroken, half = (pixels_of(f"{name}/5.png") for name in ("out", "unbroken", "half"))
    assert delta_e(out, half) < 0.5 and delta_e(unbroken, half) > 2
