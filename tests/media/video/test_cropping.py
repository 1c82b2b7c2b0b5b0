"""`--crop` and `--straighten` on clips and streams."""

from pathlib import Path

import av
import numpy as np
import pytest

import uieplug
from tests.media.video.conftest import read_frames
from tests.media.video.footage import numbers, record
from tests.media.video.test_going_on import KEPT, Stop
from tests.media.video.test_headers import SPHERES, add, layout
from tests.pipeline.test_cropping import EVERYTHING, noisy
from tests.support import cli, psnr
from uieplug.jobs.clip import ClipJob
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.settings import VideoSettings
from uieplug.pipeline.edit import Edit
from uieplug.pipeline.frames import FrameEnhancer

LOSSLESS = "--crf", 0, "--encoder-speed", "ultrafast", "--codec", "h264"
CROP, PART = ("--crop", "64x40+22+10"), np.s_[10:50, 22:86]


def enhance(source, target, *options, method="identity", status=0):
    words = "enhance", source, "-o", target, "--method", method, *LOSSLESS, *options
    return " ".join(cli(*words, status=status).output.split())


def planes_of(path):
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
    each = [FrameFormat.of(frame).planes(frame) for frame in frames]
    return [np.stack(plane) for plane in zip(*each, strict=True)]


def as_played(ffmpeg, path, *filters):
    """Its first frame, upright and with square pixels."""
    steps = ",".join(["scale=iw*sar:ih", "setsar=1", *filters])
    still = ffmpeg("-i", path, "-vf", steps, "-frames:v", 1, "-pix_fmt", "rgb24", "played.png")
    return read_frames(still)[0]


@pytest.fixture
def clip(ffmpeg):
    def make(*options, name="a.mp4", size=(160, 96)):
        return ffmpeg.clip(Path(name), *options, size=size, seconds=0.12, sound=False)

    return make


