import numpy as np
import pytest
from skimage import transform

from uieplug.correction.operators.arrays import WHITE
from uieplug.correction.operators.warp import ONE, warp
from uieplug.runtime.backend import use_backend


def places(degrees, x=0.0, y=0.0):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return np.int64(ONE * np.array([[cosine, sine, x], [-sine, cosine, y]]))


def warped(samples, at, shape, peak=None):
    """Into rows that lie apart, between which nothing may be written."""
    room = np.full((shape[0], shape[1] + 3, samples.shape[2]), 7, samples.dtype)
    warp(samples, at, room[:, :-3], peak)
    assert (room[:, -3:] == 7).all()
    return room[:, :-3]


@pytest.mark.parametrize("dtype", list(WHITE))
@pytest.mark.parametrize("channels", [1, 3])
def test_the_kernel_agrees_with_its_twin_also_beyond_the_edges(kernel, rng, dtype, channels):
    for size, shape in ((1, 1), (2, 3)), ((5, 3), (4, 17)), ((60, 75), (49, 67)):
        samples = (rng.random((size[0], size[1] + 2, channels)) * WHITE[dtype]).astype(dtype)[:, 2:]
        for at in places(3, 1.3, 4.1), places(-45, 20, -9), places(0, -1e6, 1e6):
            found = warped(samples, at, shape)
            with use_backend("plain"):
                expected = warped(samples, at, shape)
            assert np.abs(found - 1.0 * expected).max() <= (1 if WHITE[dtype] > 1 else 1e-5)


def test_it_is_the_bicubic_of_scikit_image(kernel_or_twin, rng):
    samples, at = rng.integers(80, 170, (50, 60, 3), np.uint8), places(7, 3.2, 9.6)
    matrix = np.vstack([at / ONE, (0, 0, 1)])
    expected = transform.warp(1.0 * samples, matrix, output_shape=(30, 40), order=3, clip=False)
    assert np.abs(warped(samples, at, (30, 40)) - expected).max() <= 0.501


def test_whole_places_copy_and_nothing_overshoots(kernel_or_twin, rng):
    samples = 1023 * rng.integers(0, 2, (20, 40, 1), np.uint16)
    assert np.array_equal(warped(samples, places(0, 3, 2), (9, 33)), samples[2:11, 3:36])
    assert warped(samples, places(5), (9, 33), peak=1023).max() == 1023
    floats = warped(np.float32(samples), places(5), (9, 33))
    assert (floats.min(), floats.max()) == (0, 1023)


def test_a_nan_reaches_its_sixteen_neighbours(kernel_or_twin):
    samples = np.zeros((9, 9, 1), np.float32)
    samples[4, 4] = np.nan
    found = np.isnan(warped(samples, places(0, 0.5, 0.5), (9, 9)))
    assert found[2:6, 2:6].all() and found.sum() == 16


@pytest.mark.parametrize("out", [np.zeros((4, 4, 1)), np.zeros((4, 8, 3), np.uint8)[:, ::2]])
def test_an_unsuitable_array_reaches_no_kernel(out):
    with pytest.raises(ValueError, match="dense rows"):
        warp(np.zeros((4, 4, 3), np.uint8), places(1), out)
