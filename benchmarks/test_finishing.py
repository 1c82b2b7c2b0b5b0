"""Each stage of finishing on 12 megapixels and one thread, beside what OpenCV has for it."""

import cv2
import pytest

from benchmarks.test_graded_jobs import jpeg  # noqa: F401 - a fixture
from uieplug.finishing import STAGES, finished_pixels
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Samples


def in_planes(pixels, indices, change):
    planes = list(cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)))
    for index in indices:
        planes[index] = change(planes[index])
    return cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2RGB)


def local_tones(pixels):
    """A gain from a bilateral filter of a small copy, which does not follow edges at full size."""
    small = cv2.cvtColor(
        cv2.resize(pixels, (160, 120), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY
    )
    gains = cv2.resize(255 - cv2.bilateralFilter(small, 7, 20, 3) // 2, pixels.shape[1::-1])
    return cv2.multiply(pixels, cv2.merge([gains] * 3), scale=1 / 128)


RIVALS = {
    "shadows": local_tones,
    "highlights": local_tones,
    "denoise_luma": lambda pixels: in_planes(
        pixels, [0], lambda p: cv2.bilateralFilter(p, 7, 20, 2)
    ),
    "denoise": lambda pixels: in_planes(
        pixels, (1, 2), lambda p: cv2.bilateralFilter(p, 15, 12, 4)
    ),
}


@pytest.fixture(scope="module")
def pixels(jpeg):  # noqa: F811
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


def finishing(pixels, stages):
    return lambda: finished_pixels(WholePicture(Samples([pixels])), stages, None)


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.control)
def test_stage(race, pixels, stage):
    contenders = {
        "native": finishing(pixels, [stage(0.5)]),
        "OpenCV": lambda: RIVALS[stage.control](pixels),
    }
    race(f"--{stage.control.replace('_', '-')} on 12 megapixels", contenders, threads=1, rounds=5)
