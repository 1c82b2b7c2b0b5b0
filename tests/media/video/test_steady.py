"""Colour over time, in clips and frame by frame."""

import gc
import sys
import time
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest

import uieplug
from tests.media.video.conftest import read_frames, write_frames
from tests.support import cli, delta_e, psnr, run, scene
from uieplug.media.video.frames import FrameFormat
from uieplug.pipeline import frames as pipeline
from uieplug.plugin import EnhancerSpec

WIDTH, HEIGHT = 160, 96
METHODS = pytest.mark.parametrize("method", ["mcfr", "balance"])
WAYS = pytest.mark.parametrize("way", ["clip", "live"])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def enhanced(frames, way, method="balance", *options):
    if way == "live":
        with uieplug.LiveEnhancer(method, in_background=False) as enhance:
            return np.stack([enhance(f, index / 25) for index, f in enumerate(frames)]).astype(
                float
            )
    source = write_frames(Path("a.mp4"), frames)
    cli("enhance", source, "-o", "b.mp4", "--overwrite", "--crf", 0, "--method", method, *options)
    return read_frames("b.mp4")


@cache
def water_over_reef():
    """Four frames high: open water that darkens with depth, and then a colourful reef."""
    depth = np.linspace(0, 1, 4 * HEIGHT)[:, None, None]
    water = (40, 170, 200) - depth * (30, 110, 100) + np.linspace(0, 12, WIDTH)[:, None]
    reef = (5 * (depth - 0.42)).clip(0, 1)
    return (water + reef * (scene(WIDTH, 4 * HEIGHT, "astronaut") - water)).astype(np.uint8)


def burnt_or_black(frame):
    return np.mean((frame.max(2) >= 250) | (frame.max(2) <= 8))


@METHODS
@WAYS
@pytest.mark.parametrize("direction", [1, -1], ids=["onto the reef", "into the blue"])
def test_a_camera_move_looks_as_its_frames_do_as_photos(method, way, direction):
    tops = np.linspace(-HEIGHT / 2, 3.5 * HEIGHT, 50).clip(0, 3 * HEIGHT).astype(int)[::direction]
    frames = [water_over_reef()[top : top + HEIGHT] for top in tops]
    pairs = list(zip(enhanced(frames, way, method), map(uieplug.load(method), frames), strict=True))
    apart = [delta_e(ours[::4, ::4] / 255, photo[::4, ::4]) for ours, photo in pairs]
    mean, worst, harm = {"clip": (4, 14, 0.05), "live": (6, 20, 0.1)}[way]
    assert np.mean(apart) <= mean and max(apart) <= worst
    assert max(burnt_or_black(ours) - burnt_or_black(photo) for ours, photo in pairs) <= harm


@METHODS
@WAYS
def test_a_darting_object_leaves_the_background_steady(method, way):
    frames = [scene(WIDTH, HEIGHT).copy() for _ in range(75)]
    for index in (*range(10, 22), 30, 31, *range(40, 65)):
        frames[index][10:45, index : 40 + index] = 250
    result = enhanced(frames, way, method)
    limit = {"clip": 1.5, "live": 3}[way]
    assert np.abs(np.diff(result[:, 55:], axis=0)).mean((1, 2)).max() <= limit
    assert np.abs(result[22] - result[9])[10:45, 21:61].mean() < 8 * limit  # where it has just been


@WAYS
def test_what_swims_into_a_still_picture_is_not_left_burnt(way):
    visitor, frames = scene(56, HEIGHT, "astronaut", None), []
    for width in np.arange(-40, 260, 4).clip(0, 56):
        frames.append(water_over_reef()[:HEIGHT].copy())
        frames[-1][:, :width] = visitor[:, 56 - width :]
    result, photo = enhanced(frames, way), uieplug.enhance(frames[-1], "balance")
    assert max(map(burnt_or_black, result[35:])) - burnt_or_black(photo) < 0.05
    assert delta_e(result[-1] / 255, photo) < 5


