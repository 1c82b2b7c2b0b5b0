"""The kernel against the stages' twins."""

import cv2
import numpy as np
import pytest

from tests.correction.support import TYPES, assert_same_to_rounding, twin
from tests.support import scene
from uieplug import finishing
from uieplug.correction import Scene
from uieplug.correction.operators import YUV, Window
from uieplug.correction.operators.arrays import WHITE
from uieplug.finishing import STAGES, finish, finished_pixels
from uieplug.finishing.dehaze import Dehaze
from uieplug.finishing.picture import WholePicture, band_powers
from uieplug.finishing.samples import Samples
from uieplug.runtime import threads

ALL = [stage(0.8) for stage in STAGES]
EACH_AND_ALL = pytest.mark.parametrize(
    "stages", [*([stage] for stage in ALL), [Dehaze(-1)], ALL], ids=str
)
SIZES = (1, 1), (2, 33), (35, 3), (67, 130)


def noisy(rng, height, width):
    picture = scene(max(width, 16), max(height, 16))[:height, :width] / 255
    specks = cv2.GaussianBlur(3.0 * (rng.random((height, width)) < 0.004), (0, 0), 1.2)
    return (picture + specks[..., None] + rng.normal(0, 0.015, picture.shape)).clip(0, 1)


def pixels(rng, height, width, dtype=np.uint8):
    return (noisy(rng, height, width) * WHITE[np.dtype(dtype)]).astype(dtype)


def frame(rng, height, width, bits, shift):
    yuv, step = YUV(0.2126, 0.0722, bits, shifts=(shift, shift)), 1 << shift
    samples = noisy(rng, height, width) @ yuv.from_rgb[:, :3].T + yuv.from_rgb[:, 3]
    y, u, v = samples.astype(np.uint8 if bits == 8 else np.uint16).transpose(2, 0, 1)
    return Samples([y.copy(), u[::step, ::step].copy(), v[::step, ::step].copy()], yuv)


def whole_picture(samples):
    """Its water lies at the top, and its things recede towards that."""
    down = np.linspace(0, 1, 12, dtype=np.float32)[:, None].repeat(16, 1)
    return WholePicture(samples, scene=Scene((1 - 3 * down).clip(0, 1), 0.5 - down, 0 * down))


def finished(samples, stages):
    out = samples.empty_like()
    finish(whole_picture(samples), stages, Window.of(samples.planes[0]), out)
    return np.concatenate(out.planes, axis=None)


@EACH_AND_ALL
@pytest.mark.parametrize("dtype", TYPES)
def test_pixels(kernel, rng, stages, dtype):
    for size in SIZES:
        samples = Samples([pixels(rng, *size, dtype)])
        assert_same_to_rounding(finished(samples, stages), twin(finished, samples, stages))
    assert not np.array_equal(finished(samples, stages), samples.planes[0].ravel())


@EACH_AND_ALL
@pytest.mark.parametrize(("bits", "shift"), [(8, 1), (10, 1), (8, 0)])
def test_planes(kernel, rng, stages, bits, shift):
    for size in SIZES:
        samples = frame(rng, *size, bits, shift)
        assert_same_to_rounding(finished(samples, stages), twin(finished, samples, stages))


def test_the_powers_of_the_bands(kernel, rng):
    for samples in Samples([pixels(rng, 45, 70)]), frame(rng, 45, 70, 8, 1):
        for ours, expected in zip(band_powers(samples), twin(band_powers, samples), strict=True):
            assert ours == pytest.approx(expected, rel=1e-3, abs=1e-10)


def test_threads_and_the_twins_bands_leave_no_seam(kernel_or_twin, rng, monkeypatch):
    for samples in Samples([pixels(rng, 1101, 40, np.uint16)]), frame(rng, 1101, 40, 10, 1):
        with threads.limited_to(1):
            monkeypatch.setattr(finishing, "TWIN_ROWS", 2048)
            whole = finished(samples, ALL)
        monkeypatch.setattr(threads, "count", lambda: 3)
        monkeypatch.setattr(finishing, "TWIN_ROWS", 352)
        assert np.array_equal(finished(samples, ALL), whole)
        monkeypatch.undo()


@EACH_AND_ALL
def test_a_stages_margin_is_wide_enough(kernel, rng, stages):
    whole = whole_picture(Samples([pixels(rng, 40, 1700, np.float32)]))
    expected = finished_pixels(whole, stages, None)
    for left in (800, 801, 831):
        part = Window(3, left, 30, 33, (40, 1700))
        assert abs(finished_pixels(whole, stages, part) - expected[part.slices]).max() < 1e-6


@pytest.mark.parametrize(
    "planes",
    [
        [np.zeros((4, 4, 3))],
        [np.zeros((4, 8, 3), np.uint8)[:, ::2]],
        [np.zeros((0, 4, 3), np.uint8)],
        [np.zeros((4, 4), np.uint8)] * 3,
    ],
)
def test_what_the_kernel_cannot_take_is_refused(planes):
    with pytest.raises(ValueError, match="dense rows"):
        Samples(planes, YUV(0.2, 0.1) if len(planes) == 3 else None)