@pytest.mark.parametrize(
    ("pixels", "resolution", "edit"),
    [
        ("yuv420p", "auto", Edit()),
        ("yuv420p", "auto", EVERYTHING),
        ("yuv420p10le", "auto", EVERYTHING.adjusted(straighten=4)),
        ("yuv420p", "auto", Edit(grade=uieplug.Grade(highlights=-1), straighten=-9)),
        ("yuv420p", "native", Edit(straighten=4)),
    ],
)
def test_a_crop_has_the_samples_of_the_whole_result(pixels, resolution, edit):
    frame = av.VideoFrame.from_ndarray(noisy(), "rgb24").reformat(format=pixels)
    format = FrameFormat.of(frame)
    enhancer = uieplug.load("balance", resolution=resolution).with_edit(edit)
    whole, part = (
        format.planes(FrameEnhancer(enhancer.adjusted(crop=crop), format)(frame, 0))
        for crop in (None, "64x40+322+290")
    )
    for found, all, step in zip(part, whole, (1, 2, 2), strict=True):
        assert np.array_equal(found, all[290 // step : 330 // step, 322 // step : 386 // step])


def test_ten_bits_stay_ten(ffmpeg, clip):
    enhance(clip("-pix_fmt", "yuv420p10le"), "b.mp4", *CROP, "--straighten", 3, "--consistent")
    (video,) = ffmpeg.probe("b.mp4")["streams"]
    assert (video["pix_fmt"], video["width"], video["height"]) == ("yuv420p10le", 64, 40)


def test_an_odd_place_is_kept_and_an_odd_side_is_named(ffmpeg):
    slopes = "nullsrc=96x64:d=0.08,format=yuv420p,geq=lum='random(0)*255':cb='4*X':cr='6*Y'"
    source = ffmpeg("-f", "lavfi", "-i", slopes, "-crf", 0, "a.mp4")
    assert "last column or row" in enhance(source, "b.mp4", "--crop", "41x30+11+7")
    (luma, blue, red), before = planes_of("b.mp4"), planes_of(source)
    assert np.array_equal(luma, before[0][:, 7:37, 11:51])
    assert (blue == 4 * (np.arange(20) + 5.5)).all()
    assert (red == 6 * (np.arange(15)[:, None] + 3.5)).all()


@pytest.mark.parametrize(
    "kind", ["plain", "turned", "mirrored", "anamorphic", "odd", "interlaced", "untagged HD"]
)
def test_both_are_of_the_picture_as_it_is_played(ffmpeg, clip, kind):
    options = {
        "anamorphic": ("-aspect", "10:3"),
        "odd": ("-pix_fmt", "yuv444p"),
        "interlaced": ("-flags", "+ildct", "-x264-params", "tff=1"),
    }
    size = {"odd": (161, 97), "untagged HD": (1280, 120)}.get(kind, (160, 96))
    source = clip(*options.get(kind, ()), size=size)
    if kind in ("turned", "mirrored"):
        with av.open(str(source)) as old, av.open("turned.mp4", "w") as new:
            stream = new.add_stream_from_template(old.streams.video[0])
            stream.set_display_rotation(90, hflip=kind == "mirrored")
            for packet in filter(lambda each: each.size, old.demux()):
                packet.stream = stream
                new.mux(packet)
        source = Path("turned.mp4")
    said = enhance(source, "b.mp4", "--crop", "56x40+12+10", "--straighten", 1.5)
    assert ("progressive" in said) == (kind == "interlaced")
    matrix = ["scale=in_color_matrix=bt709"] * (kind == "untagged HD")
    expected = uieplug.enhance(
        np.uint8(as_played(ffmpeg, source, *matrix).round()), "identity", straighten=1.5
    )
    assert psnr(as_played(ffmpeg, "b.mp4"), expected[10:50, 12:68]) > 33
    assert ffmpeg.probe("b.mp4")["streams"][0]["pix_fmt"] == "yuv420p"


def test_it_is_shrunk_after_the_crop_and_compared_with_the_same_part(ffmpeg, clip):
    enhance(source := clip(), "out/", *CROP, "--max-size", 32, "--compare")
    expected = as_played(ffmpeg, source, "crop=64:40:22:10", "scale=32:20")
    assert psnr(as_played(ffmpeg, "out/a.mp4"), expected) > 33
    assert (
        psnr(as_played(ffmpeg, next(Path("out").glob("*.compare.*"))), np.hstack([expected] * 2))
        > 33
    )


@pytest.mark.parametrize(("kind", "suffix"), [("xml", "mp4"), ("half", "mp4"), ("half", "mkv")])
def test_a_part_is_no_sphere_and_no_pair(ffmpeg, clip, kind, suffix):
    enhance(add(clip(), *SPHERES[kind]), source := f"b.{suffix}", "--crop", "160x96+0+0")
    assert all(layout(ffmpeg, source)[:2])
    said = enhance(source, f"c.{suffix}", *CROP)
    assert "its 360° projection" in said and "its 3D layout" in said
    assert layout(ffmpeg, f"c.{suffix}")[:2] == (None, None)


def test_a_clip_that_changes_size_is_measured_at_its_largest(ffmpeg, clip):
    parts = [clip(name=f"{width}.ts", size=(width, 96)) for width in (96, 160, 96)]
    Path("a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    enhance("a.ts", "whole.mp4", "--denoise", 1)
    enhance("a.ts", "part.mp4", "--denoise", 1, "--crop", "70x40+22+10")
    assert np.array_equal(planes_of("part.mp4")[0], planes_of("whole.mp4")[0][:, 10:50, 22:92])


def test_a_stopped_clip_goes_on(here):
    source = record("a.mp4", sound=None, seconds=4, size=(64, 48))
    enhancer = uieplug.load("balance", crop="64x32+0+2")
    job, seen = ClipJob(source, Path("b.mp4"), enhancer, VideoSettings(), unfinished=KEPT), []

    def stop(done, _):
        if done >= 90:
            raise Stop

    with pytest.raises(Stop):
        job.run(stop)
    job.run(lambda done, _: seen.append(done))
    assert seen[0] > 50 and numbers("b.mp4") == list(range(100))
    assert read_frames("b.mp4").shape == (100, 32, 64, 3)


@pytest.mark.parametrize(("crop", "words"), [("99x97+0+0", "160×96"), ("1x9+0+0", "as small as")])
def test_one_that_does_not_fit_leaves_no_file(clip, crop, words):
    assert words in enhance(clip(), "b.mp4", "--crop", crop, status=1)
    assert not Path("b.mp4").exists()


def test_a_live_stream(clip):
    words = "live", clip(), "--method", "identity", "--crf", 0
    cli(*words, "-o", "b.mkv", *CROP)
    assert any(np.array_equal(planes_of("b.mkv")[0][0], old[PART]) for old in planes_of("a.mp4")[0])
    assert "does not fit" in cli(*words, "-o", "c.mkv", "--crop", "200x9+0+0", status=2).output
