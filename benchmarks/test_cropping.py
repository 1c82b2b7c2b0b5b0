"""Straightening beside OpenCV's bicubic warp, and a crop beside the whole photo."""

import cv2
import pytest

import uieplug
from benchmarks.test_graded_jobs import jpeg  # noqa: F401 - a fixture
from uieplug.correction.operators.warp import ONE
from uieplug.jobs.run import Job, run
from uieplug.media.framing import Framing
from uieplug.outputs.tasks import list_tasks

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
    jpeg.tofile(tmp_path / "in.jpg")
    job = Job(list_tasks([tmp_path / "in.jpg"], tmp_path / "out.jpg", None, False), overwrite=True)
    framed, plain = uieplug.load(**SETTINGS[name]), uieplug.load()
    contenders = {
        "native": lambda: list(run(job, framed)),
        "without": lambda: list(run(job, plain)),
    }
    race(
        f"A JPEG of 12 megapixels with {name}, from file to file", contenders, threads=1, rounds=15
    )
