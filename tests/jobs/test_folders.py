import json
import os
import subprocess
from contextlib import suppress

import numpy as np
import psutil
import pytest

import uieplug
from tests.support import (
    COMMAND,
    WINDOWS,
    background,
    cli,
    files_in,
    interrupt,
    pixels_of,
    run,
    save,
    scene,
    wait_until,
)


@pytest.fixture
def dive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.png", "day 2/Ünï 海 [red].JPG"):
        save(tmp_path / "dive" / name)
    return tmp_path / "dive"


def entries(out):
    return [json.loads(line) for line in (out / ".uieplug/manifest.jsonl").read_text().splitlines()]


def test_a_folder_is_mirrored_and_its_clutter_passed_over(dive):
    for name in (
        "._a.png",
        "GOPR1.THM",
        "GOPR1.LRV",
        "Thumbs.db",
        "notes.txt",
        "__MACOSX/b.jpg",
        ".Trashes/c.jpg",
    ):
        (dive / name).parent.mkdir(exist_ok=True)
        (dive / name).write_text("clutter")
    if not WINDOWS:
        (dive / "loop").symlink_to(dive)
    cli("enhance", dive)
    assert files_in(dive.parent / "enhanced") == ["a.png", "day 2/Ünï 海 [red].JPG"]
    assert np.abs(pixels_of("enhanced/a.png").astype(int) - uieplug.enhance(scene())).max() <= 1
    entry = entries(dive.parent / "enhanced")[0]
    assert (entry["format"], entry["outcome"], entry["made_with"]["method"]) == (4, "done", "mcfr")
    assert entry["made_with"]["weights"].startswith("sha256:")


def test_where_results_go(dive, tmp_path):
    save(tmp_path / "other/a.jpg")
    cli("enhance", dive, "other", dive / "a.png", "-o", "many")
    assert files_in(tmp_path / "many") == [
        "a.png",
        "dive/a.png",
        "dive/day 2/Ünï 海 [red].JPG",
        "other/a.jpg",
    ]
    cli("enhance", dive / "a.png", "-o", "one/b.webp")
    assert os.listdir("one") == ["b.webp"]  # noqa: PTH208
    cli("enhance", dive / "a.png", "-o", "dive.2024/")
    assert files_in(tmp_path / "dive.2024") == ["a.png"]


def test_a_change_of_format_keeps_the_old_suffix_where_it_would_collide(dive, tmp_path):
    save(dive / "a.JPG"), save(dive / "b.tif")
    cli("enhance", dive, "--format", "JPG")
    assert files_in(tmp_path / "enhanced")[:3] == ["a.JPG", "a.png.jpg", "b.jpg"]


def test_a_collision_is_caught_before_any_work(dive, tmp_path):
    save(tmp_path / "other/a.png")
    assert "would both become" in cli("enhance", dive / "a.png", "other/a.png", status=2).output
    assert not (tmp_path / "enhanced").exists()


def test_results_inside_the_input_are_not_read_back(dive):
    for _ in range(2):
        cli("enhance", dive, "-o", dive / "out")
    assert len(files_in(dive / "out")) == 2


def test_bad_files_get_a_line_each_and_the_rest_go_on(dive, tmp_path):
    bad = {
        "empty.jpg": b"",
        "text.png": b"hello",
        "cut.png": (dive / "a.png").read_bytes()[:500],
        "x.ts": b"GIF89a",
        "v.mp4": b"no",
    }
    for name, content in bad.items():
        (dive / name).write_bytes(content)
    named = [*bad, "missing.jpg"]
    if not WINDOWS:  # which has neither such names nor such pipes
        (dive / "new\nline\x1b.jpg").write_bytes(b"?"), os.mkfifo(dive / "pipe.jpg")
        named += [r"new\nline\x1b.jpg", "pipe.jpg"]
    *lines, last = run(*COMMAND, "enhance", dive, "missing.jpg", status=1).stderr.splitlines()
    assert len(lines) == len(named) and last == f"enhanced: 2 written, {len(named)} failed"
    for name in named:
        assert sum(f"{name}: " in line for line in lines) == 1
    assert len(files_in(tmp_path / "enhanced")) == 2


def test_an_input_is_never_replaced(dive, tmp_path):
    before = (dive / "a.png").read_bytes()
    alias = "DIVE" if WINDOWS else "link"
    if not WINDOWS:
        (tmp_path / alias).symlink_to(dive)
    for words, status in (
        ((dive / "a.png", "-o", f"{alias}/a.png"), 1),
        ((dive / "a.png", "-o", alias), 1),
        ((dive, "-o", alias), 2),
    ):
        assert "input" in cli("enhance", *words, "--overwrite", status=status).output
    assert (dive / "a.png").read_bytes() == before


