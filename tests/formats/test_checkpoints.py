"""Checkpoints of each format, and with settings that the recipe has since lost."""

import shutil
from pathlib import Path

from tests.support import cli
from uieplug.models.weights import read_record

V1 = Path(__file__).parent / "v1"


def test_a_run_goes_on_without_its_retired_settings_and_as_the_network_that_it_was(tmp_path):
    run = shutil.copytree(V1 / "bold", tmp_path / "run")  # with boldness=1.1 and red=2.5
    settings = (f"--setting={word}" for word in ("size=32", "look=vivid", "optimiser=muon"))
    words = "--method", "mcfr", "--data", V1 / "photos", "--out", run, "--steps", 3, *settings
    said = cli("train", *words, "--resume", "--weights", "shipped").output
    assert "going on from step 2" in said
    options = read_record(run / "weights.safetensors").options
    assert (options["width"], options["head"]) == (4, "contrast")


def test_format_2_goes_on_from_its_stored_config(tmp_path):
    shutil.copytree(V1 / "photos", tmp_path / "v1/photos")
    run = shutil.copytree(V1.parent / "checkpoint-2", tmp_path / "run")
    assert "going on from step 2" in cli("train", "--resume", run, "--steps", 3).output
    assert read_record(run / "weights.safetensors").training["ema"] == 0.9
