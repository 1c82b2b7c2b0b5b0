import json
import shutil
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
from skimage.color import rgb2lab

import uieplug
from tests.support import cli, delta_e, files_in, pixels_of, psnr, run, save, scene
from uieplug.correction.uniform import UniformCorrection
from uieplug.pipeline.uniform import fit_uniform


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wide = scene(900, 500)
    save(tmp_path / "in/left.png", wide[:, :600]), save(tmp_path / "in/right.png", wide[:, 300:])
    return tmp_path / "in"


def test_overlapping_photos_agree(survey):
    def mismatch(out):
        return delta_e(
            pixels_of(f"{out}/left.png")[:, 300:], pixels_of(f"{out}/right.png")[:, :300]
        )

    cli("enhance", survey, "-o", "each")
    cli("enhance", survey, "-o", "one", "--consistent")
    assert mismatch("one") == 0 < mismatch("each")
    assert (
        psnr(pixels_of("one/left.png"), pixels_of("each/left.png"))
        > psnr(pixels_of("in/left.png"), pixels_of("each/left.png")) + 6
    )


def test_added_photos_get_the_stored_correction(survey):
    cli("enhance", survey, "--consistent")
    (
        save(survey / "new.png", scene(name="astronaut")),
        save(survey / "same.png", pixels_of(survey / "left.png")),
    )
    assert "2 written, 2 finished before" in cli("enhance", survey, "--consistent").output
    assert np.array_equal(pixels_of("enhanced/same.png"), pixels_of("enhanced/left.png"))
    assert (
        "another method"
        in cli("enhance", survey, "--consistent", "--method", "utr", status=1).output
    )


def test_a_saved_correction_works_elsewhere_and_in_ffmpeg(survey, program):
    cli("enhance", survey, "--consistent", "--save-correction", "dive.json")
    cli(
        "enhance",
        survey / "left.png",
        "-o",
        "again.png",
        "--correction",
        "dive.json",
        "--save-correction",
        "dive.cube",
    )
    assert np.array_equal(pixels_of("again.png"), pixels_of("enhanced/left.png"))
    run(program("ffmpeg"), "-i", survey / "left.png", "-vf", "lut3d=dive.cube", "ffmpeg.png")
    assert psnr(pixels_of("ffmpeg.png"), pixels_of("again.png")) > 45


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"uieplug_correction": 4}, "newer uieplug"),
        ({"matrix": [1]}, "not a correction"),
        ({"table": [[0]]}, "not a cube"),
        ({"matrix": [[float("nan")] * 4] * 3}, "not finite"),
        ({"matrix": [10**400] * 12}, "not a correction"),
        ({"matrix": [[3e38] * 4] * 3}, "too large"),
        ({"uieplug_correction": 2, "folders": 7}, "not a correction"),
    ],
)
def test_a_bad_correction_is_explained(survey, fields, cause):
    good = {"uieplug_correction": 1, "origin": {}, "matrix": [[0] * 4] * 3, "table": None}
    (survey / "c.json").write_text(json.dumps(good | fields))
    assert cause in cli("enhance", survey, "--correction", survey / "c.json", status=1).output


def fitted(enhance, previews):
    """From previews of (3, N) colours."""
    samples = [np.vstack([p, enhance(p) - p, 0 * p[:2]]) for p in previews]
    return UniformCorrection.fit(np.stack(samples), {})


def applied(correction, colours):
    return correction.apply(np.float32(colours.T[None]))[0].T


def stretched(colours):
    """A method that adapts: every preview comes out alike."""
    return 0.5 + 0.15 * (colours - colours.mean(1, keepdims=True)) / colours.std(1, keepdims=True)


@pytest.mark.parametrize(
    ("enhance", "needs_table"),
    [(lambda x: 0.6 * x + 0.2 * x[::-1] + 0.1, False), (lambda x: (x + x * x) / 2, True)],
)
def test_a_table_only_where_a_matrix_cannot_follow(enhance, needs_table):
    colours = np.random.default_rng(0).random((3, 20_000))
    correction = fitted(enhance, [colours])
    assert (correction.table is not None) == needs_table
    assert psnr(applied(correction, colours), enhance(colours), white=1) > 40


def test_red_stays_red_while_the_camera_rises():
    draw = np.random.default_rng(0)
    seabed = draw.normal(0, 0.04, 4000) + draw.normal(0, 0.01, (3, 4000))
    previews = [seabed + np.c_[[0.45 - 0.08 * metres, 0.45, 0.4]] for metres in range(4)]
    correction = fitted(stretched, previews)
    for preview in previews:
        result = applied(correction, preview)
        red, green, _ = (applied(correction, preview + np.c_[[0.02, 0, 0]]) - result).mean(1)
        assert red - green > 0.015
        assert result.std(1).min() > 1.5 * preview.std(1).max()


