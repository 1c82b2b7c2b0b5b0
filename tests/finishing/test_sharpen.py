import cv2
import numpy as np
import pytest

import uieplug
from tests.finishing.support import WATER, with_scene
from tests.support import scene
from uieplug.finishing.sharpen import Sharpen
from uieplug.metrics.fidelity import psnr


def test_a_blurred_picture_comes_nearer_to_the_sharp_one():
    sharp = scene(300, 200, water=None)
    blurred = cv2.GaussianBlur(sharp, (0, 0), 1)
    gains = [psnr(uieplug.enhance(blurred, "identity", sharpen=x), sharp) for x in (0, 0.2, 0.5)]
    assert gains[0] < gains[1] < gains[2] > gains[0] + 0.5


def test_an_edge_gets_steeper_without_a_halo_or_a_new_colour():
    picture = np.full((64, 64, 3), (0.2, 0.3, 0.25), np.float32)
    picture[:, 32:] += 0.4
    before = cv2.GaussianBlur(picture, (0, 0), 1.2)
    after = with_scene(before, Sharpen(1), water=0)
    assert np.diff(after[32, :, 1]).max() > 1.25 * np.diff(before[32, :, 1]).max()
    assert after[..., 1].min() >= 0.3 - 1e-6 and after[..., 1].max() <= 0.7 + 1e-6
    assert after[..., 1] - after[..., 0] == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize("noise", [0.004, 0.03])
@pytest.mark.parametrize("water", [0, 1])
def test_noise_is_left_alone(rng, noise, water):
    before = (WATER + rng.normal(0, noise, (128, 128, 1))).astype(np.float32)
    assert with_scene(before, Sharpen(1), water).std((0, 1)) == pytest.approx(noise, rel=0.05)


def test_faint_detail_is_sharpened_on_things_and_not_in_open_water():
    before = np.full((128, 128, 3), WATER, np.float32)
    before[40:90, 60:66] += 0.04
    before = cv2.GaussianBlur(before, (0, 0), 0.6)
    moved = [abs(with_scene(before, Sharpen(1), water) - before).max() for water in (0, 1)]
    assert moved[0] > 0.001 > 1e-6 > moved[1]
