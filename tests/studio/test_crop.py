"""The crop tool, and that what it shows is what is exported."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.jobs.support import save_clip
from tests.media.video.conftest import read_frames
from tests.studio.support import studio
from tests.studio.test_pictures import seen, turned
from tests.studio.using import button, hold, is_saved, levels_between, press, settle, shown, tile
from tests.support import psnr, save, scene
from uieplug.media.framing import Crop, straightened_size
from uieplug.media.photo.display import as_jpeg


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """Each test edits files of its own."""
    trip, out = tmp_path_factory.mktemp("trip"), tmp_path_factory.mktemp("out")
    for name in ("mouse", "keys", "touch", "level", "first", "second"):
        save(trip / f"{name}.png", scene(600, 400))
    save(trip / "turned.png", scene(1000, 640), exif=turned(6))
    save_clip(trip / "clip.mp4")
    with studio(trip, out) as running:
        running.out = out
        yield running


def begin(page, running, name):
    page.goto(running.address)
    tile(page, name).click()
    settle(page)
    button(page, "Crop").click()
    expect(page.locator("#crop-frame")).to_be_visible()
    settle(page)


def crop_of(page):
    return Crop.parse(page.locator("#crop-text").text_content())


def middle(node):
    box = node.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def stroke(page, node, right, down):
    """Its two ends on the screen, for a way in pixels of the picture."""
    scale = page.locator("#crop-frame").bounding_box()["width"] / crop_of(page).width
    return middle(node).tolist(), (middle(node) + scale * np.array([right, down])).tolist()


def drag(page, node, right, down):
    start, end = stroke(page, node, right, down)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_every_view_agrees_with_the_export(running):
    framing = {"crop": "401x600+50+120", "straighten": -3.5}
    edit = framing | {"warmth": 0.3, "shadows": 0.5, "denoise_luma": 1}
    running.edit("turned.png", **edit)
    running.export("turned.png")
    exported = seen(running.out / "turned.png")
    part = running.ask("turned.png", "picture", edit=edit, part=[101, 57, 300, 200]).body
    assert part == as_jpeg(np.ascontiguousarray(exported[57:257, 101:401]))
    fitted = running.picture("turned.png", edit=edit, room=[300, 300])
    assert 300 <= len(fitted) < 350 and levels_between(fitted, exported) < 4
    assert levels_between(running.picture("turned.png", "thumbnail", edit=edit), exported) < 4
    original = running.picture("turned.png", framed_like=framing)
    assert np.array_equal(original, running.picture("turned.png", edit=framing | {"strength": 0}))
    assert (
        b"does not fit"
        in running.ask("turned.png", "picture", 400, edit={"crop": "641x9+0+0"}).body
    )


def test_a_lut_holds_no_crop(running):
    edits = {"warmth": 0.5}, {"warmth": 0.5, "crop": "40x20+2+2", "straighten": 3}
    whole, part = (running.ask("clip.mp4", "lut", edit=edit, lut_at=0).body for edit in edits)
    assert whole == part
    assert running.picture("clip.mp4", edit=edits[1], lut_at=0).shape == (20, 40, 3)


def test_the_mouse_drags_handles_and_frame_and_each_drag_is_one_step(page, running):
    begin(page, running, "mouse.png")
    drag(page, button(page, "Top left corner"), 100, 50)
    drag(page, button(page, "Right edge"), -200, 30)
    assert crop_of(page) == (300, 350, 100, 50)
    drag(page, page.locator("#crop-frame"), 500, -20)
    assert crop_of(page) == (300, 350, 300, 30)
    press(page, "Control+z")
    assert crop_of(page) == (300, 350, 100, 50)

    page.get_by_label("Aspect").select_option("16:9")
    assert crop_of(page).width / crop_of(page).height == pytest.approx(9 / 16, abs=0.005)
    button(page, "Swap sides").click()
    drag(page, button(page, "Bottom right corner"), -100, 0)
    crop = crop_of(page)
    assert crop.width / crop.height == pytest.approx(16 / 9, abs=0.01)

    button(page, "Done").click()
    expect(page.locator("#facts")).to_have_text(f"{crop.width} × {crop.height}")
    is_saved(page)
    press(page, "b", "z")
    running.export("mouse.png")
    assert psnr(shown(page), seen(running.out / "mouse.png")) > 38
    press(page, *["Control+z"] * 5)  # also while it is zoomed
    expect(page.locator("#facts")).to_have_text("600 × 400")


def test_the_keys_do_it_all(page, running):
    begin(page, running, "keys.png")
    press(page, "Tab", "Shift+ArrowRight", "ArrowDown", "ArrowDown")
    assert crop_of(page) == (585, 398, 15, 2)
    press(page, "Shift+Tab", "ArrowLeft")
    assert crop_of(page) == (585, 398, 14, 2)
    press(page, "a", "a")
    assert crop_of(page).width == crop_of(page).height
    press(page, "Enter")
    expect(page.locator("#crop-bar")).to_be_hidden()
    press(page, "c")
    expect(page.get_by_label("Aspect")).to_have_value("1:1")
    press(page, "n", "Escape")
    expect(page.locator("#facts")).to_have_text("600 × 400")


def test_a_finger_draws_a_crop_and_drags_a_corner(new_page, running):
    page = new_page(380, 700, has_touch=True, is_mobile=True)
    begin(page, running, "touch.png")
    session = page.context.new_cdp_session(page)
    for node, way in (
        (page.locator("#crop-frame"), (-200, 150)),
        (button(page, "Top right corner"), (100, -100)),
    ):
        start, end = ([{"x": x, "y": y}] for x, y in stroke(page, node, *way))
        for kind, points in (("touchStart", start), ("touchMove", end), ("touchEnd", [])):
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        is_saved(page)
    assert crop_of(page) == pytest.approx((300, 250, 100, 100), abs=4)
    expect(button(page, "Done")).to_be_in_viewport()


@pytest.mark.parametrize(("name", "shape"), [("level.png", (400, 600)), ("clip.mp4", (64, 96))])
def test_straightening_keeps_the_crop_within_the_picture(page, running, name, shape):
    begin(page, running, name)
    hold(page, "Straighten", 0.6)
    page.mouse.up()
    is_saved(page)
    degrees = running.files()[name]["edit"]["straighten"]
    assert 8 < degrees < 10 and crop_of(page)[1::-1] == straightened_size(*shape, degrees)
    settle(page)
    drag(page, button(page, "Top left corner"), 21, 11)
    hold(page, "Straighten", 0.3)
    page.mouse.up()
    crop = crop_of(page)
    press(page, "Enter", "b")
    expect(page.locator("#facts")).to_have_text(f"{crop.width} × {crop.height}")
    is_saved(page)
    running.export(name)
    exported = np.uint8(read_frames(running.out / name)[0].round())
    assert exported.shape[1::-1] == crop[:2] and levels_between(exported, shown(page)) < 5


def test_a_pasted_grade_has_no_crop_but_the_selection_can_take_it(page, running):
    begin(page, running, "first.png")
    drag(page, button(page, "Left edge"), 100, 0)
    press(page, "Enter", "2", "ArrowRight", "Control+c", "g")
    tile(page, "second.png").click(modifiers=["Control"])
    press(page, "Control+v")
    is_saved(page)
    pasted = running.files()["second.png"]["edit"]
    assert pasted["exposure"] and pasted["crop"] is None
    tile(page, "first.png").click(modifiers=["Control"])
    press(page, "Enter", "c")
    button(page, "Use for the selection").click()
    is_saved(page)
    assert running.files()["second.png"]["edit"]["crop"] == "500x400+100+0"
