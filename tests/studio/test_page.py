"""A diver's jobs, done in Chromium on a real studio."""

import os
import re
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.media.video.conftest import FFmpeg, read_frames
from tests.studio.support import contents, studio
from tests.studio.using import button, choose_look, export, press, shown, slider, tile
from tests.support import COMMAND, cli, delta_e, files_in, pixels_of, run, save, scene, wait_until
from uieplug.files import status_of
from uieplug.media.pixels import resize

MARKUP = "<img src=x onerror=alert(1)> & \"#%?'.png"


def test_a_trip_from_opening_to_export(page, trip, tmp_path):
    (trip / "cut.jpg").write_bytes((trip / "a.jpg").read_bytes()[:9000])
    out, inputs = tmp_path / "out", contents(trip)
    with studio(trip, out) as running:
        page.goto(running.address)
        expect(page.locator("#grid .is-loaded")).to_have_count(3)
        expect(tile(page, "cut.jpg")).to_contain_text("Damaged JPEG")
        expect(page.locator("#toast")).to_have_text("")
        tile(page, "cut.jpg").click()
        expect(page.locator("#trouble")).to_contain_text("Damaged JPEG")

        tile(page, "a.jpg").click()
        button(page, "Before and after").click()
        plain = shown(page)
        choose_look(page, "Gentle")
        for name, value in (("Strength", "0.9"), ("Warmth", "0.5"), ("Exposure", "0.25")):
            slider(page, name).fill(value)
        assert delta_e(adjusted := shown(page), plain) > 4
        button(page, "Copy grade").click()
        button(page, "Grid").click()
        tile(page, "b.png").click(modifiers=["Control"])
        button(page, "Paste to 1").click()
        expect(page.locator("#saving")).to_have_text("Saved")
        running.process.kill()
        running.process.wait()
    tile(page, "day 2/c.png").click()
    expect(page.locator("#alarm")).to_contain_text("The studio has stopped")

    with studio(trip, out) as running:
        page.goto(running.address)
        expect(page.locator("#grid .is-edited")).to_have_text(["a.jpg", "b.png"])
        tile(page, "b.png").click()
        expect(slider(page, "Warmth")).to_have_value("0.5")
        export(page, "Exported 3 files, 1 failed")
        button(page, "Show failed").click()
        expect(page.locator("#grid .tile")).to_have_text([re.compile("Damaged JPEG.*cut.jpg")])

    assert contents(trip) == inputs and files_in(out) == ["a.jpg", "b.png", "day 2/c.png"]
    assert delta_e(adjusted, resize(pixels_of(out / "a.jpg"), *adjusted.shape[1::-1])) < 2
    options = "--method", "utr", "--strength", 0.9, "--warmth", 0.5, "--exposure", 0.25
    cli("enhance", trip / "a.jpg", trip / "b.png", "-o", tmp_path / "same", *options)
    cli("enhance", trip / "day 2", "-o", tmp_path / "same/day 2")
    for name in files_in(out):
        assert (out / name).read_bytes() == (tmp_path / "same" / name).read_bytes()