@pytest.mark.parametrize("single", [True, False])
def test_another_file_is_replaced_only_on_request(dive, tmp_path, single):
    precious = save(tmp_path / "out/a.png", scene(5, 5))
    words = "enhance", dive / "a.png", "-o", precious if single else "out"
    assert "--overwrite" in cli(*words, status=1).output
    assert pixels_of(precious).shape == (5, 5, 3)
    cli(*words, "--overwrite")
    assert pixels_of(precious).shape == (64, 96, 3)


def test_only_missing_results_are_made_again(dive, tmp_path):
    cli("enhance", dive)
    (tmp_path / "enhanced/a.png").unlink()
    moved = dive.rename(tmp_path / "moved")
    for path in (*moved.rglob("*.JPG"), *(tmp_path / "enhanced").rglob("*.JPG")):
        path.touch()
    assert "1 written, 1 finished before" in cli("enhance", moved).output


@pytest.mark.parametrize("change", ["settings", "input", "result"])
def test_a_stale_result_is_never_taken_for_finished(dive, tmp_path, change):
    source, words = save(dive / "b.tif"), ["enhance", dive / "b.tif"]
    cli(*words)
    if change == "settings":
        words += ["--strength", 0.5]
    elif change == "input":  # with the same size and date
        status = source.stat()
        os.utime(save(source, scene()[::-1]), ns=(status.st_atime_ns, status.st_mtime_ns))
    else:
        save(tmp_path / "enhanced/b.tif")
    cause = {
        "settings": "other settings",
        "input": "input that has since changed",
        "result": "has been changed",
    }[change]
    assert cause in cli(*words, status=1).output
    assert "1 written" in cli(*words, "--overwrite").output
    assert "1 finished before" in cli(*words).output


def test_a_kill_between_an_entry_and_its_rename(dive, tmp_path):
    result = tmp_path / "enhanced/a.png"
    cli("enhance", dive / "a.png")
    first = result.read_bytes()
    cli("enhance", dive / "a.png", "--strength", 0.5, "--overwrite")
    result.write_bytes(first)
    with (tmp_path / "enhanced/.uieplug/manifest.jsonl").open("a") as manifest:
        manifest.write('{"format": 1, "resu')
    assert "other settings" in cli("enhance", dive / "a.png", "--strength", 0.5, status=1).output
    assert "1 written, 1 finished before" in cli("enhance", dive).output
    assert "2 finished before" in cli("enhance", dive).output


@pytest.mark.parametrize("how", [subprocess.Popen.kill, interrupt])
def test_an_interrupted_run_goes_on(dive, tmp_path, how):
    for index in range(60):
        save(dive / f"{index}.png", scene(500, 400), compress_level=1)
    out = tmp_path / "enhanced"
    with background(*COMMAND, "enhance", dive, stderr=subprocess.PIPE) as process:
        wait_until(lambda: any(out.glob("*.png")))
        psutil.Process(process.pid).suspend()  # or it could finish before it is interrupted
        assert "another run" in cli("enhance", dive, status=1).output
        how(process)
        with suppress(psutil.Error):
            psutil.Process(process.pid).resume()
        assert b"Traceback" not in process.communicate()[1] and process.returncode != 0
    done = [pixels_of(out / name) for name in files_in(out)]
    assert f"{62 - len(done)} written, {len(done)} finished before" in cli("enhance", dive).output
    assert not list(out.rglob("*partial*"))


@pytest.mark.posix("a limit on a file's size")
def test_a_full_disk_leaves_no_partial_file(dive, tmp_path):
    save(dive / "large.png", scene(900, 600))

    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = run(*COMMAND, "enhance", dive, status=1, preexec_fn=limit)
    assert "large.png: File too large" in done.stderr
    assert len(files_in(tmp_path / "enhanced")) == 2 and not list(tmp_path.rglob("*partial*"))


@pytest.mark.parametrize(
    "words",
    [
        ("--format", "gif"),
        ("-o", "x.mp4"),
        ("-o", "x.png", "--format", "jpg"),
        ("--method", "nope"),
        ("--strength", 2),
        ("--consistent", "--save-correction", "x.png"),
        ("--option", "x"),
        ("-o", ""),
        ("",),
        ("--threads", 10**12),
    ],
)
def test_a_wrong_call_has_status_2_and_writes_nothing(dive, tmp_path, words):
    cli("enhance", dive / "a.png", *words, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["dive"]
