import json

import numpy as np
import pytest
import torch

from tests.ops.twins import assert_near, random_pixels
from tests.support import cli, delta_e, pixels_of, psnr, run, save, scene
from uieplug import ops
from uieplug.correction.uniform import UniformCorrection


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
        ({"uieplug_correction": 3}, "newer uieplug"),
        ({"matrix": [1]}, "not a correction"),
        ({"table": [[0]]}, "not a cube"),
        ({"matrix": [[float("nan")] * 4] * 3}, "not finite"),
    ],
)
def test_a_bad_correction_is_explained(survey, fields, cause):
    good = {"uieplug_correction": 1, "origin": {}, "matrix": [[0] * 4] * 3, "table": None}
    (survey / "c.json").write_text(json.dumps(good | fields))
    assert cause in cli("enhance", survey, "--correction", survey / "c.json", status=1).output


@pytest.mark.parametrize(
    ("enhance", "needs_table"), [(lambda x: 0.8 * x.flip(1) + 0.1, False), (torch.square, True)]
)
def test_a_table_only_where_a_matrix_cannot_follow(enhance, needs_table):
    colours = torch.rand(20_000, 3)
    correction = UniformCorrection.fit(colours, enhance(colours) - colours, {})
    assert (correction.table is not None) == needs_table
    assert psnr(correction.apply(colours[None])[0], enhance(colours), white=1) > 40


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32])
def test_table_kernel_matches_twin(cpu_kernels, dtype):
    pixels, table = random_pixels(17, 31, dtype), 0.3 * torch.randn(5, 5, 5, 3)
    with ops.use_backend("torch"):
        expected = ops.apply_table(pixels, table, 0.7)
    for name in ops.native.INSTRUCTION_SETS:
        with ops.native.use_instruction_set(name):
            assert_near(
                ops.apply_table(pixels, table, 0.7), expected, 1.1 / ops.grid.WHITE.get(dtype, 1e5)
            )
            assert torch.equal(ops.apply_table(pixels, table, 0), pixels)
