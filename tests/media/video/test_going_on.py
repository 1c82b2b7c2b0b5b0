"""A clip that was stopped goes on from near where it was."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.media.video.conftest import read_frames, write_frames
from tests.media.video.footage import made, numbers, packets, record
from tests.support import background, cli, scene, wait_until
from uieplug.errors import FileError

pytestmark = pytest.mark.usefixtures("here")

KEPT = Path("kept")


class Stop(BaseException):
    pass


def stop(source, target="result.mp4", *, at, **settings):
    def progress(done, total):
        if done >= at:
            raise Stop

    with pytest.raises(Stop):
        made(source, target, job={"unfinished": KEPT}, progress=progress, **settings)


def go_on(source, target="result.mp4", **settings):
    """The result, and how many frames it encoded."""
    seen = set()
    result = made(
        source, target, job={"unfinished": KEPT}, progress=lambda n, _: seen.add(n), **settings
    )
    return result, len(seen) - 1


def small(name, *codecs, seconds=4.8, **options):
    return record(name, *codecs, seconds=seconds, size=(64, 32), **options)


@pytest.mark.parametrize(
    ("name", "codecs", "result", "settings"),
    [
        ("a.mp4", ("libx264", "aac"), "b.mp4", {"start": 0.2}),
        ("a.ts", ("mpeg2video", "ac3"), "b.mkv", {}),
        ("a.wmv", ("wmv2", "wmav2"), "b.mov", {"codec": "hevc", "speed": "ultrafast"}),
        ("a.m2v", ("mpeg2video", None), "b.mp4", {}),
    ],
)
def test_every_frame_time_and_sound_packet_is_as_in_an_unbroken_run(name, codecs, result, settings):
    source, unbroken = small(name, *codecs), f"whole-{result}"
    made(source, unbroken, **settings)
    stop(source, result, at=80, **settings)
    stop(source, result, at=110, **settings)
    resumed, encoded = go_on(source, result, **settings)
    assert encoded < 50 and resumed.damage is None
    assert numbers(result) == numbers(unbroken)
    times = [sorted(p[0] for p in packets(each, "video")) for each in (result, unbroken)]
    assert times[0] == times[1]
    if result.endswith(".mp4"):
        assert [p[1] for p in packets(result, "video")] == [
            p[1] for p in packets(unbroken, "video")
        ]
    assert not codecs[1] or packets(result, "audio") == packets(unbroken, "audio")


def test_the_colours_are_those_of_an_unbroken_run():
    """The light flickers, so it matters which frames the method sees."""
    reds = np.random.default_rng(0).uniform(0.95, 1, 160)
    frames = [np.uint8(scene(64, 48) * [red, 1, 1]) for red in reds]
    settings = {"method": "balance", "crf": 0, "speed": "ultrafast"}
    made(write_frames("a.mp4", frames), "whole.mp4", **settings)
    stop("a.mp4", at=140, **settings)
    assert go_on("a.mp4", **settings)[1] < 50
    apart = abs(read_frames("result.mp4") - read_frames("whole.mp4")).mean((1, 2, 3))
    assert apart.max() < 0.02


def test_the_measures_are_of_the_whole_clip():
    frames = [np.uint8(scene(64, 48) * (1 - number / 200)) for number in range(160)]
    unbroken = made(write_frames("a.mp4", frames), "whole.mp4")
    stop("a.mp4", at=150)
    assert go_on("a.mp4")[0].measures == unbroken.measures is not None


def test_a_glitch_long_before_the_join_is_still_named():
    data = small("a.ts", "libx264", None).read_bytes()
    Path("a.ts").write_bytes(data[: 188 * 20] + data[188 * 24 :])
    stop("a.ts", at=110)
    resumed, encoded = go_on("a.ts")
    assert encoded < 50 and resumed.damage == made("a.ts", "whole.mp4").damage is not None


@pytest.mark.parametrize("harm", ["cut", "zeros", "input", "settings", "copied input"])
def test_only_sound_frames_of_this_very_job_are_taken_up(harm):
    stop(source := small("a.mp4", "libx264", None, seconds=5), at=120)
    data = KEPT.read_bytes()
    if harm in ("cut", "zeros"):
        KEPT.write_bytes(data[: len(data) // 2] + bytes(len(data) * (harm == "zeros")))
    elif harm == "input":
        source.write_bytes(source.read_bytes().replace(b"Lavf", b"lavf"))
    elif harm == "copied input":
        source = shutil.copy(source, "b.mp4")
    encoded = go_on(source, speed="medium" if harm == "settings" else "veryfast")[1]
    assert numbers("result.mp4") == list(range(125))
    least, most = {"cut": (60, 110), "zeros": (60, 110), "copied input": (1, 59)}.get(
        harm, (124, 125)
    )
    assert least <= encoded <= most


def test_a_newer_releases_frames_are_refused_and_left_alone():
    KEPT.write_bytes(b"uieplug unfinished clip 99\n")
    with pytest.raises(FileError, match="newer uieplug"):
        go_on(small("a.mp4", seconds=0.2))
    assert KEPT.exists()


FREEZING = """
import pathlib, time
from uieplug.cli import main
from uieplug.jobs.unfinished import Unfinished

def add(self, frames, add=Unfinished.add):
    add(self, frames)
    if self.frames > 20:
        pathlib.Path("frozen").touch()
        time.sleep(1000)

Unfinished.add = add
main()
"""


def test_a_killed_command_goes_on_and_leaves_only_its_result():
    source = small("a.mp4", "libx264", None, seconds=2.4)
    words = "enhance", source, "-o", "out/b.mp4", "--method", "identity", "--threads", 1
    with background(sys.executable, "-c", FREEZING, *words):
        wait_until(Path("frozen").exists)
        assert "another run is writing" in cli(*words, status=1).output
    assert "going on from 0." in cli(*words).output
    assert os.listdir("out") == ["b.mp4"]  # noqa: PTH208
    assert numbers("out/b.mp4") == list(range(60))
