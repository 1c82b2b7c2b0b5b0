import numpy as np
import pytest

from tests.correction.support import TYPES, assert_same_to_rounding, random_pixels, twin
from uieplug.correction import srgb
from uieplug.correction.operators.arrays import WHITE
from uieplug.correction.operators.cube import read_cube, search_cube, tabulate
from uieplug.correction.operators.curve import from_perceptual, look_up_samples, to_perceptual

SIZES = [(1, 1), (2, 17), (19, 275)]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("is_linear", [False, True])
def test_curve_kernels_match_their_twins(kernel, rng, dtype, is_linear):
    for size in SIZES:
        pixels = random_pixels(rng, size[0], 2 * size[1], dtype)[:, ::2]
        pixels[0, 0] = (-0.2, 1e-4, 7) if dtype.kind == "f" else (0, 1, WHITE[dtype])
        assert_same_to_rounding(
            to_perceptual(pixels, is_linear), twin(to_perceptual, pixels, is_linear)
        )
        changed = rng.random(pixels.shape, np.float32)
        expected = twin(from_perceptual, pixels, is_linear, changed.copy())
        assert_same_to_rounding(from_perceptual(pixels, is_linear, changed), expected)


def test_the_curve_is_srgbs(kernel_or_twin):
    light = np.geomspace(1e-6, 1, 3000).astype(np.float32).reshape(1, -1, 3)
    encoded = srgb.from_linear(light.astype(float))
    assert np.allclose(to_perceptual(light, True), encoded, rtol=5e-6, atol=0)
    assert np.allclose(from_perceptual(0 * light, True, encoded), light, rtol=5e-6, atol=0)


@pytest.mark.parametrize("dtype", [*TYPES, np.dtype(np.float16), np.dtype(np.float64)])
@pytest.mark.parametrize("is_linear", [False, True])
def test_no_change_is_exact(kernel_or_twin, rng, dtype, is_linear):
    pixels = (rng.random((19, 275, 3)) * WHITE.get(dtype, 1)).astype(dtype)
    if dtype.kind == "f":
        pixels[0, 0] = -0.5, 40, 1e-7
    back = from_perceptual(pixels, is_linear, to_perceptual(pixels, is_linear))
    assert back.dtype == dtype and np.array_equal(back, pixels)


def test_highlights_follow_white_and_fill_is_held(kernel_or_twin):
    pixels = np.float32([[[4, 1, 0.5], [np.nan, np.inf, -3e38]]])
    held = to_perceptual(pixels, False)
    assert held.tolist() == [[[1, 1, 0.5], [0, 1, 0]]]
    assert from_perceptual(pixels, False, held / 2)[0, 0].tolist() == [2, 0.5, 0.25]


def test_samples_are_looked_up(kernel_or_twin, rng):
    table = rng.integers(65536, size=4096, dtype=np.uint16)
    index = rng.integers(5000, size=(7, 66, 3), dtype=np.uint16)[:, ::2]
    assert np.array_equal(look_up_samples(table, index), table[index.clip(max=4095)])


def bent(values):
    light = values**2.2
    return 1.3 * light - 0.2 * light[[1, 2, 0]] - 0.1 * light[[2, 0, 1]] * light


def test_a_cube_is_read(kernel_or_twin, rng):
    values = rng.uniform(-0.1, 1.1, (3, 999))
    values[:, 0] = np.nan, 1, 0
    inside = np.nan_to_num(values).clip(0, 1)
    assert np.abs(read_cube(tabulate(bent, 49), values) - bent(inside)).max() < 4e-4
    assert np.allclose(read_cube(tabulate(np.asarray, 2), values), inside, atol=1e-6)


def test_a_cube_is_searched(kernel_or_twin, rng):
    cube, values = tabulate(bent, 17), rng.uniform(0.1, 1, (3, 999))
    found = search_cube(cube, np.full_like(values, 0.5), read_cube(cube, values))
    assert np.abs(found - values).max() < 1e-3


def test_the_search_matches_its_twin_beyond_the_gamut(kernel, rng):
    inputs = tabulate(bent, 17), rng.random((3, 999)), rng.uniform(-0.3, 1.3, (3, 999))
    error = np.abs(search_cube(*inputs) - twin(search_cube, *inputs)).max(axis=0)
    assert np.quantile(error, 0.99) < 1e-3  # a near tie between two steps may fall either way


def test_wrong_shapes_reach_no_kernel(rng):
    cube, values = tabulate(bent, 3), rng.random((3, 5))
    for call in (
        lambda: read_cube(cube[:1, :1, :1], values),
        lambda: read_cube(cube[..., :3], values),
        lambda: search_cube(cube, values, values[:, :4]),
        lambda: from_perceptual(np.zeros((2, 2, 3), np.uint8), True, np.zeros((2, 1, 3))),
    ):
        with pytest.raises(ValueError, match="must have shape"):
            call()
