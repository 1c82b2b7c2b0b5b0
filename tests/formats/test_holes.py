"""Stored manifests of inputs whose side files mark holes. 0.4.0 wrote those of format 3."""

import shutil
from pathlib import Path

import pytest

from tests.jobs.support import enhance

STORED = Path(__file__).parent


@pytest.mark.parametrize(("folder", "count"), [("v3/holes", 3), ("v4", 2)])
def test_they_are_finished_until_a_mask_changes(tmp_path, monkeypatch, folder, count):
    monkeypatch.chdir(shutil.copytree(STORED / folder, tmp_path / "copy"))
    assert f"enhanced: {count} finished before" in enhance("site")
    Path("site/masked.png.msk").rename("site/filled.png.msk")
    said = enhance("site", status=1)
    assert "filled.png was made with other settings or weights (mask was not set" in said
    assert "masked.png was made with other settings or weights (mask was sha256" in said


def test_a_stripped_folder_of_format_3_has_no_record_of_masks(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "v3/holes", tmp_path / "copy"))
    for _ in range(2):
        assert "3 finished before" in enhance("site", "-o", "shared", "--strip-metadata")
