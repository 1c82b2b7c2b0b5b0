"""Run by tools/windows/test.sh, which compares Windows with Linux on one computer."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import uieplug
from tests.jobs.support import enhance, save_clip
from tests.support import ROOT, cli, files_in, pixels_of, psnr, run, save, scene
from uieplug.runtime import native

STORED = ROOT / "stored"
NOT_SOURCE = shutil.ignore_patterns("*.pyd", "__pycache__")


def test_it_has_the_instruction_sets_and_the_cores_that_linux_reports(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    facts = Path("Z:/proc/cpuinfo").read_text()
    flags = re.search(r"flags\s*: (.*)", facts)[1].split()
    wanted = ["avx512"] * ("avx512vl" in flags) + ["avx2", "base"]
    assert os.name == "nt" and list(native.INSTRUCTION_SETS) == wanted
    code = "from uieplug.runtime import threads; print(threads.count())"
    assert int(run(sys.executable, "-c", code).stdout) == facts.count("processor\t")


@pytest.mark.parametrize("method", ["mcfr", "utr"])
def test_photos_are_within_80_db_of_linuxs(method, tmp_path):
    words = "--method", method, "--format", "png", "--backend", "native"
    cli("enhance", STORED / "photos", "-o", tmp_path, *words)
    names = files_in(STORED / method)
    found = {n: psnr(pixels_of(tmp_path / n), pixels_of(STORED / method / n)) for n in names}
    assert len(found) >= 3 and min(found.values()) > 80, found


@pytest.fixture
def drives(here):
    """Two cards, in drives that tools/windows/wine.sh has made for this."""
    for letter in "PQ":
        card = save(Path(f"{letter}:/DCIM/a.png")).parent
        for path in set(card.parent.iterdir()) - {card}:  # an earlier test's
            path.unlink()
    return "P:", "Q:"


def test_whole_drives_go_into_folders_named_by_their_letters(drives):
    enhance(*(f"{drive}\\" for drive in drives), "-o", "out")
    assert files_in(Path("out")) == [f"{drive[0]}/DCIM/a.png" for drive in drives]
    assert "would replace the inputs" in enhance(f"{drives[0]}/", "-o", f"{drives[0]}/", status=2)


def test_a_drive_letter_is_no_separator(drives):
    Path(f"{drives[0]}/net.py").write_text("def dim(x): return x / 2")
    assert uieplug.enhance(scene(), f"{drives[0]}\\net.py:dim").mean() < 0.6 * scene().mean()
    clip, recording = save_clip(Path(f"{drives[0]}/a.mp4")), f"{drives[1]}\\b.mkv"
    cli("live", clip, "-o", recording, "--method", "identity")
    assert Path(recording).stat().st_size


def test_pip_builds_the_kernels(tmp_path):
    """With Windows's Python and ninja, but Linux's zig. The folder has a space, as users' have."""
    source, target = tmp_path / "my source", tmp_path / "installed"
    for name in ("csrc", "uieplug"):
        shutil.copytree(ROOT / name, source / name, ignore=NOT_SOURCE)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"
    run(*pip, "--no-compile", "--target", target, source)
    said = run(sys.executable, ROOT / "tests/in_a_wheel.py", env={"PYTHONPATH": str(target)}).stdout
    assert said.startswith(str(target)) and "avx2" in said
