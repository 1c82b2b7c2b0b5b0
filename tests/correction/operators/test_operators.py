import cv2
import numpy as np
import pytest

from tests.correction.support import TYPES, assert_same_to_rounding, random_pixels, twin
from uieplug.correction.operators import apply_grid, apply_table, fit_grid, shrink, shrink_plane
from uieplug.correction.operators.arrays import WHITE, as_rgb
from uieplug.correction.operators.grey import apply_grid_grey
from uieplug.correction.operators.grid import no_larger_than
from uieplug.correction.operators.shrink import shrink_pixels

SIZES = [((1, 1), (1, 1)), ((7, 17), (7, 17)), ((80, 531), (3, 50)), ((65, 33), (9, 1))]


@pytest.mark.parametrize("dtype", TYPES)
def test_grid_kernel_matches_twin(kernel, rng, dtype):
    for size, cells in [*SIZES, ((4, 4), (9, 9))]:
        given = random_pixels(rng, *size, dtype)[::-1], rng.normal(0, 0.3, (12, *cells)), 0.7
        assert_same_to_rounding(apply_grid(*given), twin(apply_grid, *given))


@pytest.mark.parametrize("dtype", TYPES)
def test_one_grey_plane_gives_what_three_do(kernel_or_twin, rng, dtype):
    for size, cells in [*SIZES, ((4, 4), (9, 9))]:
        grey, grid = random_pixels(rng, *size, dtype)[..., :1], rng.normal(0, 0.3, (12, *cells))
        rgb = grey.repeat(3, axis=2)
        expected = twin(apply_grid, rgb, grid, 0.7)[..., 1:2]
        assert_same_to_rounding(apply_grid_grey(grey, grid, 0.7), expected)
        assert np.array_equal(apply_grid_grey(grey, grid, 0), grey)
        assert_same_to_rounding(shrink(as_rgb(grey), *cells), shrink(rgb, *cells))


@pytest.mark.parametrize("dtype", TYPES)
def test_table_kernel_matches_twin(kernel, rng, dtype):
    given = random_pixels(rng, 17, 31, dtype)[:, ::-1], rng.normal(0, 0.3, (5, 5, 5, 3)), 0.7
    assert_same_to_rounding(apply_table(*given), twin(apply_table, *given))


@pytest.mark.parametrize("dtype", TYPES)
def test_no_change_and_no_strength_are_exact(kernel_or_twin, rng, dtype):
    pixels = random_pixels(rng, 23, 150, dtype)
    for apply, shape in ((apply_grid, (12, 4, 5)), (apply_table, (3, 3, 3, 3))):
        assert np.array_equal(apply(pixels, np.zeros(shape)), pixels)
        assert np.array_equal(apply(pixels, rng.normal(size=shape), 0), pixels)


@pytest.mark.parametrize("dtype", TYPES)
def test_reusing_the_pixels_memory_changes_nothing(kernel, rng, dtype):
    for apply, shape in ((apply_grid, (12, 4, 5)), (apply_table, (3, 3, 3, 3))):
        pixels, numbers = random_pixels(rng, 37, 301, dtype), rng.normal(0, 0.3, shape)
        expected, read_only = apply(pixels, numbers), np.broadcast_to(pixels, pixels.shape)
        assert np.array_equal(apply(read_only, numbers, reuse=True), expected)
        assert apply(pixels, numbers, reuse=True) is pixels and np.array_equal(pixels, expected)


@pytest.mark.parametrize("dtype", TYPES)
def test_shrink_is_area_averaging(kernel_or_twin, rng, dtype):
    for size, smaller in [*SIZES, ((300, 97), (130, 96))]:
        pixels = random_pixels(rng, *size, dtype)
        expected = cv2.resize(pixels / WHITE[dtype], smaller[::-1], interpolation=cv2.INTER_AREA)
        assert abs(shrink(pixels, *smaller).transpose(1, 2, 0) - expected).max() < 1e-5
        own, white = shrink_pixels(pixels, *smaller), WHITE[dtype]
        assert own.dtype == dtype
        assert abs(own - expected * white).max() < 0.5 * (white > 1) + 1e-5 * white


@pytest.mark.parametrize("dtype", WHITE)
def test_a_plane_shrinks_as_a_channel_does(kernel_or_twin, rng, dtype):
    pixels = random_pixels(rng, 1201, 67, dtype)
    plane = pixels[..., 0].copy()
    for part in (np.s_[:, :], np.s_[1::2, :60], np.s_[::-1, ::3], np.s_[:5, :4]):
        for size in ((2, 3), (10, 8)):
            expected = cv2.resize(
                plane[part] / WHITE[dtype], size[::-1], interpolation=cv2.INTER_AREA
            )
            assert abs(shrink_plane(plane[part], *size) / WHITE[dtype] - expected).max() < 1e-5
            if size[0] < len(plane[part]):
                assert abs(shrink(pixels[part], *size)[0] - expected).max() < 1e-5


def test_a_grid_finer_than_the_picture_is_averaged():
    grid = np.broadcast_to(np.arange(5.0), (12, 2, 5))
    assert no_larger_than(grid, 3, 2)[7].tolist() == [[1, 3], [1, 3]]


PIXELS, PLANES = np.zeros((4, 5, 3), np.uint8), np.zeros((3, 4, 5))


@pytest.mark.parametrize(
    ("operator", "arguments"),
    [
        (apply_grid, (PIXELS[..., :2], np.zeros((12, 1, 1)))),
        (apply_grid, (PIXELS.astype(float), np.zeros((12, 1, 1)))),
        (apply_grid, (PIXELS, np.zeros((11, 1, 1)))),
        (apply_grid, (PIXELS, np.zeros((12, 0, 1)))),
        (apply_table, (PIXELS, np.zeros((3, 3, 2, 3)))),
        (apply_table, (PIXELS, np.zeros((1, 1, 1, 3)))),
        (shrink, (PIXELS[:0], 1, 1)),
        (shrink, (PIXELS, 0, 1)),
        (fit_grid, (PLANES, PLANES[:, :3])),
        (fit_grid, (PLANES, PLANES, PLANES[0].T)),
    ],
)
def test_what_a_kernel_would_misread_is_refused(operator, arguments):
    with pytest.raises(ValueError, match=r"must|cannot"):
        operator(*arguments)
