"""Straightening beside OpenCV's bicubic warp, and a crop beside the whole photo."""

import cv2
import pytest

from benchmarks.test_graded_jobs import jpeg, race_against_plain  # noqa: F401 - a fixture
from uieplug.correction.operators.warp import ONE
from uieplug.media.framing import Framing

SETTINGS = {
    "--crop to a quarter": {"crop": "2000x1500+1000+750"},
    "--straighten 3": {"straighten": 3},
}


def test_straightening(race, jpeg):  # noqa: F811
    pixels = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    cutout = Framing(None, 3).cutout(*pixels.shape[:2])
    source, matrix = pixels[cutout.source.slices].copy(), cutout.places_in_source / ONE
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    contenders = {
        "native": lambda: cutout.straightened(source),
        "OpenCV": lambda: cv2.warpAffine(source, matrix, cutout.shape[::-1], flags=flags),
    }
    race("Straightening 12 megapixels", contenders, threads=1, rounds=9)


@pytest.mark.parametrize("name", SETTINGS)
def test_photo(race, jpeg, tmp_path, name):  # noqa: F811
    race_against_plain(race, jpeg, tmp_path, name, SETTINGS[name])
