import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.jobs.support import as_version_1, as_version_2, enhance, save_clip
from tests.support import cli, pixels_of, save, scene
from uieplug.files import cache_file
from uieplug.plugin import EnhancerSpec, hookimpl
from uieplug.plugin.registry import registry


@pytest.fixture(autouse=True)
def _a_dive(here):
    save(here / "dive/a.png")
    yield
    registry.cache_clear()


def install(version, gain=0.5, **facts):
    registry.cache_clear()
    spec = EnhancerSpec("dim", "Dims", lambda **options: lambda batch: gain * batch, **facts)
    registry().register(SimpleNamespace(uieplug_enhancers=hookimpl(lambda: spec)), "dim", version)


def dim(*words, status=0):
    return enhance("dive", "--method", "dim", *words, status=status)


def test_a_plugins_new_version_makes_its_results_stale():
    install("1.0")
    dim()
    assert "1 finished before" in dim()
    install("1.1")
    assert "revision was 1.0, and is now 1.1" in dim(status=1)
    assert "1 written" in dim("--overwrite")


def test_a_declared_revision_counts_in_place_of_the_version():
    install("1.0", revision="a")
    dim()
    install("1.1", revision="a")
    assert "1 finished before" in dim()
    install("1.1", revision="b")
    assert "revision was a" in dim(status=1)


def test_a_release_of_uieplug_alone_makes_nothing_stale(monkeypatch):
    enhance("dive")
    monkeypatch.setattr("uieplug.plugin.registry.__version__", "99.0")
    registry.cache_clear()
    assert "1 finished before" in enhance("dive")


def test_a_plugins_result_of_version_1_is_stale_since_it_names_no_revision(here):
    install("1.0")
    dim()
    as_version_1(here / "enhanced")
    assert "revision was not set" in dim(status=1)
    assert "1 written" in dim("--overwrite")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".ppm"])
def test_a_single_photo_is_known_by_its_provenance_and_not_made_again(suffix):
    words = "dive/a.png", "-o", f"b{suffix}", "--method", "dim", "--option", "note=<a & 'b'> \"é\""
    install("1.0", options={"note": ""})
    enhance(*words)
    install("1.0", gain=float("nan"), options={"note": ""})  # it would fail if it ran once more
    assert "1 finished before" in enhance(*words)
    assert "warmth was not set, and is now 0.5" in enhance(*words, "--warmth", 0.5, status=1)


@pytest.mark.parametrize("words", [("-o", "b.bmp"), ("-o", "b.png", "--strip-metadata")])
def test_a_single_photo_without_provenance_is_finished_if_it_has_the_same_bytes(words):
    enhance("dive/a.png", *words)
    assert "1 finished before" in enhance("dive/a.png", *words)
    assert "not what this command makes" in enhance("dive/a.png", *words, "--tint", 1, status=1)


def test_a_photo_that_changes_while_it_is_enhanced_gets_no_result(here):
    def meddle(batch):
        save(here / "dive/a.png", scene(water="3"))
        return batch

    spec = EnhancerSpec("dim", "Meddles", lambda: meddle)
    registry().register(SimpleNamespace(uieplug_enhancers=hookimpl(lambda: spec)), "dim", "1")
    assert "it changed while it was being read" in dim(status=1)
    assert not Path("enhanced/a.png").exists()


def test_a_saved_correction_outlives_the_plugins_version():
    install("1.0")
    dim("--consistent", "--save-correction", "saved.json")
    install("2.0")
    dim("--consistent", status=1)
    assert "1 finished before" in dim("--correction", "saved.json")


def test_a_file_that_an_option_names_counts_by_its_contents(here):
    install("1.0", options={"table": ""})
    table = here / "secret/table.txt"
    table.parent.mkdir()
    table.write_text("1")
    dim("--option", f"table={table}", "--consistent")
    assert not any(b"secret" in path.read_bytes() for path in here.glob("enhanced/.uieplug/*"))
    dim("--option", f"table={table}", "--overwrite")
    table = table.rename(here / "moved.txt")
    assert "1 finished before" in dim("--option", f"table={table}")
    table.write_text("2")
    assert "option table was" in dim("--option", f"table={table}", status=1)


def test_of_old_manifests_only_a_clip_of_version_1_is_stale(here):
    save_clip(here / "dive/clip.mp4")
    enhance("dive")
    as_version_2(here / "enhanced")
    assert "2 finished before" in enhance("dive")
    as_version_1(here / "enhanced")
    said = enhance("dive", status=1)
    assert "clip.mp4 was made by another release" in said and "1 finished before" in said
    assert "1 written, 1 finished before" in enhance("dive", "--overwrite")


