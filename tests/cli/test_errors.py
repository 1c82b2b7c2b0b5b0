"""What the program itself prints when things go wrong."""

import gc
import shutil

import pytest

from tests.support import COMMAND, cli, paired_set, run, save, wait_until
from uieplug.cli import main


def test_an_unforeseen_error_gets_one_line_unless_more_is_asked_for(monkeypatch, capsys):
    monkeypatch.setattr("uieplug.cli.plugins.registry", lambda: 1 / 0)
    with pytest.raises(SystemExit, match="1"):
        main(["plugins"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "ZeroDivisionError" in line and "UIEPLUG_TRACEBACK" in line
    monkeypatch.setenv("UIEPLUG_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        main(["plugins"])


def test_garbage_is_collected_again_once_the_program_has_started():
    with pytest.raises(SystemExit):
        main(["--version"])
    wait_until(gc.isenabled)


@pytest.mark.posix("sh")
def test_a_run_needs_no_standard_error(tmp_path):
    words = "enhance", save(tmp_path / "a.jpg"), "-o", tmp_path / "b.jpg", "--method", "balance"
    run("sh", "-c", '"$@" 2>&-', "sh", *COMMAND, *words)
    assert (tmp_path / "b.jpg").exists()


def test_a_name_that_starts_with_a_tilde_is_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(paired_set(tmp_path, 1))
    shutil.copytree("raw", "~old")
    cli("evaluate", ".", "--results", "old=~old", "--metric", "psnr")
    assert "no weight file ~old" in cli("evaluate", ".", "--method", "utr=~old", status=1).output


def test_scores_reach_a_pipe_that_cannot_take_arrows(tmp_path):
    words = "evaluate", paired_set(tmp_path, 1), "--method", "identity", "--metric", "psnr"
    assert "psnr" in run(*COMMAND, *words, env={"PYTHONIOENCODING": "ascii"}).stdout
