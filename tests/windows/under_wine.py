"""Run by tools/windows/test.sh, which compares Windows with Linux on one computer."""

import os
import re
from pathlib import Path

import pytest

from tests.support import ROOT, cli, files_in, pixels_of, psnr
from uieplug.runtime import native, threads

STORED = ROOT / "stored"


def test_it_has_the_instruction_sets_and_the_cores_that_linux_reports():
    facts = Path("Z:/proc/cpuinfo").read_text()
    flags = re.search(r"flags\s*: (.*)", facts)[1].split()
    wanted = ["avx512"] * ("avx512vl" in flags) + ["avx2", "base"]
    assert os.name == "nt" and list(native.INSTRUCTION_SETS) == wanted
    assert threads.count() > 1 or facts.count("processor\t") == 1


@pytest.mark.parametrize("method", ["mcfr", "utr"])
def test_photos_are_within_80_db_of_linuxs(method, tmp_path):
    words = "--method", method, "--format", "png", "--backend", "native"
    cli("enhance", STORED / "photos", "-o", tmp_path, *words)
    names = files_in(STORED / method)
    found = {n: psnr(pixels_of(tmp_path / n), pixels_of(STORED / method / n)) for n in names}
    assert len(found) >= 3 and min(found.values()) > 80, found
