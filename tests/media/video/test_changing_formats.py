"""Clips and streams whose range, matrix, depth, transfer or shape changes midway."""

from pathlib import Path

import av
import numpy as np
import pytest

from tests.support import cli, psnr, save, scene

QUICK = "-preset", "ultrafast", "-qp", 0
TAGGED = "-color_primaries", "bt709", "-color_trc", "bt709", "-colorspace", "smpte170m"
BT709 = "-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"
FULL = "-vf", "scale=out_range=pc", "-color_range", "pc"
TEN_BITS = "-pix_fmt", "yuv420p10le"
COLOURS = np.uint8([[(30, 30, 30), (220, 220, 220)], [(200, 60, 50), (40, 170, 160)]])


def patches(width=160, height=96):
    return COLOURS.repeat(height // 2, 0).repeat(width // 2, 1)


def joined(ffmpeg, *parts):
    """Five frames of each picture, with its options, in one stream."""
    stream = b""
    for index, (picture, *options) in enumerate(parts):
        still = "-loop", 1, "-i", save(Path("still.png"), picture), "-frames:v", 5
        timed = "-output_ts_offset", index / 5, "-c:v", "libx264", "-pix_fmt", "yuv420p"
        stream += ffmpeg(*still, *timed, *QUICK, *TAGGED, *options, "part.ts").read_bytes()
    Path("all.ts").write_bytes(stream)
    return ffmpeg("-i", "all.ts", "-c", "copy", "-aspect", "5:3", "a.mkv")


def result(command, source, *options):
    cli(command, source, "-o", "b.mp4", "--crf", 1, "--method", "balance", *options)
    with av.open("b.mp4") as file:
        return list(file.decode(video=0))


def rgb(frame):
    return frame.reformat(format="yuv444p16le").to_ndarray(format="gbrp16le") / 257


def colours_of(frame):
    return rgb(frame)[frame.height // 4 :: frame.height // 2, frame.width // 4 :: frame.width // 2]


@pytest.mark.parametrize(
    ("before", "after"), [((), FULL), (FULL, ()), ((), BT709), (BT709, TEN_BITS)]
)
@pytest.mark.parametrize("command", ["enhance", "live"])
def test_colours_stay_when_their_coding_changes(ffmpeg, command, before, after):
    frames = result(
        command, joined(ffmpeg, (patches(), *before), (patches(), *after)), "--strength", 0
    )
    for frame in (frames[0], frames[-1]):
        assert np.abs(colours_of(frame) - COLOURS).max() < 4


def test_the_largest_size_and_the_greatest_depth_are_kept(ffmpeg):
    detail = scene(320, 192)
    source = joined(ffmpeg, (scene(80, 48),), (detail, *TEN_BITS), (scene(160, 96),))
    said = cli("enhance", source, "-o", "c.mp4", "--encoder-speed", "ultrafast").output
    assert "its changes of size (every frame is now 320×192)" in said
    frames = result("enhance", source, "--strength", 0)
    assert [(f.width, f.format.name) for f in frames] == [(320, "yuv420p10le")] * 15
    with av.open(str(source)) as file:
        assert psnr(rgb(frames[7]), rgb(list(file.decode(video=0))[7])) > 45


def test_white_stays_white_in_a_clip_that_turns_to_hlg(ffmpeg):
    hlg = "-color_primaries", "bt2020", "-color_trc", "arib-std-b67", "-colorspace", "bt2020nc"
    white = np.full((96, 160, 3), 255, np.uint8)
    frames = result("enhance", joined(ffmpeg, (white,), (white, *TEN_BITS, *hlg)), "--strength", 0)
    assert {frame.color_trc for frame in frames} == {18}
    levels = [rgb(frame).mean() / 255 for frame in (frames[0], frames[-1])]
    assert levels == pytest.approx([0.75, 1], abs=0.015)  # diffuse white, and a highlight


@pytest.mark.parametrize(
    ("size", "options", "shown"),
    [
        ((48, 80), (), (58, 96)),
        ((160, 48), (), (160, 48)),
        ((160, 96), ("-vf", "setsar=1/2"), (80, 96)),
    ],
)
@pytest.mark.parametrize("command", ["enhance", "live"])
def test_another_shape_lies_between_black_bars(ffmpeg, command, size, options, shown):
    source = joined(ffmpeg, (scene(160, 96),), (scene(*size) // 2 + 100, *options))
    frame = rgb(result(command, source, "--method", "mcfr")[-1])
    lit = frame.max(2) > 20
    assert lit.shape == (96, 160) and lit[48, 80]
    assert (lit[48].sum(), lit[:, 80].sum()) == pytest.approx(shown, abs=2)
    assert frame[:8, :8].max() < 2
