from pathlib import Path

import numpy as np
import pytest
from skimage.color import rgb2lab

from tests.correction.grade.test_grade import through_cube
from tests.finishing.support import CELLS, WATER, with_scene
from tests.jobs.support import enhance
from tests.support import save, scene
from uieplug.finishing.dehaze import Dehaze

OPEN, FAR, NEAR = np.s_[:45], np.s_[125:150], np.s_[215:]
DOWN = np.linspace(0, 1, CELLS[0])[:, None]


def seabed(rng):
    """Grey stones that fade into the water, which fills the top quarter."""
    stones = rng.uniform(0.35, 0.85, (60, 80, 1)).repeat(4, 0).repeat(4, 1)
    clarity = np.interp(np.arange(240), [59, 60, 240], [0, 0.4, 1])[:, None, None]
    return (WATER + clarity * (stones - WATER)).astype(np.float32)


def dehazed(picture, amount):
    return with_scene(picture, Dehaze(amount), DOWN < 0.25, 1 - 1.5 * DOWN)


def chroma(picture):
    return np.hypot(*rgb2lab(picture)[..., 1:].T).mean()


@pytest.mark.parametrize("amount", [-1, 0.5, 1])
def test_far_things_change_and_near_ones_and_the_water_do_not(rng, amount):
    after = dehazed(before := seabed(rng), amount)
    assert amount * (chroma(before[FAR]) - chroma(after[FAR])) > 1.5 * amount**2
    assert amount * (after[FAR][..., 1].std() / before[FAR][..., 1].std() - 1) > 0.03 * amount**2
    assert abs(after - before)[NEAR].max() < 0.01 and abs(after - before)[OPEN].max() < 1e-4


def test_no_colour_goes_past_grey_and_a_red_one_keeps_its_own(rng):
    before = seabed(rng)
    before[130:146, 100:160] = 0.7, 0.3, 0.2
    after = dehazed(before, 1)
    lacks_red = before[..., 0] < before[..., 1:].min(2)
    assert (after[..., 0] <= after[..., 1:].min(2))[lacks_red].all()
    assert after[138, 130] / after[138, 130, 0] == pytest.approx(before[138, 130] / 0.7, abs=0.01)


def test_a_flat_scene_and_empty_water_stay(rng):
    picture = seabed(rng)[NEAR]
    assert chroma(with_scene(picture, Dehaze(1), 0)) == pytest.approx(chroma(picture), rel=0.05)
    water = np.full((48, 64, 3), WATER)
    assert with_scene(water, Dehaze(1), 1, DOWN) == pytest.approx(water, abs=1e-5)


@pytest.mark.usefixtures("here")
def test_a_cube_holds_the_rest_of_the_grade_and_the_command_says_so():
    words = save(Path("a.png"), scene()), "--consistent", "--warmth", 0.5, "--overwrite"
    assert "--dehaze" in enhance(*words, "--dehaze", 1, "--save-correction", "a.cube")
    assert "--dehaze" not in enhance(*words, "--save-correction", "b.cube")
    assert abs(through_cube("a.cube", scene()) - through_cube("b.cube", scene())).max() < 1e-4
