"""The runner of `make test-gpu`. `make rehearse-gpu` tries the parts themselves."""

import runpy
import sys

import pytest

from tests.support import ROOT, run

TOOL = ROOT / "tools/gpu_parts.py"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def python(code):
    return [sys.executable, "-c", code]


def test_a_part_goes_on_after_a_failure_and_says_so(tmp_path, capsys):
    run_part = runpy.run_path(TOOL)["run_part"]
    (tmp_path / "one.json").write_text("an earlier run's")
    commands = [["no-such-sanitizer"], python("exit(3)"), python("print(6 * 7)")]
    assert not run_part("one", commands, tmp_path)
    assert "\n42\n" in (tmp_path / "one.log").read_text() and not (tmp_path / "one.json").exists()
    said = capsys.readouterr().out
    assert "one: FAILED" in said and "no-such-sanitizer" in said and "exit status 3" in said
    assert run_part("two", commands[2:], tmp_path)


def test_a_part_that_runs_out_of_time_can_still_write(tmp_path, capsys):
    code = "import time\ntry: time.sleep(600)\nfinally: print(6 * 7)"
    assert not runpy.run_path(TOOL)["run_part"]("slow", [python(code)] * 2, tmp_path, seconds=2)
    assert (tmp_path / "slow.log").read_text().count("\n42\n") == 1
    assert "no time was left" in capsys.readouterr().out


def test_an_unknown_part(tmp_path):
    assert "kernels, networks" in run(sys.executable, TOOL, tmp_path, "kernel", status=1).stderr
