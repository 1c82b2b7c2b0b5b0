"""Trimming, playing, and a clip's LUT."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.media.video.conftest import FFmpeg, read_frames
from tests.studio.support import studio
from tests.studio.using import button, levels_between, press, settle, shown, slider, tile
from tests.support import COMMAND, pixels_of, run, save, scene, wait_until


@pytest.fixture(scope="module")
def ffmpeg(program):
    return FFmpeg(program)


@pytest.fixture
def clip(ffmpeg, tmp_path):
    """Two seconds of blue water, and then two of green."""
    for index, water in enumerate(("II", "3")):
        save(tmp_path / f"{index}.png", scene(320, 180, water=water))
    (tmp_path / "trip").mkdir()
    coding = "-r", 5, "-g", 5, "-crf", 10, "-pix_fmt", "yuv420p", "-color_primaries", "bt709"
    return ffmpeg("-framerate", 0.5, "-i", tmp_path / "%d.png", *coding, tmp_path / "trip/dive.mp4")


def through(ffmpeg, cube, clip, seconds, matrix):
    """As an editor shows that frame under the LUT."""
    filters = f"scale=in_color_matrix={matrix},format=gbrp16le,lut3d={cube},format=rgb24"
    frame = cube.with_name(f"{seconds}.png")
    return pixels_of(ffmpeg("-ss", seconds, "-i", clip, "-vf", filters, "-frames", 1, frame))


def download(page, path):
    with page.expect_download() as event:
        button(page, "Download").click()
    event.value.save_as(path)
    return event.value.suggested_filename


def test_a_trim_takes_the_moment_asked_for_and_a_click_pauses_where_it_plays(page, clip, tmp_path):
    with studio(clip.parent, tmp_path / "out") as running:
        running.edit("dive.mp4", start=0.7, end=1.5)
        page.goto(running.address)
        tile(page, "dive.mp4").click()
        settle(page)
        for seconds, name, trim in ((3, "Start here", (3, None)), (2.5, "End here", (None, 2.5))):
            slider(page, "Position").fill(f"{seconds}")
            button(page, name).click()
            expect(page.locator("#saving")).to_have_text("Saved")
            edit = running.files()["dive.mp4"]["edit"]
            assert (edit["start"], edit["end"]) == trim

        button(page, "Play a few seconds").click()
        expect(video := page.locator("video")).to_be_visible()
        video.evaluate("video => { video.pause(); video.currentTime = 1.2 }")
        expect(page.locator("#clock")).to_have_text("0:01.2")

        def has_paused():  # a click straight after opening counts as a thumbnail's double click
            page.locator("#stage").click()
            return video.is_hidden()

        wait_until(has_paused)
        expect(page.locator("#clock")).to_have_text("0:01.2")


def test_the_lut_gives_the_screen_and_says_where_it_cannot(page, clip, ffmpeg, tmp_path):
    with studio(clip.parent, tmp_path / "out") as running:
        running.edit("dive.mp4", exposure=0.3, warmth=0.3, water_blue=0.5, shadows=0.3)
        page.goto(running.address)
        tile(page, "dive.mp4").click()
        press(page, "b")
        own = shown(page)
        slider(page, "Position").fill("3")
        own_later = shown(page)
        slider(page, "Position").fill("1")
        button(page, "LUT").click()
        expect(page.locator("#lut-text")).to_contain_text(
            "One table cannot serve this clip. It serves 0:00.0–0:0"
        )
        expect(page.locator("#lut-marks i")).to_have_count(1)
        cube = tmp_path / "a.cube"
        assert download(page, cube) == "dive.cube"
        assert levels_between(own, through(ffmpeg, cube, clip, 1, "bt601")) < 5

        slider(page, "Position").fill("3")
        later = through(ffmpeg, cube, clip, 3, "bt601")
        assert levels_between(shown(page), later) < 3 < 10 < levels_between(own_later, later)
        played = running.ask(
            "dive.mp4", "preview", edit=running.files()["dive.mp4"]["edit"], seconds=3, lut_at=1
        )
        (tmp_path / "played.mp4").write_bytes(played.body)
        assert levels_between(later, read_frames(tmp_path / "played.mp4")[0].astype(np.uint8)) < 5

        button(page, "Start here").click()
        button(page, "Use this frame").click()
        expect(page.locator("#lut-text")).to_contain_text("0:03.0. It serves the whole clip.")
        assert levels_between(shown(page), own_later) < 5


def test_the_lut_of_a_green_dive_gives_its_blue_water(data, ffmpeg, tmp_path):
    (trip := tmp_path / "trip").mkdir()
    clip = ffmpeg("-i", data / "video/green-dive-720p.mp4", "-t", 1, "-c", "copy", trip / "a.mp4")
    with studio(trip, tmp_path / "out") as running:
        screen, raw = (
            running.picture("a.mp4", edit={}, seconds=0),
            running.picture("a.mp4", seconds=0),
        )
        (cube := tmp_path / "a.cube").write_bytes(
            running.ask("a.mp4", "lut", edit={}, lut_at=0).body
        )
    assert levels_between(screen, through(ffmpeg, cube, clip, 0, "bt709")) < 5
    assert levels_between(screen, raw) > 30


def test_a_clip_in_a_dive_is_shown_and_exported_as_consistent_makes_it(clip, tmp_path):
    options = "--consistent", "--start", 1
    run(*COMMAND, "enhance", clip, "-o", tmp_path / "same", *options)
    with studio(clip.parent, tmp_path / "out") as running:
        running.set_folder("", "dive")
        running.edit("dive.mp4", start=1)
        frame = read_frames(tmp_path / "same/dive.mp4")[0].astype(np.uint8)
        asked = {"edit": {"start": 1}, "seconds": 1}
        assert levels_between(running.picture("dive.mp4", **asked), frame) < 3
        assert levels_between(running.picture("dive.mp4", **asked, by_itself=True), frame) > 6
        running.export()
        assert running.records()["dive.mp4"]["exported"] == [""]
    assert (tmp_path / "same/dive.mp4").read_bytes() == (tmp_path / "out/dive.mp4").read_bytes()
