"""The Correction menu, and folders that are set to one look or to a survey."""

import os
import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.studio.support import started, studio
from tests.studio.using import (
    button,
    choose_list,
    choose_look,
    export,
    levels_between,
    press,
    shown,
    slider,
    tile,
)
from tests.support import COMMAND, cli, files_in, pixels_of, save, scene, wait_until

SLOW = """
import pathlib, time
from uieplug.plugin import EnhancerSpec, hookimpl

def slow(picture):
    pathlib.Path(__file__).with_name("begun").touch()
    time.sleep(600)

@hookimpl
def uieplug_enhancers():
    return [EnhancerSpec("slow", "A slow one", lambda: slow, arrays="numpy")]
"""


def test_the_menu_shows_looks_in_plain_words_and_runs_the_rest_at_a_working_size(
    page, trip, tmp_path
):
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        tile(page, "a.jpg").click()
        press(page, "b", "m")
        looks = page.locator("#looks button:visible span:not(.faint)")
        expect(looks).to_have_text(["Vivid", "Gentle", "Simple balance", "None"])
        expect(page.locator("#usual img[src]")).to_have_count(4)
        assert len({image.screenshot() for image in page.locator("#usual img").all()}) == 4
        page.get_by_text("More", exact=True).click()
        page.get_by_role("button", name="Minimal colour loss").click()
        expect(page.locator("#method")).to_contain_text("Minimal colour loss")
        seen = shown(page)
        export(page, "Exported 3 files")
        assert running.records()["a.jpg"]["exported"] == [""]
    same = tmp_path / "a.jpg"
    cli("enhance", trip / "a.jpg", "-o", same, "--method", "mlle", "--resolution", 256)
    assert same.read_bytes() == (tmp_path / "out/a.jpg").read_bytes()
    assert levels_between(seen, pixels_of(same)) < 3


def test_a_slow_method_holds_up_neither_undo_nor_ctrl_c(page, trip, tmp_path):
    (plugin := tmp_path / "plugin/slow-1.dist-info").mkdir(parents=True)
    (plugin / "METADATA").write_text("Name: slow\nVersion: 1\n")
    (plugin / "entry_points.txt").write_text("[uieplug]\nslow = slow_method\n")
    (plugin.parent / "slow_method.py").write_text(SLOW)
    path = os.pathsep.join([str(plugin.parent), os.environ.get("PYTHONPATH", "")])
    words = *COMMAND, "studio", trip, "-o", tmp_path / "out", "--no-browser"
    with started(*words, env=os.environ | {"PYTHONPATH": path}) as running:
        page.goto(running.address)
        tile(page, "b.png").click()
        before = shown(page)
        press(page, "m")
        page.get_by_text("More", exact=True).click()
        button(page, "A slow one").click()
        wait_until((plugin.parent / "begun").exists)
        press(page, "Control+z")
        slider(page, "Exposure").fill("1")
        assert shown(page).mean() > before.mean() + 5
        began = time.monotonic()
        running.stop()
        assert time.monotonic() - began < 60


@pytest.fixture
def dives(tmp_path):
    """Overlapping photos under a lamp, which each get quite another correction by themselves."""
    ground = scene(900, 400, "astronaut") * 1.0
    lamp = 1 - 0.5 * np.add.outer(np.linspace(-1, 1, 160) ** 2, np.linspace(-1, 1, 240) ** 2) / 2
    for index in range(10):
        view = ground[100:260, 60 * index : 60 * index + 240] * lamp[..., None]
        save(tmp_path / f"trip/reef/{index}.png", view.astype(np.uint8))
    save(tmp_path / "trip/boat.png", scene(240, 160))
    return tmp_path / "trip"


@pytest.mark.parametrize(("kind", "option"), [("One look", "--consistent"), ("Survey", "--survey")])
def test_a_folder_shows_and_exports_what_the_command_gives(page, dives, tmp_path, kind, option):
    out, same = tmp_path / "out", tmp_path / "same"
    cli("enhance", dives / "reef", "-o", same, option, "--method", "utr", "--warmth", 0.3)
    with studio(dives, out) as running:
        for name in running.files():
            running.edit(name, warmth=0.3)
        page.goto(running.address)
        choose_list(page, "reef")
        button(page, kind).click()
        expect(button(page, kind)).to_have_attribute("aria-pressed", "true")
        tile(page, "reef/0.png").click()
        choose_look(page, "Gentle")
        expect(page.locator("#method")).to_have_text("Gentle")
        expect(page.locator("#summary")).to_have_text(re.compile("^One .* for all of reef$"))
        press(page, "b", "End")
        wanted = pixels_of(same / "9.png")
        alone = running.picture("reef/9.png", edit={"method": "utr", "warmth": 0.3}, by_itself=True)
        assert levels_between(shown(page), wanted) < 2.5 < levels_between(alone, wanted) / 2
        assert (
            levels_between(running.picture("reef/9.png", "thumbnail", edit={"warmth": 0.3}), wanted)
            < 2
        )

    with studio(dives, out) as running:
        page.goto(running.address)
        export(page, "Exported 11 files")
        expect(page.locator("#grid .is-exported")).to_have_count(11)
        for name in files_in(same):
            assert (out / "reef" / name).read_bytes() == (same / name).read_bytes()

        choose_list(page, "reef")
        button(page, "Each photo").click()
        expect(page.locator("#grid .is-exported")).to_have_count(0)
        press(page, "Control+z")
        expect(page.locator("#grid .is-exported")).to_have_count(10)
        press(page, "Control+Shift+z")
        expect(button(page, "Each photo")).to_have_attribute("aria-pressed", "true")
        export(page, "Exported 10 files")  # its own results are replaced without a question
    cli("enhance", dives, "-o", tmp_path / "each", "--warmth", 0.3)
    assert all(
        (out / n).read_bytes() == (tmp_path / "each" / n).read_bytes() for n in files_in(out)
    )


def test_two_dives_have_a_look_each_which_added_photos_share_and_another_card_does_not(
    dives, tmp_path
):
    for index in range(3):
        save(dives / f"lake/{index}.png", scene(100 + index, 80, water="3"))
    with studio(dives, out := tmp_path / "out") as running:
        for name in ("reef/", "lake/"):
            running.set_folder(name, "dive")
        assert running.export()["written"] == 14
        cli("enhance", dives / "lake", "-o", tmp_path / "same", "--consistent")
        assert (out / "lake/1.png").read_bytes() == (tmp_path / "same/1.png").read_bytes()
        save(dives / "lake/3.png", scene(120, 80, water="3"))
        assert (running.export()["written"], running.news()["before"]) == (1, 14)
        for bad in ({"../": None}, {"ree": None}, {"": {"kind": "dive", "method": "sci"}}):
            running.post("folders", bad, 400)
        for index in range(4):
            save(dives / f"lake/{index}.png", scene(100, 80 + index))
        running.files()
        assert list(running.news("folders")) == ["reef/"]
