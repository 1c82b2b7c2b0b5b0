"""A part of a picture comes out as it does within the whole."""

import numpy as np
import pytest
from PIL import Image

import uieplug
from tests.media.files import encoded
from tests.support import scene
from uieplug.correction.flat_field import CELLS, Light
from uieplug.correction.operators import Window
from uieplug.correction.survey import SurveyCorrection
from uieplug.media.framing import Crop, Framing
from uieplug.media.photo.cropping import cropped, cutout_of
from uieplug.media.photo.display import on_screen
from uieplug.media.photo.formats import decode_photo
from uieplug.pipeline.photos import correct_photo, estimate_photo

GRADE = uieplug.Grade(warmth=0.2, water_blue=1)
PARTS = (0, 0, 90, 70), (333, 217, 120, 150), (380, 390, 400, 400)


def noisy_photo(orientation=1, grey=False):
    exif = Image.Exif()
    exif[0x0112] = orientation
    noise = np.random.default_rng(0).normal(0, 4, (401, 603, 3))
    pixels = (scene(603, 401) + noise).clip(0, 255).astype(np.uint8)
    return decode_photo(encoded("PNG", pixels[..., 1] if grey else pixels, exif=exif), ".png")


def part_of(photo, left, top, width, height):
    return cutout_of(photo, Framing()).cropped(Crop(width, height, left, top))


def assert_parts_match(photo, correction):
    whole = on_screen(correct_photo(photo, correction))
    assert not np.array_equal(whole, on_screen(photo))
    for left, top, width, height in PARTS:
        found = correct_photo(photo, correction, part_of(photo, left, top, width, height))
        expected = whole[top : top + height, left : left + width]
        assert np.array_equal(on_screen(found), expected)


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"grade": GRADE}, {"grade": GRADE, "resolution": "native"}]
)
def test_a_part_has_the_pixels_of_the_whole(backend, grey, settings):
    photo, enhancer = noisy_photo(grey=grey), uieplug.load("balance", backend=backend, **settings)
    assert_parts_match(photo, enhancer.edited(estimate_photo(photo, enhancer)))


def test_a_part_is_finished_as_the_whole_is():
    photo, enhancer = noisy_photo(), uieplug.load("balance", denoise=1)
    assert_parts_match(photo, enhancer.edited(estimate_photo(photo, enhancer)))


@pytest.mark.parametrize("grade", [uieplug.Grade(), uieplug.Grade(tint=0.3), GRADE])
def test_a_part_of_a_surveys_photo_gets_its_part_of_the_flat_field(grade):
    fall_off = np.linspace(-0.3, 0.3, 3 * CELLS**2, dtype=np.float32).reshape(CELLS, 3, CELLS)
    correction = SurveyCorrection(np.zeros((3, 4)), light=Light(fall_off.swapaxes(0, 1)), survey="")
    assert_parts_match(noisy_photo(), uieplug.load("identity", grade=grade).edited(correction))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_part_is_given_in_the_upright_picture(orientation):
    photo = noisy_photo(orientation)
    for left, top, width, height in PARTS:
        part = cropped(photo, part_of(photo, left, top, width, height))
        expected = on_screen(photo)[top : top + height, left : left + width]
        assert np.array_equal(on_screen(part), expected)


@pytest.mark.parametrize("window", [(0, 0, 4, 5), (-1, 0, 4, 4), (0, 7, 4, 4)])
def test_a_window_that_does_not_suit_its_pixels_reaches_no_kernel(window):
    with pytest.raises(ValueError, match="cannot lie"):
        Window.of(np.zeros((4, 4, 3)), Window(*window, (10, 10)))
