"""`crop=` and `straighten=` on arrays."""

import numpy as np
import pytest
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import uieplug
from tests.support import psnr, scene
from uieplug.correction.grade import LIMITS
from uieplug.errors import UsageError
from uieplug.media.framing import Framing
from uieplug.media.pixels import convert
from uieplug.pipeline.edit import SHARES, Edit
from uieplug.plugin import EnhancerSpec

CROP, PART = "121x83+301+287", np.s_[287:370, 301:422]
EVERYTHING = Edit.from_dict(dict.fromkeys([*LIMITS, *SHARES], 0.5))


def noisy(dtype=np.uint8):
    noise = np.random.default_rng(0).normal(0, 4, (480, 640, 3))
    return convert((scene(640, 480) + noise).clip(0, 255).astype(np.uint8), dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("degrees", [0, -3.7])
@pytest.mark.parametrize("edit", [Edit(), EVERYTHING], ids=["plain", "finished"])
def test_a_crop_has_the_pixels_of_the_whole_result(dtype, degrees, edit):
    picture = noisy(dtype)
    enhancer = uieplug.load().with_edit(edit).adjusted(straighten=degrees)
    part, whole = enhancer.adjusted(crop=CROP)(picture), enhancer(picture)
    assert part.dtype == dtype and part.flags.c_contiguous and np.array_equal(part, whole[PART])
    assert np.array_equal(picture, noisy(dtype))
    assert not np.array_equal(part, enhancer.adjusted(crop=CROP, strength=0)(picture))


def test_zeros_and_a_crop_of_everything_change_nothing():
    picture = noisy()
    assert np.array_equal(uieplug.enhance(picture, strength=0, crop=CROP), picture[PART])
    whole = uieplug.enhance(picture, crop="640x480+0+0", straighten=0)
    assert np.array_equal(whole, uieplug.enhance(picture))


@pytest.mark.parametrize("degrees", [2, -30])
def test_it_turns_clockwise_about_the_middle(degrees):
    picture = scene(300, 200)
    found = uieplug.enhance(picture, "identity", straighten=degrees)
    turned = np.array(Image.fromarray(picture).rotate(-degrees, Image.Resampling.BICUBIC))
    top, left = np.subtract(picture.shape, found.shape)[:2] // 2
    assert psnr(found, turned[top:-top, left:-left]) > 42


@given(st.integers(8, 9000), st.integers(8, 9000), st.floats(0.001, 45), st.sampled_from([1, -1]))
def test_no_corner_is_empty_and_no_more_is_cut_than_must_be(height, width, degrees, sign):
    moves = Framing(None, sign * degrees).cutout(height, width).pixel_map

    def fits(more):
        low, high = -more, np.add(moves.new, more)
        corners = [(low, low, 1), (high[0], low, 1), (low, high[1], 1), (*high, 1)]
        places = (corners @ moves.to_old.T)[:, :2]
        return (places > -1e-4).all() and (places < np.add((width, height), 1e-4)).all()

    assert not fits(1.01) and (fits(0) or min(moves.new) == 1)
    assert abs(moves.new[0] * height - moves.new[1] * width) <= 2 * max(height, width)


def test_a_method_that_enlarges_counts_in_the_inputs_pixels(add_plugin):
    def build():
        return lambda x: F.interpolate(x.sqrt(), scale_factor=2)

    add_plugin(EnhancerSpec("twice", "", build, scale=2))
    whole = uieplug.load("twice", straighten=4)(scene())
    part = uieplug.load("twice", straighten=4, crop="31x20+7+9")(scene())
    assert np.array_equal(part, whole[18:58, 14:76])


def test_a_correction_and_a_live_enhancer_crop_too():
    with uieplug.LiveEnhancer("balance", crop=CROP) as part, uieplug.LiveEnhancer("balance") as all:
        assert np.array_equal(part(noisy(), 0), all(noisy(), 0)[PART])
    assert uieplug.load("balance", crop=CROP).estimate(noisy()).apply(noisy()).shape == (83, 121, 3)


def test_a_correction_gives_the_same_view_at_another_size():
    correction = uieplug.load("identity", crop="40x20+8+30").estimate(scene())
    assert np.array_equal(correction.apply(scene(48, 32)), scene(48, 32)[15:25, 4:24])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        *(({"crop": bad}, "WxH") for bad in ("", "9x9", "9x9-1+0", "9.5x9+0+0", (0, 0, 9, 9), 5)),
        ({"crop": "0x9+0+0"}, "no pixels"),
        ({"crop": "96x64+1+0"}, "96x64.1.0 does not fit the picture, which is 96×64"),
        ({"crop": "96x64+0+0", "straighten": 5}, "84×56 once it is straightened"),
        *(({"straighten": bad}, "-45 to 45") for bad in (45.1, np.nan, "2", True)),
    ],
)
def test_a_bad_one_is_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        uieplug.enhance(scene(), "identity", **settings)


@pytest.mark.parametrize("settings", [{"crop": CROP}, {"straighten": 1}])
def test_a_module_refuses_them(settings):
    with pytest.raises(UsageError, match=f"cannot do {min(settings)}"):
        uieplug.load("identity", **settings).to_module()
