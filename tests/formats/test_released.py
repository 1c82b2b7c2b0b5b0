"""Files that released versions stored. They are never made again: they must keep opening."""

import shutil
from pathlib import Path

import pytest

import uieplug
from tests.support import cli, pixels_of, psnr
from uieplug.models.weights import read_record


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v1", tmp_path / "v1"))


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_weights(name):
    result = uieplug.enhance(pixels_of("photos/cup.png"), weights=f"{name}.safetensors")
    assert psnr(result, pixels_of(f"{name}.png")) > 55


def test_manifest():
    said = cli("enhance", "photos", "--method", "balance", "--consistent").output
    assert "1 finished before" in said


def test_manifest_2(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v2", tmp_path / "v2"))
    for out, *words in (["enhanced"], ["shared", "--strip-metadata"]):
        said = cli("enhance", "site", "-o", out, "--method", "balance", *words).output
        assert said == f"{out}: 1 finished before\n"
    Path("site/cup.pgw").unlink()
    assert "cup.pgw" in cli("enhance", "site", "--method", "balance", status=1).output


def test_a_run_is_still_finished_when_its_method_has_gained_options():
    said = cli(
        "enhance", "photos", "-o", "by-mcfr", "--weights", "mcfr.safetensors", "--consistent"
    )
    assert "1 finished before" in said.output


def test_a_survey_goes_on_with_its_correction_when_the_weights_have_changed():
    words = "enhance", "photos", "-o", "by-mcfr"
    assert "--correction" in cli(*words, "--consistent", status=1).output
    said = cli(*words, "--correction", "by-mcfr/.uieplug/correction.json").output
    assert "1 finished before" in said


def test_correction():
    cli(
        "enhance",
        "photos/cup.png",
        "-o",
        "again.png",
        "--correction",
        "enhanced/.uieplug/correction.json",
    )
    assert psnr(pixels_of("again.png"), pixels_of("enhanced/cup.png")) > 55


def test_checkpoint():
    words = "--method", "sci", "--data", "photos", "--out", ".", "--setting", "size=32"
    assert "going on from step 2" in cli("train", *words, "--steps", 3, "--resume").output


def test_a_checkpoint_keeps_the_head_and_optimiser_of_its_release():
    options = "width=4", "afae=false", "rdam=false", "mffd=false"
    words = (
        *("train", "--method", "mcfr", "--data", "photos", "--out", "compact", "--resume"),
        *("--steps", 3, "--setting", "size=32", "--setting", "look=vivid"),
        *(word for option in options for word in ("--option", option)),
    )
    assert "was adamw, not muon" in cli(*words, "--setting", "optimiser=muon", status=2).output
    assert "going on from step 2" in cli(*words).output
    assert read_record(Path("compact/weights.safetensors")).options["head"] == "colour"
