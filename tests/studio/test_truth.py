"""What the page says of a file or an export is so, also after a reload or a restart."""

import os
import re
import shutil
import time

import pytest
from playwright.sync_api import expect

from tests.studio.support import studio
from tests.studio.using import (
    button,
    choose_list,
    come_back,
    export,
    is_saved,
    press,
    settle,
    slider,
    tile,
)
from tests.support import cli, files_in, save, scene, wait_until
from uieplug.studio.causes import plain


def ticked(page):
    return page.locator("#grid .is-exported .name")


def export_into(page, subfolder, files, summary):
    button(page, "Export…").click()
    page.get_by_label("Files").select_option(files)
    page.get_by_label("Subfolder").fill(subfolder)
    button(page, "Export").click()
    expect(page.locator("#progress-place")).to_have_text(re.compile(f"/{subfolder or 'out'}$"))
    expect(page.locator("#progress-text")).to_have_text(summary)


def test_a_tick_means_that_the_result_shows_the_file_as_it_is_edited_now(page, trip, tmp_path):
    with studio(trip, out := tmp_path / "out") as running:
        page.goto(running.address)
        button(page, "Export…").click()
        button(page, "Export").click()
        (job := running.job()).suspend()
        tile(page, "b.png").click()
        slider(page, "Tint").fill("0.5")  # during the export
        is_saved(page)
        job.resume()
        expect(page.locator("#progress-text")).to_have_text("Exported 3 files")
        press(page, "g")
        expect(ticked(page)).to_have_text(["a.jpg", "c.png"])
        press(page, "Control+z")
        expect(ticked(page)).to_have_count(3)
        tile(page, "a.jpg").click()
        slider(page, "Exposure").fill("0.5")
        is_saved(page)
        press(page, "g")
        page.reload()
        expect(ticked(page)).to_have_text(["b.png", "c.png"])
    with studio(trip, out) as running:
        page.goto(running.address)
        expect(ticked(page)).to_have_text(["b.png", "c.png"])
        (out / "day 2/c.png").unlink()
        come_back(page)
        choose_list(page, "To export 2")
        expect(page.locator("#grid .name")).to_have_text(["a.jpg", "c.png"])
        export_into(page, "", "Those to export: 2 files", "Exported 2 files")
        expect(page.get_by_text("Everything is exported")).to_be_visible()


def test_failed_lists_what_has_never_been_in_sight_and_forgets_what_is_back(page, tmp_path):
    trip = tmp_path / "trip"
    for index in range(60):
        save(trip / f"a/{index:02}.png")
    whole = save(trip / "z/cut.jpg", scene(300, 200)).read_bytes()
    (trip / "z/cut.jpg").write_bytes(whole[:3000])
    (trip / "z/empty.mp4").touch()
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        expect(tile(page, "a/00.png")).to_be_visible()
        choose_list(page, "Failed 2")
        tile(page, "z/cut.jpg").click()
        expect(page.locator("#trouble p")).to_have_text(re.compile("^Damaged JPEG: it [a-z ]+$"))
        (trip / "z/cut.jpg").write_bytes(whole)
        settle(page)
        expect(page.locator("#trouble")).to_be_hidden()

        press(page, "g")
        choose_list(page, "Everything")
        (trip / "a").rename(trip / "away")  # which leaves its files' times as they are
        press(page, "Home", "Enter")
        expect(page.locator("#trouble")).to_contain_text("There is no such file")
        (trip / "away").rename(trip / "a")
        expect(page.locator("#trouble")).to_be_hidden()
        press(page, "g")
        expect(button(page, "Failed 1")).to_be_visible()
        expect(page.locator("#grid .is-failed")).to_have_count(0)


def test_a_file_whose_export_failed_shows_why_when_it_is_opened(page, trip, tmp_path):
    save(tmp_path / "out/day 2/c.png", scene(20, 20))
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        export(page, "Exported 2 files, 1 failed")
        page.reload()
        button(page, "Show failed").click()
        tile(page, "day 2/c.png").click()
        expect(page.locator("#remark")).to_have_text(
            "Its export failed: day 2/c.png exists already; "
            "export into a subfolder to keep both, or move that file away"
        )


