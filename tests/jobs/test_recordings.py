"""A GoPro's chapters as one recording, and a clip's `.cube`."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.media.video.conftest import ffmpeg, read_frames, write_frames  # noqa: F401
from tests.support import cli, scene
from uieplug.media.gopro import chapters_of

pytestmark = pytest.mark.usefixtures("here")

NAMES = "GX010042.MP4", "GX020042.MP4"


@pytest.mark.parametrize(
    "recordings",
    [
        ["GX010042.MP4 GX020042.MP4 gx030042.mp4", "GX050042.MP4", "GX010043.MP4", "GH020042.MP4"],
        ["GOPR0007.MP4 GP010007.MP4 GP020007.MP4", "GP010008.MP4", "GOPR0007.JPG", "dive.mp4"],
        ["GS010001.360 GS020001.360"],
    ],
)
def test_which_files_are_one_recording(recordings):
    groups = [[Path(name) for name in names.split()] for names in recordings]
    for path in (path for group in groups for path in group):
        path.touch()
    assert all(chapters_of(path) == group for group in groups for path in group)


def record_chapters(names=NAMES):
    """A pan in which the water turns from blue to green."""
    blue, green = (scene(200, 64, water=water).astype(float) for water in ("I", "5"))
    shares = np.linspace(0, 1, 60)
    frames = [
        np.uint8(blue + share * (green - blue))[:, number : number + 96]
        for number, share in enumerate(shares)
    ]
    Path("in").mkdir(exist_ok=True)
    for name, part in zip(names, (frames[:30], frames[30:]), strict=True):
        write_frames(Path("in", name), part)
    return write_frames(Path("whole.mp4"), frames)


def colours(*paths):
    frames = np.concatenate([read_frames(path) for path in paths]).astype(np.float32) / 255
    return np.array([cv2.cvtColor(frame, cv2.COLOR_RGB2Lab).mean((0, 1)) for frame in frames])


@pytest.mark.parametrize("mode", [[], ["--consistent"]], ids=["default", "consistent"])
def test_chapters_come_out_as_the_uncut_recording_does(mode):
    cli("enhance", record_chapters(), "-o", "uncut.mp4", "--crf", 0, *mode)
    record_chapters(("a.mp4", "b.mp4"))
    cli("enhance", "in", "-o", "out", "--crf", 0, *mode)
    uncut, joined = colours("uncut.mp4"), colours(*(f"out/{name}" for name in NAMES))
    step, unrelated = (
        np.linalg.norm(each[30] - each[29] - (uncut[30] - uncut[29]))
        for each in (joined, colours("out/a.mp4", "out/b.mp4"))
    )
    assert len(joined) == 60 and step < 0.3 and unrelated > 3 * step


def test_a_chapter_that_comes_later_outdates_a_consistent_result_and_a_broken_one_costs_itself():
    record_chapters()
    Path("in", NAMES[1]).rename("later")
    cli("enhance", "in", "-o", "out", "--consistent")
    Path("later").rename(Path("in", NAMES[1]))
    assert (
        "chapters was not set" in cli("enhance", "in", "-o", "out", "--consistent", status=1).output
    )
    cli("enhance", "in", "-o", "both", "--consistent", "--save-correction", "a.json")
    Path("in/GX030042.MP4").write_bytes(Path("in", NAMES[0]).read_bytes()[:3000])
    for number, mode in enumerate([[], ["--consistent"]]):
        assert (
            "2 written, 1 failed"
            in cli("enhance", "in", "-o", f"o{number}", *mode, status=1).output
        )


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084", None])
def test_ffmpeg_gives_the_result_with_a_clips_cube(ffmpeg, transfer):  # noqa: F811
    """By the manual's command. Without a transfer, the clip is untagged HD."""
    tags = (
        f"-pix_fmt yuv420p10le -color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    )
    words = tags.split() if transfer else []
    source = ffmpeg.clip(
        Path("a.mp4"), *words, size=(96, 64) if transfer else (1280, 64), seconds=0.12, sound=False
    )
    saving = "--consistent", "--save-correction", "a.cube", "--warmth", 0.3
    cli("enhance", source, "-o", "ours.mp4", *saving, "--codec", "h264", "--crf", 0)
    matrix = "bt2020" if transfer else "bt709"
    chain = "scale=in_color_matrix={0},format=gbrp16le,lut3d=a.cube,scale=out_color_matrix={0}"
    chain = chain.format(matrix)
    depth = "yuv420p10le" if transfer else "yuv420p"
    ffmpeg("-i", source, "-vf", f"{chain},format={depth}", "-crf", 0, "theirs.mp4")

    def planes(name):
        raw = ffmpeg("-i", name, "-f", "rawvideo", "-pix_fmt", "yuv420p16le", "planes.yuv")
        return np.fromfile(raw, "<u2") / 256

    ours = planes("ours.mp4")
    assert abs(planes("theirs.mp4") - ours).mean() < 1.2 and abs(planes(source) - ours).mean() > 4
