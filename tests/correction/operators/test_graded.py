import numpy as np
import pytest

from tests.correction.support import TYPES, random_pixels, twin
from uieplug import Grade
from uieplug.correction.grade.curves import mapping_of
from uieplug.correction.operators import YUV, Grading, apply_graded, apply_grid_yuv
from uieplug.correction.operators.arrays import WHITE
from uieplug.correction.operators.grade_table import SIDE, GradeTable

GRADES = [
    Grade(exposure=1.5, contrast=0.7, warmth=0.6, tint=-0.4, saturation=0.8, water_blue=0.9),
    Grade(exposure=-1, saturation=-0.5, water_blue=-0.6),
    Grade(contrast=-1),
]


def gradings(rng):
    water = rng.normal(0.1, 0.5, (4, 5, 3)).astype(np.float32)
    change, of_water = rng.normal(0, 0.03, (2, 3, SIDE**3)).astype(np.float32)
    yield from (Grading(mapping_of(g, None), water if g.water_blue else None) for g in GRADES)
    yield from (Grading(GradeTable(change)), Grading(GradeTable(change, of_water), water))


def assert_close(actual, expected, white):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert abs(actual.astype(float) - expected).max() <= (white > 1) + 2e-4 * white


@pytest.mark.parametrize("dtype", TYPES)
def test_kernel_matches_twin(kernel, rng, dtype):
    grid = rng.normal(0, 0.2, (12, 3, 4))
    for size in [(1, 1), (2, 17), (19, 275)]:
        pixels, raw = (random_pixels(rng, *size, dtype) for _ in range(2))
        pixels[0, 0] = 0, WHITE[dtype], WHITE[dtype]
        if dtype.kind == "f":
            pixels[-1, -1] = -0.2, 0.5, 1.3
        for grading in gradings(rng):
            for seen in (None, raw):

                def graded(given=(pixels, grid, grading, 0.8), seen=seen):
                    return apply_graded(*given, raw=seen)

                assert_close(graded(), twin(graded), WHITE[dtype])
            in_place = apply_graded(pixels.copy(), grid, grading, reuse=True)
            assert np.array_equal(in_place, apply_graded(pixels, grid, grading))


@pytest.mark.parametrize(("bits", "shifts"), [(8, (1, 1)), (10, (0, 1)), (10, (0, 0))])
def test_kernel_matches_twin_on_planes(kernel, rng, bits, shifts):
    yuv, grid = YUV(0.2126, 0.0722, bits, shifts=shifts, white=0.9), rng.normal(0, 0.2, (12, 3, 4))

    def graded(planes, grading):
        out = [np.empty_like(plane) for plane in planes]
        apply_grid_yuv(planes, yuv, grid, 0.8, out, grading=grading)
        return out

    for size in [(1, 1), (35, 67)]:
        chroma = [-(-side >> shift) for side, shift in zip(size, shifts, strict=True)]
        dtype = np.uint8 if bits == 8 else np.uint16
        planes = [rng.integers(0, 2**bits, shape, dtype) for shape in (size, chroma, chroma)]
        for grading in gradings(rng):
            for pair in zip(graded(planes, grading), twin(graded, planes, grading), strict=True):
                assert_close(*pair, yuv.peak)


def test_nan_cannot_point_outside_the_table(kernel, rng):
    pixels = np.float32([[[np.nan, np.inf, -np.inf], [0.5, 0.5, 0.5]]])
    grading = Grading(GradeTable(np.full((3, SIDE**3), 0.25, np.float32)))
    assert np.allclose(apply_graded(pixels, np.zeros((12, 1, 1)), grading)[0, 1], 0.75)


def test_arrays_that_do_not_fit_are_refused(kernel):
    pixels, grid = np.zeros((4, 4, 3), np.uint8), np.zeros((12, 1, 1))
    look = mapping_of(GRADES[0], None)
    with pytest.raises(ValueError, match="raw pixels"):
        apply_graded(pixels, grid, Grading(look), raw=pixels[:2])
    with pytest.raises(ValueError, match="the water"):
        apply_graded(pixels, grid, Grading(look, np.zeros((3, 2, 2))))
    with pytest.raises(ValueError, match="the table"):
        apply_graded(pixels, grid, Grading(GradeTable(np.zeros((3, 8)))))