def test_flags_follow_each_files_latest_result_in_any_subfolder(page, trip, tmp_path):
    dark = save(trip / "dark.png", scene(300, 200) // 60)
    shutil.copy(dark, trip / "day 2/dark.png")
    with studio(trip, out := tmp_path / "out") as running:
        page.goto(running.address)
        tile(page, "dark.png").click()
        export_into(page, "Anna's", "Only dark.png", "Exported 1 file")
        expect(page.locator("#remark")).to_contain_text("flagged: too dark")
        press(page, "ArrowLeft")
        export_into(page, "Day 1 – Reef", "Only b.png", "Exported 1 file")
        page.reload()
        settle(page)
        press(page, "g")
        choose_list(page, "Flagged 1")
        expect(page.locator("#grid .tile")).to_have_count(1)
        expect(tile(page, "dark.png")).to_be_visible()
        running.export("day 2/dark.png")
        come_back(page)
        expect(page.locator("#grid .tile")).to_have_count(2)

        button(page, "Export…").click()
        page.get_by_label("Subfolder").fill("Where?")
        button(page, "Export").click()
        expect(page.locator("#export-error")).to_contain_text("“?”, which Windows forbids")
    assert files_in(out / "Anna's") == ["dark.png"] and files_in(out / "Day 1 – Reef") == ["b.png"]


def test_an_export_that_was_cut_short_is_offered_again_after_a_restart(page, tmp_path):
    count, trip, out = 40, tmp_path / "trip", tmp_path / "out"
    for index in range(count):
        save(trip / f"{index:02}.png")
    with studio(trip, out) as running:
        ids = [file["id"] for file in running.files().values()]
        running.post("export", {"ids": ids, "sharing": {"subfolder": "web"}})
        job = running.job()

        def has_begun():
            job.resume()
            time.sleep(0.003)
            job.suspend()
            return any(out.glob("web/*.png"))

        wait_until(has_begun)
        running.process.kill()
        running.process.wait()
        job.kill()
    made = len(files_in(out / "web"))
    with studio(trip, out) as running:
        page.goto(running.address)
        unfinished = f"An export is unfinished: {made} of {count} files made"
        expect(page.locator("#progress-text")).to_have_text(unfinished)
        button(page, "Resume").click()
        expect(page.locator("#progress-text")).to_have_text(f"Exported {count} files")
        expect(page.locator("#progress-place")).to_have_text(str(out / "web"))
    with studio(trip, out) as running:
        assert len(running.files()) == len(files_in(out / "web")) and running.news() is None


def test_edits_made_while_the_studio_is_down_are_saved_by_the_next(page, trip, tmp_path):
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        tile(page, "b.png").click()
        settle(page)
    for name in ("Warmth", "Tint"):
        slider(page, name).fill("0.5")
        expect(page.locator("#saving")).to_have_text("Not saved")
    expect(page.locator("#alarm")).to_contain_text("kept in this browser")
    with studio(trip, tmp_path / "out") as running:
        (later := page.context.new_page()).goto(running.address)
        expect(later.locator("#grid .is-edited")).to_have_text(["b.png"])
        edit = running.files()["b.png"]["edit"]
        assert (edit["warmth"], edit["tint"]) == (0.5, 0.5)
        assert later.evaluate("localStorage.length") == 0


def test_causes_hold_no_path_option_or_librarys_words(page, tmp_path):
    trip, out = tmp_path / "trip", tmp_path / "out"
    for name in ("a.jpg", "b.tif", "c.webp", "d.png"):
        whole = save(trip / name, scene(300, 200)).read_bytes()
        (trip / name).write_bytes(whole[: len(whole) // 2])
    cli("enhance", save(tmp_path / "other/e.png"), "-o", out)
    cli("enhance", save(trip / "f.png"), "-o", out, "--resolution", 32)
    save(trip / "e.png", scene(50, 50))
    with studio(trip, out) as running:
        page.goto(running.address)
        export(page, "Exported 0 files, 5 failed, 1 kept")
        expect(page.locator("#grid .has-remark")).to_have_count(6)
        for cause in page.locator("#grid .cause").all_inner_texts():
            assert not re.search(r"/|--|_|\(|Error|\d\d|[a-z][A-Z][a-z]", cause), cause


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("damaged JPEG: Premature end of JPEG file", "damaged JPEG: it is cut off or corrupt"),
        ("damaged PNG: a checksum is wrong", "damaged PNG: a checksum is wrong"),
        ("damaged or unknown camera RAW (LibRawIOError)", "damaged or unknown camera RAW"),
        ("out of memory; try fewer --threads", "there is not enough memory for it"),
        ("unknown method 'x'; choose from a, b", "its correction, x, is not installed"),
        ("the results would replace /a/trip; choose another -o", "the results would replace trip"),
        ("/a/trip enhanced/day/b.jpg exists already", "day/b.jpg exists already"),
    ],
)
def test_plain_words(cause, words, tmp_path):
    folders = tmp_path / "trip", tmp_path / "trip enhanced"
    assert plain(
        cause.replace("/a/", f"{tmp_path}/").replace("/", os.sep), *folders
    ) == words.replace("/", os.sep)