@WAYS
def test_nothing_reaches_across_a_cut(way):
    first, second = [scene(WIDTH, HEIGHT)] * 8, [scene(WIDTH, HEIGHT, "chelsea", "5")] * 8
    alone = np.concatenate([enhanced(first, way), enhanced(second, way)])
    assert np.abs(enhanced(first + second, way) - alone).max() <= 1


def test_consistent_gives_a_clip_one_correction():
    wide = scene(480, 192)
    frames = [wide[:, :320].copy(), wide[:, 160:].copy()]
    first, second = enhanced(frames, "clip", "mcfr", "--consistent")
    assert psnr(first[:, 170:310], second[:, 10:150]) > 50 and psnr(first, wide[:, :320]) < 25


@pytest.mark.parametrize(("most_bytes", "held"), [(None, 13), (100_000, 4), (1, 0)])
def test_a_clip_holds_few_frames_back_however_long(monkeypatch, most_bytes, held):
    if most_bytes:
        monkeypatch.setattr(pipeline, "MOST_BYTES_AHEAD", most_bytes)
    picture, read, objects = scene(WIDTH, HEIGHT), [], []

    def frames():
        for index in range(150):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 25)
            read.append(index)
            yield frame

    format = FrameFormat.of(av.VideoFrame.from_ndarray(picture, "rgb24"))
    enhance, behind = pipeline.FrameEnhancer(uieplug.load("balance"), format), []
    for index, frame in enumerate(enhance.looking_ahead(frames())):
        assert frame.pts == index
        behind.append(read[-1] - index)
        if index in (60, 120):
            objects.append(sum(type(each).__name__ == "Motion" for each in gc.get_objects()))
    assert len(behind) == 150 and max(behind) == held
    assert 0 < objects[1] <= objects[0]


@pytest.mark.parametrize("in_background", [True, False])
def test_frame_by_frame(in_background):
    frame = scene(480, 320)
    with uieplug.LiveEnhancer(in_background=in_background) as enhance:
        results = [enhance(frame, timestamp=index / 25) for index in range(20)]
        assert enhance(frame[:1, :1].astype(np.uint16) * 257).dtype == np.uint16
    assert psnr(results[0], results[-1]) > 50 and delta_e(results[-1], uieplug.enhance(frame)) < 5


@pytest.mark.parametrize("stamp", [0.0, float("nan"), float("inf"), None])
def test_timestamps_that_tell_nothing_do_not_freeze_the_colour(stamp):
    frames = [water_over_reef()[top : top + HEIGHT] for top in range(0, 3 * HEIGHT, 4)]
    with uieplug.LiveEnhancer("balance", in_background=False) as enhance:
        *_, last = (enhance(frame, stamp) for frame in frames)
    assert delta_e(last, uieplug.enhance(frames[-1], "balance")) < 8


def test_frames_that_come_early_do_not_outrun_the_method(add_plugin):
    def slowly(picture):
        time.sleep(0.02)
        return picture - picture.mean() + 0.5

    add_plugin(EnhancerSpec("slow", "", lambda: slowly, working_size=64))
    with uieplug.LiveEnhancer("slow") as enhance:
        *_, last = (enhance(np.full((8, 8, 3), 60 + 2 * n, np.uint8), n) for n in range(20))
    assert abs(last.mean() - 127.5) < 10


FORK = """
import os, signal, numpy as np, uieplug
ramp = np.linspace(40, 90, 64)[:, None] * np.ones((64, 1, 3))
with uieplug.LiveEnhancer("balance") as enhance:
    for n in range(3):
        enhance(ramp.astype("u1"), n)
    if os.fork():
        raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
    signal.alarm(60)
    for n in range(3, 50):
        frame = (ramp + 2 * n).astype("u1")
        result = enhance(frame, n)
assert abs(result.mean() - uieplug.enhance(frame, "balance").mean()) < 15
"""


@pytest.mark.posix("fork")
def test_a_forked_child_goes_on_looking():
    run(sys.executable, "-c", FORK, timeout=120)
