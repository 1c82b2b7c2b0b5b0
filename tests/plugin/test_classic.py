from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from skimage import color
from threadpoolctl import threadpool_info, threadpool_limits
from uieplug_classic import blas, lab
from uieplug_classic.filters import median, planes_of
from uieplug_classic.matting import soft_matting

import uieplug
from tests.support import psnr, scene
from uieplug.data.pairs import read_rgb
from uieplug.metrics.colour import entropy


@pytest.mark.parametrize("name", ["udcp", "ibla"])
def test_matches_the_published_outputs(data, name):
    enhance, files = uieplug.load(name), [f"{number}.png" for number in range(1, 46, 5)]
    assert (
        np.median(
            [
                psnr(enhance(read_rgb(data / "u45/raw" / f)), read_rgb(data / "u45" / name / f))
                for f in files
            ]
        )
        >= 30
    )


@pytest.mark.parametrize(("lend_red", "expected"), [(False, 6.69), (True, 6.95)])
def test_white_balance_has_the_published_entropy(data, lend_red, expected):
    enhance = uieplug.load("wb", lend_red=lend_red)
    assert np.mean(
        [entropy(enhance(read_rgb(path))) for path in (data / "u45/raw").iterdir()]
    ) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("name", ["wb", "fusion", "mlle"])
def test_removes_most_of_a_cast(name):
    green = (scene(water=None).mean(2, keepdims=True) * (0.3, 0.8, 0.5) + (0, 40, 20)).astype(
        np.uint8
    )
    assert np.ptp(uieplug.enhance(green, name).mean((0, 1))) < np.ptp(green.mean((0, 1))) / 4


@pytest.mark.parametrize(
    ("name", "options"),
    [("gdcp", {}), ("udcp", {"approximate": True}), ("ibla", {"approximate": True})],
)
def test_lifts_a_veil(name, options):
    assert (
        uieplug.enhance(scene(), name, **options).std((0, 1)).mean()
        > 1.2 * scene().std((0, 1)).mean()
    )


@pytest.mark.parametrize("shape", [(1, 1), (9, 40), (33, 20)])
def test_the_median_is_scipys(shape):
    plane = np.random.default_rng(0).random(shape)
    assert np.array_equal(median(plane, 15), ndimage.median_filter(plane, 15))


@pytest.mark.parametrize("shape", [(3, 3), (3, 60), (41, 4), (11, 10), (29, 37)])
def test_matting_solves_levins_system(shape):
    picture, rough = scene(*shape[::-1]) / 255, np.random.default_rng(0).random(shape)
    picture[: shape[0] // 2, :9] = 0.5  # flat windows are the worst conditioned
    numbers, system = np.arange(rough.size).reshape(shape), 1e-4 * np.eye(rough.size)
    for y, x in product(range(shape[0] - 2), range(shape[1] - 2)):
        window = numbers[y : y + 3, x : x + 3].ravel()
        colours = picture.reshape(-1, 3)[window]
        colours = colours - colours.mean(0)
        inverse = np.linalg.inv((colours.T @ colours + 1e-7 * np.eye(3)) / 9)
        system[np.ix_(window, window)] += np.eye(9) - (1 + colours @ inverse @ colours.T) / 9
    with blas.one_thread():
        expected = np.linalg.solve(system, 1e-4 * rough.ravel()).reshape(shape)
        np.testing.assert_allclose(soft_matting(picture, 1e-4)(rough), expected, atol=1e-7)


def test_lab_is_scikit_images():
    picture = np.random.default_rng(0).random((20, 30, 3)) ** 3
    planes = lab.to_lab(planes_of(picture))
    np.testing.assert_allclose(planes, planes_of(color.rgb2lab(picture)), atol=1e-9)
    np.testing.assert_allclose(lab.from_lab(*planes), planes_of(picture), atol=1e-5)


def test_blas_gets_its_threads_back_from_the_last_user():
    def counts():
        found = [each for each in threadpool_info() if "scipy" in each["prefix"]]
        return {each["num_threads"] for each in found}

    with threadpool_limits(2, "blas"):
        first, second = blas.one_thread(), blas.one_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}