def test_the_flagged_files_can_be_shown_alone(page, trip, tmp_path):
    save(trip / "day 2/b.png", scene(300, 200) // 60)
    cli("enhance", trip / "day 2/b.png", "-o", tmp_path / "out", "--format", "jpg")
    save(trip / "e.png", scene(300, 200) // 60)
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        button(page, "Flagged 1").click()
        expect(page.locator("#grid .tile")).to_have_text([re.compile("is flagged: .*too dark")])
        expect(tile(page, "day 2/b.png")).to_be_visible()
        page.get_by_role("button", name="Everything").click()
        export(page, "Exported 5 files")
        button(page, "Flagged 2").click()
        expect(tile(page, "e.png")).to_contain_text("too dark")
        expect(tile(page, "b.png")).to_have_count(0)


def test_looking_and_adjusting_by_keyboard(page, trip, tmp_path):
    original = pixels_of(trip / "a.jpg")
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        expect(tile(page, "a.jpg")).to_be_visible()
        press(page, "Enter")
        halves = shown(page)
        before, half = resize(original, *halves.shape[1::-1]), halves.shape[1] // 2
        assert delta_e(halves[:, :half], before[:, :half]) < 2
        assert delta_e(halves[:, half:], before[:, half:]) > 5
        press(page, *"]" * 10)
        assert delta_e(shown(page), before) < 2

        press(page, "z", *["Shift+ArrowLeft"] * 3, *["Shift+ArrowUp"] * 2)
        corner = shown(page)
        assert delta_e(corner, original[: corner.shape[0], : corner.shape[1]]) < 1
        press(page, "z", "b")

        plain, levels = shown(page), page.locator("#histogram").screenshot()
        press(page, "2", "End", "Escape", "j")
        is_marked = (abs(shown(page) - np.array([255, 40, 30])) < 30).all(axis=2)
        said = float(page.locator("#burnt").inner_text().rstrip("%"))
        assert said > 1 and abs(100 * is_marked.mean() - said) < 2
        assert page.locator("#histogram").screenshot() != levels
        press(page, "j", "Control+z")
        assert (shown(page) == plain).all()
        press(page, "Control+Shift+z")
        expect(slider(page, "Exposure")).to_have_value("3")

        press(page, "Control+c", "g", "Control+a", "Control+v")
        expect(page.locator("#grid .is-edited")).to_have_count(3)
        press(page, "Escape", "Home", "Shift+ArrowRight", "r")
        expect(page.locator("#grid .is-edited")).to_have_text(["c.png"])
        press(page, "Control+z", "Control+z")
        expect(page.locator("#grid .is-edited")).to_have_text(["a.jpg"])
        press(page, "f")
        expect(page.locator("#grid .tile")).to_have_text(["c.png"])
        press(page, "?")
        expect(page.get_by_role("dialog")).to_contain_text("Download the LUT")


def test_a_click_makes_grey_neutral_in_a_small_window(page, tmp_path):
    pixels = scene(400, 300)
    pixels[:100, :100] = 140, 150, 135
    exif = Image.Exif()
    exif[0x0112] = 6  # which takes that corner to the top right
    save(tmp_path / "trip/slate.png", pixels, exif=exif)
    page.set_viewport_size({"width": 400, "height": 640})
    with studio(tmp_path / "trip", tmp_path / "out") as running:
        running.edit("slate.png", method="identity")
        page.goto(running.address)
        tile(page, "slate.png").click()
        button(page, "Before and after").click()
        height, width, _ = shown(page).shape
        assert height > max(width, 250) and np.ptp(shown(page)[20, -20]) > 10
        button(page, "Pick grey").click()
        page.locator("#stage").click(position={"x": 200 + width / 2 - 20, "y": 20})
        expect(slider(page, "Tint")).not_to_have_value("0")
        assert np.ptp(shown(page)[20, -20]) <= 3
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        expect(button(page, "Export…")).to_be_in_viewport(ratio=1)


def test_cancel_and_resume(page, tmp_path):
    count, out = 80, tmp_path / "out"
    for index in range(count):
        save(tmp_path / f"trip/{index:02}.png")
    with studio(tmp_path / "trip", out) as running:
        page.goto(running.address)
        button(page, "Export…").click()
        page.get_by_label("Longest side").fill("48")
        press(page, "Enter")
        # The export is let run only in slices, so that it cannot outrun the click.
        job = running.job()

        def has_begun():
            job.resume()
            time.sleep(0.005)
            job.suspend()
            return any(out.glob("*.png"))

        try:
            wait_until(has_begun)
            button(page, "Cancel").click()
            expect(page.locator("#progress-text")).to_have_text("Cancelling…")
        finally:
            job.resume()
        expect(page.locator("#progress-text")).to_contain_text("Cancelled after")
        first = {name: status_of(out / name).st_ctime_ns for name in files_in(out)}
        assert 0 < len(first) < count

        page.reload()
        button(page, "Resume").click()
        expect(page.locator("#progress-text")).to_have_text(f"Exported {count} files")
    assert [pixels_of(out / name).shape for name in files_in(out)] == [(32, 48, 3)] * count
    assert first == {name: status_of(out / name).st_ctime_ns for name in first}


def test_two_tabs_keep_each_others_edits(page, browser, trip, tmp_path):
    with studio(trip, tmp_path / "out") as running, browser.new_page() as other:
        for tab in (page, other):
            tab.goto(running.address)
            tile(tab, "b.png").click()
        for tab, control in ((other, "Warmth"), (page, "Tint")):
            slider(tab, control).fill("0.5")
            expect(tab.locator("#saving")).to_have_text("Saved")
        expect(slider(page, "Warmth")).to_have_value("0.5")
        other.evaluate("dispatchEvent(new Event('focus'))")
        expect(slider(other, "Tint")).to_have_value("0.5")
        press(other, "Escape", "Control+z")
        wait_until(lambda: running.files()["b.png"]["edit"]["warmth"] == 0)
        assert running.files()["b.png"]["edit"]["tint"] == 0.5


def test_a_small_export_asks_first_and_a_stripped_one_names_what_is_left(page, trip, tmp_path):
    cli("enhance", trip, "-o", out := tmp_path / "out")
    (out / "track.gpx").write_text("<gpx/>")
    with studio(trip, out) as running:
        page.goto(running.address)
        button(page, "Export…").click()
        page.get_by_label("Longest side").fill("100")
        page.get_by_label("Remove the place").check()
        button(page, "Export").click()
        expect(page.locator("#question")).to_contain_text("Replace 3 earlier results?")
        assert pixels_of(out / "b.png").shape == (200, 300, 3)
        button(page, "Replace 3 results").click()
        summary = "Exported 3 files, 1 may give a place away"
        expect(page.locator("#progress-text")).to_have_text(summary)
        expect(page.locator("#remarks")).to_contain_text("track.gpx may give a place away")
        expect(page.locator("#question")).to_be_hidden()
    assert pixels_of(out / "b.png").shape[1] == 100


def test_a_clip_is_scrubbed_trimmed_played_and_exported(page, program, tmp_path):
    (trip := tmp_path / "trip").mkdir()
    clip = FFmpeg(program).clip(trip / "dive.mp4", seconds=3)
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        tile(page, "dive.mp4").click()
        button(page, "Before and after").click()
        slider(page, "Warmth").fill("0.3")
        first = shown(page)
        slider(page, "Position").fill("1")
        assert delta_e(at_start := shown(page), first) > 5
        press(page, "i")
        track = page.locator("#track").bounding_box()
        page.mouse.move(track["x"] + track["width"] - 5, track["y"] + 20)
        page.mouse.down()
        page.mouse.move(track["x"] + track["width"] / 2, track["y"] + 20)
        page.mouse.up()
        assert float(slider(page, "End").input_value()) == pytest.approx(1.5, abs=0.1)
        slider(page, "End").fill("2.2")
        expect(page.locator("#kept")).to_have_text("0:01.2")

        button(page, "Play a few seconds").click()
        video = page.locator("video")
        expect(video).to_be_visible()
        wait_until(lambda: video.evaluate("video => video.currentTime") > 0.1)
        assert video.evaluate("video => video.duration") == pytest.approx(1.2, abs=0.1)
        video.evaluate("video => { video.pause(); video.currentTime = 0.7 }")
        expect(page.locator("#clock")).to_have_text("0:01.7")
        press(page, "o")  # at the moment that is playing, not the one at which it began
        expect(video).to_be_hidden()
        expect(page.locator("#kept")).to_have_text("0:00.7")
        slider(page, "End").fill("2.2")

        export(page, "Exported 1 file")

    frames = read_frames(tmp_path / "out/dive.mp4")
    assert len(frames) == 30 and delta_e(resize(at_start, 160, 96), frames[0] / 255) < 4
    options = "--warmth", 0.3, "--start", 1, "--end", 2.2
    run(*COMMAND, "enhance", clip, "-o", tmp_path / "same", *options)
    assert (tmp_path / "same/dive.mp4").read_bytes() == (tmp_path / "out/dive.mp4").read_bytes()


def test_an_empty_folder_and_then_ten_thousand_files(page, tmp_path):
    (trip := tmp_path / "trip").mkdir()
    photo, asked = save(tmp_path / "photo.png"), []
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        expect(page.get_by_text("No photos or clips here")).to_be_visible()
        expect(button(page, "Export…")).to_be_disabled()
        for index in range(10_000):
            os.link(photo, trip / f"{index:04}.png")
        page.on("request", lambda request: "thumbnail?" in request.url and asked.append(request))
        page.reload()
        expect(page.locator("#counts")).to_have_text("10,000 photos")
        press(page, "End")
        expect(tile(page, "9999.png")).to_have_class(re.compile("is-loaded"))
        expect(tile(page, "9999.png")).to_be_in_viewport()
        assert page.locator(".tile").count() < 50 and len(asked) < 100
        press(page, "Enter", "4", "End", "Control+c", "Control+a", "Control+v")
        expect(page.locator("#saving")).to_have_text("Saved")
        assert [file["edit"]["warmth"] for file in running.files().values()] == [3] * 10_000


def test_names_are_text_and_nothing_comes_from_elsewhere(page, tmp_path):
    trip = tmp_path / "<b>trip"
    for name in (f"<i>day/{MARKUP}", "caf\udce9.png"):
        save(trip / name)
    (trip / f"{MARKUP}.<u>").write_bytes((trip / "caf\udce9.png").read_bytes())
    with studio(trip, tmp_path / "out") as running, studio(trip, tmp_path / "out") as other:
        page.goto(running.address)
        expect(page.locator("#grid .is-loaded")).to_have_count(2)
        expect(page.locator("#grid .is-failed")).to_contain_text("suffix .<u>")
        tile(page, f"<i>day/{MARKUP}").click()
        expect(page.locator("#name")).to_have_text(f"<i>day/{MARKUP}")
        export(page, "Exported 2 files, 1 failed")
        assert page.locator("b, u, img[src=x], #folders i").count() == 0

        # A second studio stands for another site, and is reachable, but the page may not ask it.
        refused = page.evaluate(
            """address => new Promise((resolve) => {
                addEventListener("securitypolicyviolation", (event) => resolve(event.blockedURI));
                fetch(address, { mode: "no-cors" }).then(() => resolve("loaded"), () => {});
            })""",
            other.address,
        )
        assert refused == other.address


def test_an_edit_that_cannot_be_saved_says_so_and_is_saved_later(page, trip, tmp_path):
    with studio(trip, out := tmp_path / "out") as running:
        page.goto(running.address)
        tile(page, "b.png").click()
        out.touch()
        slider(page, "Tint").fill("0.2")
        expect(page.locator("#alarm")).to_contain_text("not saved: cannot write to")
        out.unlink()
        expect(page.locator("#alarm")).to_be_hidden()
        assert running.files()["b.png"]["edit"]["tint"] == 0.2