@pytest.mark.parametrize("settings", [(), ("--strength", 0.5)])
@pytest.mark.parametrize("is_edited", [False, True])
def test_another_dives_file_of_the_same_name_is_called_that(here, settings, is_edited):
    save(here / "second/a.png", scene(water="3"))
    enhance("dive")
    if is_edited:
        save(here / "enhanced/a.png", scene(9, 9))
    first = pixels_of("enhanced/a.png")
    said = enhance("second", *settings, status=1)
    assert f"another file of the same name, {Path('dive/a.png')}" in said and "-o" in said
    assert "--overwrite" not in said and "changed" not in said
    assert np.array_equal(pixels_of("enhanced/a.png"), first)


@pytest.mark.parametrize("words", [(), ("--strip-metadata",)])
def test_the_next_memory_card_in_the_same_place_gets_advice_that_keeps_both(here, words):
    enhance("dive", *words)
    save(here / "dive/a.png", scene(water="3"))
    said = enhance("dive", *words, status=1)
    assert "another file of the same name" in said and "another -o keeps both" in said


@pytest.mark.parametrize("name", ["b.jpg", "b.png", "b.tif", "b.webp", "b.heic", "b.mp4", "b.mkv"])
def test_a_finished_single_file_command_can_be_repeated(here, name):
    is_clip = name.endswith((".mp4", ".mkv"))
    source = save_clip(here / "clip.mp4") if is_clip else here / "dive/a.png"
    words = source, "-o", f"one/{name}"
    enhance(*words)
    before = (here / "one" / name).stat()
    assert "1 finished before" in enhance(*words)
    assert "--overwrite" in enhance(*words, "--strength", 0.5, status=1)
    save_clip(source, water="3") if is_clip else save(source, scene(water="3"))
    assert "--overwrite" in enhance(*words, status=1)
    assert (here / "one" / name).stat().st_ctime_ns == before.st_ctime_ns
    assert os.listdir("one") == [name]  # noqa: PTH208


def test_a_single_clip_needs_no_cache_folder(here, monkeypatch):
    monkeypatch.setattr("uieplug.outputs.folder.cache_file", (here / "dive/a.png/cache").joinpath)
    assert "1 written" in enhance(save_clip(here / "clip.mp4"), "-o", "result.mp4")


@pytest.mark.posix("XDG_CACHE_HOME")
def test_the_cache_of_0_4_is_still_found_where_the_systems_own_lies_elsewhere(here, monkeypatch):
    monkeypatch.setattr("uieplug.outputs.folder.cache_file", cache_file)
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / ".cache"))
    words = save_clip(here / "clip.mp4"), "-o"
    enhance(*words, "old.mp4")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_: here / "Library/Caches/uieplug")
    assert "1 finished before" in enhance(*words, "old.mp4")
    enhance(*words, "new.mp4")
    assert len(list(here.glob("Library/Caches/uieplug/clips/*"))) == 1


def test_stripping_leaves_no_path_of_this_run_or_an_earlier_one(here):
    save(here / "secret-wreck/a.png"), save(here / "secret-reef/b.png")
    (here / "secret-wreck/bad.jpg").write_text("no photo")
    enhance(here / "secret-wreck", here / "secret-reef", "-o", "out", status=1)
    for name in ("secret-wreck", "secret-reef"):
        shutil.rmtree(here / "out" / name)
    enhance(here / "secret-reef", "-o", "out")
    with (here / "out/.uieplug/manifest.jsonl").open("a") as manifest:
        manifest.write('{"format": 1, "input": "/secret-wr')

    def leaks():
        files = [path for path in (here / "out").rglob("*") if path.is_file()]
        return [path for path in files if b"secret" in path.read_bytes()]

    assert leaks()
    words = here / "secret-wreck", "-o", "out", "--strip-metadata", "--consistent", "--compare"
    assert "2 written" in enhance(*words, status=1)
    assert not leaks()
    assert "2 finished before" in enhance(*words, status=1)
    assert "1 finished before" in enhance("secret-reef", "-o", "out")


@pytest.mark.parametrize(
    "line",
    [
        "[" * 100_000,
        "[]",
        '{"format": "2"}',
        '{"format": 2, "result": [], "input": 1, "made_with": 1, "outcome": "done"}',
    ],
    ids=range(4),
)
def test_a_damaged_line_vouches_for_nothing_and_harms_nothing(here, line):
    enhance("dive")
    with (here / "enhanced/.uieplug/manifest.jsonl").open("a") as manifest:
        manifest.write(line + "\n")
    assert "1 finished before" in enhance("dive")


@pytest.mark.parametrize("words", [(), ("--strip-metadata",)])
def test_a_newer_manifest_is_refused_and_left_alone(here, words):
    manifest = here / "enhanced/.uieplug/manifest.jsonl"
    manifest.parent.mkdir(parents=True)
    manifest.write_text('{"format": 99}\n')
    assert "newer uieplug" in cli("enhance", "dive", *words, status=1).output
    assert manifest.read_text() == '{"format": 99}\n'
