"""Files that released versions stored. They are never made again: they must keep opening."""

import shutil
from pathlib import Path

import pytest

import uieplug
from tests.support import cli, pixels_of, psnr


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