@pytest.mark.parametrize("enhance", [stretched, lambda x: x[::-1], lambda x: x * x * 2.5])
def test_colours_that_no_preview_showed_are_not_burnt_crushed_or_swapped(enhance):
    draw = np.random.default_rng(0)
    water = draw.normal(0, 0.03, (3, 4000)) + np.c_[[0.1, 0.5, 0.6]]
    correction, colours = fitted(enhance, [water]), draw.uniform(0.2, 0.8, (3, 2000))
    result = applied(correction, colours)
    assert 255 * result.min() > 8 and 255 * result.max() < 247
    for step in 0.04 * np.vstack([np.eye(3), [1, -1, 0], [1, 0, -1], [0, 1, -1]]):
        assert (step @ (applied(correction, colours + step[:, None]) - result)).min() > 0
    assert abs(applied(correction, water) - water).mean() > 0.05


def dive(folder, tint, names=("1.png", "2.png"), first=0):
    for index, name in enumerate(names, first):
        part = scene(160, 64, water=None)[:, 8 * index :][:, :96]
        save(folder / name, (part * 0.3 + tint).astype(np.uint8))
    return folder


GREEN, BLUE = (10, 140, 70), (10, 80, 170)
CONSISTENT = "--consistent", "--method", "balance"


@pytest.fixture
def first_dive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("enhance", dive(Path("card"), GREEN), *CONSISTENT)
    return Path("enhanced/.uieplug/correction.json").read_bytes()


@pytest.mark.parametrize(
    ("folder", "given", "tint"),
    [
        ("second", "second", BLUE),
        ("second", "second", GREEN),
        ("card/second", "card", BLUE),
        ("card", "card/3.png", BLUE),
    ],
)
def test_another_dive_never_gets_the_stored_correction(first_dive, folder, given, tint):
    dive(Path(folder), tint, ["3.png"], first=2)
    assert "another dive" in cli("enhance", given, *CONSISTENT, status=1).output
    assert files_in(Path("enhanced")) == ["1.png", "2.png"]
    assert Path("enhanced/.uieplug/correction.json").read_bytes() == first_dive


def test_nor_does_a_card_that_is_used_again(first_dive):
    cli("enhance", dive(Path("card"), BLUE), *CONSISTENT, "--overwrite")
    cli("enhance", "card", *CONSISTENT, "-o", "own")
    assert np.array_equal(pixels_of("enhanced/1.png"), pixels_of("own/1.png"))
    (kept,) = Path("enhanced/.uieplug").glob("correction-*.json")
    assert kept.read_bytes() == first_dive
    assert (
        "another dive" in cli("enhance", dive(Path("again"), GREEN), *CONSISTENT, status=1).output
    )


@pytest.mark.parametrize(
    ("folder", "given"), [("moved", "moved"), ("moved/more", "moved"), ("moved", "moved/3.png")]
)
def test_the_same_dive_keeps_its_correction_wherever_it_lies(first_dive, folder, given):
    Path("card").rename("moved")
    dive(Path(folder), GREEN, ["3.png"], first=2)
    assert "1 written" in cli("enhance", given, *CONSISTENT).output
    assert Path("enhanced/.uieplug/correction.json").read_bytes() == first_dive


def test_resuming_reaches_folders_of_other_water(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dive(Path("in/shallow"), GREEN), dive(Path("in/private-deep"), BLUE)
    save(Path("enhanced/private-deep/1.png")), save(Path("enhanced/private-deep/2.png"))
    assert "2 written" in cli("enhance", "in", *CONSISTENT, status=1).output
    shutil.rmtree("enhanced/private-deep")
    assert "2 written, 2 finished before" in cli("enhance", "in", *CONSISTENT).output
    assert "private" not in Path("enhanced/.uieplug/correction.json").read_text()


def test_a_correction_that_was_never_used_binds_nothing(first_dive):
    Path("fresh/.uieplug").mkdir(parents=True)
    Path("fresh/.uieplug/correction.json").write_bytes(first_dive)
    for out in ("fresh", "own"):
        cli("enhance", dive(Path("second"), BLUE), *CONSISTENT, "-o", out)
    assert np.array_equal(pixels_of("fresh/1.png"), pixels_of("own/1.png"))


def test_a_correction_of_format_1_still_clips(survey):
    matrix = [[1, 0, 0, 0], [0, 1, 0, -0.5], [0, 0, 2, -0.25]]
    fields = {"uieplug_correction": 1, "origin": {}, "matrix": matrix, "table": None}
    Path("old.json").write_text(json.dumps(fields))
    cli("enhance", survey, "--correction", "old.json")
    expected = pixels_of(survey / "left.png") * [2.0, 2, 3] - [0, 127.5, 63.75]
    assert abs(pixels_of("enhanced/left.png") - expected.clip(0, 255)).max() <= 0.5


def test_open_water_leaves_the_sand_neither_green_nor_itself_grey(data):
    with av.open(str(data / "video/green-dive-720p.mp4")) as clip:
        chosen = islice(clip.decode(video=0), 0, None, 24)
        frames = [frame.to_ndarray(format="rgb24", width=340, height=192) for frame in chosen]
    enhancer = uieplug.load()
    uniform = fit_uniform(map(enhancer.preview, frames), enhancer)
    first, sunny = (rgb2lab(uniform.apply(frames[at])) for at in (1, -1))
    sand, water, sun = first[150:, 220:], first[:40, :60], sunny[:8, 60:120]
    assert sand[..., 1].mean() > -26  # it is -50 as filmed, and one matrix for all leaves -36
    assert np.hypot(*water.mean((0, 1))[1:]) > 14 and sun[..., 1].mean() < 0
