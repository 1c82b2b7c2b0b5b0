import numpy as np
import pytest
from skimage.color import rgb2lab

import uieplug
from tests.support import delta_e, scene
from uieplug.correction import FrameCorrection
from uieplug.correction.operators import YUV
from uieplug.correction.operators.grade_curves import LUMA

WATER, OF_EQUAL_LIGHT, DARK = (30, 120, 140), (70, 100, 150), (20, 30, 30)


def edge(rng, other, noise, grain=1):
    """Water on the left, with noise that is strongest in red."""
    picture = np.zeros((192, 256, 3)) + WATER
    picture[:, 128:] = other
    specks = rng.normal(0, noise, (192 // grain, 256 // grain, 3)) * [1, 0.4, 0.4]
    return (picture + specks.repeat(grain, 0).repeat(grain, 1)).clip(0, 255) / 255


def denoised(pixels, amount=1):
    return uieplug.enhance(pixels, "identity", denoise=amount)


def colour_noise(pixels):
    return np.hypot(*rgb2lab(pixels[:, :90])[..., 1:].std((0, 1)))


def slopes(pixels):
    return abs(np.diff(rgb2lab(pixels).mean(0), axis=0)).max(0)


@pytest.mark.parametrize("other", [OF_EQUAL_LIGHT, DARK])
@pytest.mark.parametrize(("noise", "grain"), [(3, 1), (12, 1), (6, 4)])
def test_noise_is_halved_and_an_edge_keeps_its_slope(rng, other, noise, grain):
    before = (255 * edge(rng, other, noise, grain)).round().astype(np.uint8)
    after = denoised(before)
    assert colour_noise(after) < 0.5 * colour_noise(before)
    assert (slopes(after) > 0.9 * slopes(before)).all()
    assert colour_noise(after) < colour_noise(denoised(before, 0.5)) < 0.8 * colour_noise(before)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1), (float, 1)])
def test_other_samples_keep_their_type_and_brightness(rng, dtype, white):
    before = (white * edge(rng, OF_EQUAL_LIGHT, 5)).astype(dtype)
    kept, after = before.copy(), denoised(before)
    assert after.dtype == dtype and np.array_equal(before, kept)
    assert colour_noise(after) < 0.3 * colour_noise(before)
    assert abs((after.astype(float) - before) @ LUMA).max() < 1e-4 * white


def test_a_clean_picture_keeps_its_colours():
    picture = scene(300, 200, water=None)
    assert delta_e(denoised(picture), picture) < 1.5


@pytest.mark.parametrize(("bits", "shifts"), [(8, (1, 1)), (10, (0, 0))])
def test_a_frames_chroma(rng, bits, shifts):
    yuv, step = YUV(0.2126, 0.0722, bits, shifts=shifts), 1 << shifts[0]
    samples = edge(rng, OF_EQUAL_LIGHT, 8, 2) @ yuv.from_rgb[:, :3].T + yuv.from_rgb[:, 3]
    y, u, v = samples.round().astype(np.uint8 if bits == 8 else np.uint16).transpose(2, 0, 1)
    planes = [y.copy(), u[::step, ::step].copy(), v[::step, ::step].copy()]
    out = [np.empty_like(plane) for plane in planes]
    unchanging = FrameCorrection(np.zeros((12, 1, 1)))
    uieplug.load("identity", denoise=1).edited(unchanging).apply_to_planes(planes, yuv, out)
    assert np.array_equal(out[0], y) and out[2][:, :40].std() < 0.5 * planes[2][:, :40].std()
    assert np.diff(out[2].mean(0)).max() > 0.9 * np.diff(planes[2].mean(0)).max()


def grainy(rng, noise):
    clean = 255 * edge(rng, DARK, 0)
    return clean, (clean + rng.normal(0, noise, (192, 256, 1))).round().astype(np.uint8)


@pytest.mark.parametrize("noise", [3, 6])
def test_grain_goes_and_an_edge_and_the_colours_stay(rng, noise):
    clean, before = grainy(rng, noise)
    half, after = (uieplug.enhance(before, "identity", denoise_luma=x) for x in (0.5, 1))
    left = [(each - clean)[:, :100].std() / noise for each in (half, after)]
    assert left[1] < 0.3 and 0.5 < left[0] < 0.7
    assert slopes(after)[0] > 0.9 * slopes(before)[0]
    assert np.ptp(after.astype(int) - before, axis=2)[:, :100].max() <= 1


def test_texture_is_no_grain(rng):
    picture = rng.normal(120, 0.7, (192, 256, 1)).repeat(3, 2).astype(np.uint8)
    picture[:, 40:] = rng.normal(120, 8, (192, 216, 1))
    after = uieplug.enhance(picture, "identity", denoise_luma=1)
    assert after[:, 60:].std() > 0.97 * picture[:, 60:].std()


def test_the_steps_between_bands_are_smoothed():
    bands = (100 + 3 * (np.arange(256) // 32)).astype(np.uint16) * 257
    after = uieplug.enhance(np.tile(bands[:, None], (64, 1, 3)), "identity", denoise_luma=1)
    assert 0 < np.diff(after[32, :, 1].astype(int)).max() < 257
