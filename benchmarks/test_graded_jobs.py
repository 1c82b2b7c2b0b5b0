"""What a Grade and --denoise add to a whole photo: reading, enhancing and writing it."""

import cv2
import numpy as np
import pytest

import uieplug
from benchmarks.test_jobs import QUALITY, real
from uieplug import Grade
from uieplug.jobs.run import Job, run
from uieplug.outputs.tasks import list_tasks

FIVE = {"exposure": 0.5, "contrast": 0.3, "warmth": 0.3, "tint": 0.1, "saturation": 0.3}
SETTINGS = {
    "five controls": {"grade": Grade(**FIVE)},
    "all six controls": {"grade": Grade(**FIVE, water_blue=0.7)},
    "--denoise 1": {"denoise": 1},
}


@pytest.fixture(scope="module")
def jpeg():
    """Mostly open water, which costs a Grade most. It is enlarged, and given some grain."""
    photo = cv2.imread(str(real("varied/007_usod_test12.jpg")))
    photo = cv2.resize(photo, (4000, 3000), interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).normal(0, 2, (3000, 4000, 1))
    return cv2.imencode(".jpg", (photo + grain).clip(0, 255).astype(np.uint8), QUALITY)[1]


def race_against_plain(race, jpeg, tmp_path, name, settings):
    jpeg.tofile(tmp_path / "in.jpg")
    job = Job(list_tasks([tmp_path / "in.jpg"], tmp_path / "out.jpg", None, False), overwrite=True)
    graded, plain = uieplug.load(**settings), uieplug.load()
    contenders = {
        "native": lambda: list(run(job, graded)),
        "without": lambda: list(run(job, plain)),
    }
    race(
        f"A JPEG of 12 megapixels with {name}, from file to file", contenders, threads=1, rounds=31
    )


@pytest.mark.parametrize("name", SETTINGS)
def test_photo(race, jpeg, tmp_path, name):
    race_against_plain(race, jpeg, tmp_path, name, SETTINGS[name])
