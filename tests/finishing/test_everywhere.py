"""Each stage's control reaches photos, surveys, clips and live frames, and resuming knows it."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import uieplug
from tests.jobs.support import enhance
from tests.media.video.conftest import read_frames, write_frames
from tests.support import pixels_of, save, scene
from uieplug.correction.grade import LIMITS
from uieplug.finishing import STAGES

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("name", [stage.control for stage in STAGES])
def test_a_control(rng, name):
    specks = cv2.GaussianBlur(2000.0 * (rng.random((128, 192)) < 0.002), (0, 0), 1.4)[..., None]
    noisy = (scene(192, 128) + specks + rng.normal(0, 4, (128, 192, 3))).clip(0, 255)
    noisy = noisy.astype(np.uint8)
    option = f"--{name.replace('_', '-')}"
    settings = {"grade": uieplug.Grade(**{name: 1})} if name in LIMITS else {name: 1}
    write_frames(Path("in.mp4"), [noisy] * 2)
    frame = read_frames("in.mp4")[0].round().astype(np.uint8)
    inputs = save(Path("in.png"), frame), "in.mp4", "--crf", 0, "--resolution", 64
    for more in ([], ["--consistent"], ["--survey"]):
        for amount in (0, 1):
            enhance(*inputs, *more, option, amount, "-o", amount, "--overwrite")
        in_photo = pixels_of("1/in.png").astype(float) - pixels_of("0/in.png")
        in_clip = read_frames("1/in.mp4")[0] - read_frames("0/in.mp4")[0]
        assert abs(in_photo).mean() > 0.1 and abs(in_clip).mean() > 0.1
    assert f"{name} was 1" in enhance(*inputs, "--survey", "-o", 1, status=1)

    enhance("in.png", option, 1, "-o", "out.png")
    assert np.array_equal(uieplug.enhance(frame, "balance", **settings), pixels_of("out.png"))
    with (
        uieplug.LiveEnhancer("balance", **settings) as live,
        uieplug.LiveEnhancer("balance") as raw,
    ):
        assert abs(live(frame).astype(float) - raw(frame)).mean() > 0.1
