from pathlib import Path

import numpy as np
import pytest
from skimage.color import rgb2lab

import uieplug
from tests.correction.grade.test_grade import through_cube
from tests.jobs.support import enhance
from tests.support import delta_e, pixels_of, save, scene
from uieplug import Grade
from uieplug.correction import srgb
from uieplug.media.colour import space as colour

FISH, SAND = np.s_[130:230, 200:320], np.s_[:60]


def toned(pixels, **controls):
    return uieplug.enhance(pixels, "identity", grade=Grade(**controls))


def dark_fish(rng, grain=0.1):
    picture = np.full((360, 520, 3), (0.8, 0.76, 0.66))
    picture[100:260, 170:350] = 0.14, 0.1, 0.07
    return (picture * rng.normal(1, grain / 3, (360, 520, 1))).clip(0, 1).astype(np.float32)


def test_a_dark_fish_is_lifted_with_its_detail_and_hue_and_the_sand_stays(rng):
    before = dark_fish(rng)
    after = toned(before, shadows=1)
    lift = rgb2lab(after)[..., 0] - rgb2lab(before)[..., 0]
    assert lift[FISH].mean() > 10 and abs(lift[SAND]).max() < 1
    contrast = [each[FISH][..., 1].std() / each[FISH][..., 1].mean() for each in (before, after)]
    assert contrast[1] > 0.75 * contrast[0]  # a plain curve with the same lift keeps half
    assert after / after[..., 1:2] == pytest.approx(before / before[..., 1:2], abs=1e-4)


@pytest.mark.parametrize("amount", [-1, 1])
def test_highlights_move_the_sand_and_not_the_fish(rng, amount):
    before = dark_fish(rng)
    change = rgb2lab(toned(before, highlights=amount))[..., 0] - rgb2lab(before)[..., 0]
    assert amount * change[SAND].mean() > 6 and abs(change[FISH]).max() < 0.1


@pytest.mark.parametrize("controls", [{"shadows": 1}, {"shadows": -1}, {"highlights": -1}])
def test_an_edge_gets_no_halo(rng, controls):
    row = rgb2lab(toned(dark_fish(rng, grain=0), **controls))[180, :260, 0]
    assert np.ptp(row[:170]) < 1.5 and np.ptp(row[170:]) < 1.5


@pytest.mark.parametrize("shadows", [-1, 1])
@pytest.mark.parametrize("highlights", [-1, 1])
def test_a_ramp_keeps_its_order_and_its_ends(shadows, highlights):
    ramp = np.tile(np.linspace(0, 1, 400, dtype=np.float32)[:, None], (300, 1, 3))
    result = toned(ramp, shadows=shadows, highlights=highlights)[150, :, 1]
    assert (np.diff(result) > 0).all() and result[[0, -1]] == pytest.approx([0, 1], abs=1e-5)


@pytest.mark.parametrize("codes", [(12, 13), (9, colour.HLG), (9, colour.PQ)])
def test_other_colour_spaces_look_about_the_same(rng, codes):
    space, picture = colour.from_codes(*codes), dark_fish(rng)
    enhancer = uieplug.load("identity", grade=Grade(shadows=1, highlights=-1))
    light = srgb.to_linear(picture).transpose(2, 0, 1)
    values = space.change_towards(0 * light, 0 * light, light).transpose(1, 2, 0)
    result = enhancer.edited(enhancer.estimate_from(enhancer.preview(values), space)).apply(values)
    shown = srgb.from_linear(space.to_light(result.transpose(2, 0, 1))).transpose(1, 2, 0)
    for part in (FISH, SAND):
        assert delta_e(shown[part].clip(0, 1), enhancer(picture)[part]) < 4


@pytest.mark.usefixtures("here")
def test_a_cube_holds_them_as_a_curve():
    words = save(Path("a.png"), scene()), "--consistent", "--shadows", 1, "--highlights", -1
    enhance(*words, "--save-correction", "a.cube")
    enhance(*words[:2], "-o", "plain")
    result = pixels_of("enhanced/a.png")
    assert (
        delta_e(through_cube("a.cube", scene()), result)
        < 2
        < delta_e(pixels_of("plain/a.png"), result)
    )
