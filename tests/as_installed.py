"""Each command that leans on a dependency, once. `make test-versions` runs these."""

import json
import os
import socket
import sys
import sysconfig
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import uieplug
from tests.media.live.test_command import STREAMABLE, camera, watch
from tests.media.video.conftest import FFmpeg, read_frames
from tests.studio.support import studio
from tests.support import (
    COMMAND,
    ROOT,
    background,
    cli,
    files_in,
    free_port,
    interrupt,
    paired_set,
    pixels_of,
    psnr,
    run,
    save,
    scene,
)

oldest_only = pytest.mark.skipif(os.environ.get("UIEPLUG_VERSIONS") != "oldest", reason="is newest")


@pytest.fixture
def ffmpeg(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return FFmpeg(program)


def assert_restored(picture, murky):
    assert picture.shape == murky.shape and picture[..., 0].mean() > murky[..., 0].mean() + 15


@oldest_only
def test_every_lower_bound_is_what_runs():
    toml = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = toml["project"]
    extras = (line for lines in project["optional-dependencies"].values() for line in lines)
    wanted = map(
        Requirement, (*toml["build-system"]["requires"], *project["dependencies"], *extras)
    )
    bounds = {each.name: Version(next(iter(each.specifier)).version) for each in wanted}
    assert {name: Version(version(name)) for name in bounds} == bounds
    assert project["requires-python"] == f">={sys.version_info.major}.{sys.version_info.minor}"


def test_photos_and_a_clip(ffmpeg, tmp_path):
    assert uieplug.__file__.startswith(sysconfig.get_path("platlib"))
    murky = scene(320, 192)
    for name in ("a.jpg", "b.png", "c.tif", "d.webp"):
        save(tmp_path / "in" / name, murky)
    clip = ffmpeg.clip(tmp_path / "in/e.mp4", seconds=0.4)
    done = run(*COMMAND, "enhance", "in", "-o", "out", "--backend", "native")
    assert "Warning" not in done.stderr and len(files_in(tmp_path / "out")) == 5
    for name in ("a.jpg", "b.png", "c.tif", "d.webp"):
        assert_restored(pixels_of(f"out/{name}"), murky)
    assert_restored(read_frames("out/e.mp4"), read_frames(clip))
    assert [s["codec_type"] for s in ffmpeg.probe("out/e.mp4")["streams"]] == ["video", "audio"]


def test_live_from_udp_to_udp(ffmpeg, tmp_path):
    clip, log = ffmpeg.clip(tmp_path / "a.mp4", *STREAMABLE, sound=False), tmp_path / "log"
    source, sink = (f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}" for _ in range(2))
    with (
        log.open("w") as file,
        background(*COMMAND, "live", source, "-o", sink, stderr=file) as live,
        camera(ffmpeg, clip, source),
    ):
        assert_restored(watch(sink)[-1], read_frames(clip)[0])
        interrupt(live)
        assert live.wait(30) == 0
    assert "p95 delay" in log.read_text() and "Warning" not in log.read_text()


def test_the_studio(tmp_path):
    murky = scene(320, 192)
    with studio(save(tmp_path / "in/a.png", murky).parent, tmp_path / "out") as running:
        assert b"main.js" in running.get("").body and running.send("/").status == 403
        assert running.get("main.js").headers["Content-Type"].startswith("text/javascript")
        assert_restored(running.picture("a.png", edit={}), murky)
        assert running.export()["written"] == 1
        assert "Warning" not in running.stop()


@oldest_only
def test_export(tmp_path):
    cli("export", "--method", "utr", "-o", path := tmp_path / "net.onnx")
    picture = scene(201, 77)
    assert psnr(uieplug.load("onnx", path)(picture), uieplug.enhance(picture, "utr")) > 45


def test_train_and_evaluate(tmp_path):
    pairs, weights = paired_set(tmp_path / "pairs"), tmp_path / "run/weights.safetensors"
    cli("train", "--method", "mcfr", "--data", pairs, "--out", weights.parent, "--steps", 2)
    outputs = "--json", tmp_path / "scores.json", "--report", tmp_path / "report.html"
    cli("evaluate", pairs, "--method", "mcfr", "--weights", weights, "--metric", "psnr", *outputs)
    assert json.loads(outputs[1].read_text())["methods"]["mcfr"]["mean"]["psnr"] > 5
    assert "data:image/" in outputs[3].read_text()
