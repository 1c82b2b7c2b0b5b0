"""Finishing a clip that was stopped at three quarters, beside making all of it."""

import subprocess
from contextlib import closing
from functools import partial

import pytest

from benchmarks.test_jobs import ENHANCE, real
from uieplug.jobs.run import Job, run
from uieplug.outputs.events import FramesDone
from uieplug.outputs.tasks import list_tasks

SECONDS, HEIGHT, ROUNDS = 30, 540, 3


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("stopped") / "dive.mp4"
    looped = ["-stream_loop", "-1", "-i", real("video/reef-720p.mp4"), "-t", str(SECONDS)]
    encoder = f"-vf scale=-2:{HEIGHT} -c:v libx264 -preset superfast -g 60 -c:a copy".split()
    subprocess.run(["ffmpeg", "-v", "error", *looped, *encoder, path], check=True)
    return path


def test_going_on(race, clip, tmp_path):
    stopped, fresh = (
        [tmp_path / f"{kind}-{i}" for i in range(ROUNDS)] for kind in ("stopped", "new")
    )
    for out in stopped:
        out.mkdir()
        with closing(run(Job(list_tasks([clip], out, None, False)))) as news:
            next(e for e in news if isinstance(e, FramesDone) and e.done >= 0.75 * (e.total or 1e9))

    def finish(folders):
        said = subprocess.run(
            [*ENHANCE, clip, "-o", folders.pop()], check=True, capture_output=True
        )
        assert (b"going on from" in said.stderr) == (folders is stopped)

    contenders = {"native": partial(finish, stopped), "from the beginning": partial(finish, fresh)}
    race(f"the last quarter of {SECONDS} s of {HEIGHT}p", contenders, rounds=ROUNDS)
