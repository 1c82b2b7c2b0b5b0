"""Finishing on 12 megapixels and one thread, beside what OpenCV has for each stage."""

import cv2
import numpy as np
import pytest
import simplejpeg

import uieplug
from benchmarks.test_graded_jobs import jpeg  # noqa: F401 - a fixture
from uieplug.finishing import STAGES, finished_pixels
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Samples
from uieplug.pipeline.edit import FINISHING

SQUARE = np.ones((3, 3), np.uint8)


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


def without_haze(pixels):
    """The dark channel's veil on a small copy, which does not follow edges at full size either."""
    small = cv2.resize(pixels, (160, 120), interpolation=cv2.INTER_AREA)
    veil = cv2.bilateralFilter(cv2.erode(small.min(2), SQUARE) // 2, 7, 20, 3)
    veil = cv2.merge([cv2.resize(veil, pixels.shape[1::-1])] * 3)
    return cv2.divide(cv2.subtract(pixels, veil), cv2.bitwise_not(veil), scale=255)


def without_specks(pixels):
    """A top-hat of one size, and inpainting. It cannot tell a speck from a fish."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    above = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((11, 11), np.uint8))
    specks = cv2.dilate(cv2.compare(above, 40, cv2.CMP_GT), SQUARE)
    return cv2.inpaint(pixels, specks, 2, cv2.INPAINT_NS)


def sharper(luma):
    """An unsharp mask without halos, which leaves faint detail alone."""
    low, high = cv2.erode(luma, SQUARE), cv2.dilate(luma, SQUARE)
    sharp = cv2.addWeighted(luma, 3, cv2.GaussianBlur(luma, (3, 3), 0), -2, 0)
    is_detail = cv2.compare(cv2.subtract(high, low), 12, cv2.CMP_GT)
    return cv2.copyTo(cv2.min(cv2.max(sharp, low), high), is_detail, luma)


RIVALS = {
    "despeckle": without_specks,
    "denoise": lambda x: in_planes(x, (1, 2), lambda p: cv2.bilateralFilter(p, 15, 12, 4)),
    "denoise_luma": lambda x: in_planes(x, [0], lambda p: cv2.bilateralFilter(p, 7, 20, 2)),
    "sharpen": lambda x: in_planes(x, [0], sharper),
    "dehaze": without_haze,
    "shadows": local_tones,
    "highlights": local_tones,
}


@pytest.fixture(scope="module")
def pixels(jpeg):  # noqa: F811
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


def finishing(pixels, stages):
    scene = uieplug.load().estimate(pixels).scene
    return lambda: finished_pixels(WholePicture(Samples([pixels]), None, scene), stages, None)


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: stage.control)
def test_stage(race, pixels, stage):
    contenders = {
        "native": finishing(pixels, [stage(1)]),
        "OpenCV": lambda: RIVALS[stage.control](pixels),
    }
    race(f"--{stage.control.replace('_', '-')} on 12 megapixels", contenders, threads=1, rounds=5)


def test_all_four(race, jpeg, pixels):  # noqa: F811
    contenders = {
        "native": finishing(pixels, [stage(1) for stage in STAGES if stage.control in FINISHING]),
        "the JPEG codec": lambda: simplejpeg.encode_jpeg(
            simplejpeg.decode_jpeg(jpeg), 95, colorsubsampling="420"
        ),
    }
    race("All four options of finishing on 12 megapixels", contenders, threads=1, rounds=9)
