"""The main tasks with a finger, on a phone's screen."""

import pytest
from playwright.sync_api import expect

from tests.media.video.conftest import FFmpeg
from tests.studio.support import browsing
from tests.studio.using import along, button, is_saved, settle, shown, slider, tile
from tests.support import delta_e, files_in, save, scene, wait_until


def swipe(page, start, right, down):
    screen, (x, y) = page.context.new_cdp_session(page), start
    for kind, share in (("Start", 0), *(("Move", step / 5) for step in range(1, 6))):
        points = [{"x": x + share * right, "y": y + share * down}]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_timeout(100)  # a finger that rests before it lifts does not fling
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def middle_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.posix("a home folder of its own")
def test_a_trip_from_the_start_page_to_its_results(new_page, program, tmp_path):
    trip, page = tmp_path / "home/Pictures/Reef", new_page(380, 740, has_touch=True, is_mobile=True)
    for name, picture in (("a.png", "coffee"), ("b.png", "cat")):
        save(trip / name, scene(600, 400, picture))
    FFmpeg(program).clip(trip / "c.mp4", seconds=1)
    with browsing(tmp_path / "home") as running:
        page.goto(running.address)
        for name in ("Reef", "Open Reef"):
            button(page, name).tap()
        tile(page, "a.png").tap()
        settle(page)
        page.get_by_role("button", name="Correction").tap()
        button(page, "Gentle").tap()

        swipe(page, along(page, "Exposure", 0.5), 40, 0)
        expect(slider(page, "Exposure")).not_to_have_value("0")
        exposure, panel = slider(page, "Exposure").input_value(), page.locator("#panel .scrolls")
        start, top = along(page, "Contrast", 0.9), panel.evaluate("panel => panel.scrollTop")
        swipe(page, start, 0, -100)  # which scrolls the panel, and must move no slider
        wait_until(lambda: panel.evaluate("panel => panel.scrollTop") > top)
        expect(slider(page, "Contrast")).to_have_value("0")
        page.touchscreen.tap(*along(page, "Warmth", 0.7))
        expect(slider(page, "Warmth")).not_to_have_value("0")
        button(page, "Undo").tap()
        expect(slider(page, "Warmth")).to_have_value("0")
        expect(slider(page, "Exposure")).to_have_value(exposure)

        halves = shown(page)
        swipe(page, middle_of(page.locator("#divider i")), -150, 0)
        assert delta_e(shown(page), halves) > 2

        button(page, "Grid").tap()
        tile(page, "a.png").locator(".tick").tap()
        button(page, "Copy grade").tap()
        for name in ("a.png", "b.png"):
            tile(page, name).locator(".tick").tap()
        button(page, "Paste to 1").tap()
        expect(page.locator("#grid .is-edited .name")).to_have_text(["a.png", "b.png"])
        button(page, "Select none").tap()

        tile(page, "c.mp4").tap()
        settle(page)
        track = page.locator("#track").bounding_box()
        swipe(page, (track["x"] + track["width"] - 5, track["y"] + 20), -track["width"] / 2, 0)
        assert float(slider(page, "End").input_value()) == pytest.approx(0.5, abs=0.2)
        is_saved(page)

        for name in ("Export…", "Export"):
            button(page, name).tap()
        expect(page.locator("#progress-text")).to_have_text("Exported 3 files")
        assert page.evaluate("document.documentElement.scrollWidth") == 380
    assert files_in(trip.with_name("Reef enhanced")) == ["a.png", "b.png", "c.mp4"]
