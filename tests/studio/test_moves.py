"""Ordinary moves of mouse and keys do what they seem to, and change no picture by accident."""

import re

import pytest
from playwright.sync_api import expect

from tests.studio.support import studio
from tests.studio.using import (
    along,
    button,
    choose_list,
    export,
    hold,
    is_saved,
    press,
    settle,
    slider,
    tile,
)
from tests.support import save, scene, wait_until

FIRST_IN_SIGHT = """() => {
    const top = document.getElementById("grid").getBoundingClientRect().top;
    const tiles = [...document.querySelectorAll("#grid .tile")];
    const seen = tiles.filter((tile) => tile.getBoundingClientRect().bottom > top + 20);
    return Math.min(...seen.map((tile) => tile.ariaPosInSet));
}"""


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Each test edits files of its own."""
    trip = tmp_path_factory.mktemp("many")
    for index in range(96):
        save(trip / f"day {index // 12}/{index:02}.png")
    with studio(trip, tmp_path_factory.mktemp("out")) as running:
        running.trip = trip
        yield running


def open_photo(page, running, name):
    page.goto(running.address)
    tile(page, name).click()
    settle(page)


def edit_of(running, name):
    return running.files()[name]["edit"] or {}


def selected(page):
    return page.locator('#grid [aria-selected="true"] .name')


def test_the_same_photos_stay_in_view(page, many):
    def first_once_drawn():
        page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
        return page.evaluate(FIRST_IN_SIGHT)

    page.goto(many.address)
    tile(page, "day 0/01.png").hover()
    page.mouse.wheel(0, 3000)
    wait_until(lambda: first_once_drawn() > 40)
    first = first_once_drawn()
    for width in (1400, 700, 1000):
        page.set_viewport_size({"width": width, "height": 700})
        assert first - 5 < first_once_drawn() <= first
    many.export("day 7/95.png")
    button(page, "Dismiss").click()
    expect(page.locator("#progress")).to_be_hidden()
    (damaged := many.trip / "day 7/94.png").write_bytes(b"")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(button(page, "Failed 1")).to_be_visible()
    save(damaged)
    assert first_once_drawn() == first
    page.reload()
    expect(page.locator("#grid .tile").first).to_be_visible()
    assert first_once_drawn() == first


def test_back_stays_in_the_studio_and_a_reload_keeps_the_place(page, many):
    page.goto(many.address)
    choose_list(page, "day 3")
    tile(page, "day 3/37.png").click()
    press(page, "ArrowRight")
    page.reload()
    expect(page.locator("#name")).to_have_text("day 3/38.png")
    settle(page)
    page.go_back()
    expect(page.locator("#grid .is-current .name")).to_have_text("38.png")
    expect(page.locator("#counts")).to_have_text("12 photos")
    page.go_back()
    expect(page.locator("#counts")).to_have_text("96 photos")


def test_an_arrow_after_the_pointer_or_the_menu_goes_to_the_next_photo(page, many):
    def close_the_menu():
        page.get_by_role("button", name="Correction").click()
        press(page, "ArrowDown", "Escape")

    moves = (
        lambda: page.mouse.dblclick(*along(page, "Warmth", 0.5)),
        lambda: page.mouse.dblclick(*along(page, "Tint", 0.9)),
        lambda: page.get_by_text("Contrast", exact=True).dblclick(),
        close_the_menu,
        lambda: press(page, "m", "Escape"),
    )
    open_photo(page, many, "day 0/00.png")
    for index, move in enumerate(moves, 1):
        move()
        press(page, "ArrowRight")
        expect(page.locator("#name")).to_have_text(f"day 0/{index:02}.png")
    press(page, "4", "ArrowRight")  # a slider that was taken by its key does get the arrow
    expect(slider(page, "Warmth")).to_have_value("0.01")
    is_saved(page)
    press(page, "g")
    expect(page.locator("#grid .is-edited .name")).to_have_text(["05.png"])


def test_undo_in_mid_drag_cancels_it_and_each_gesture_is_one_step(page, many):
    name, warmth = "day 0/06.png", slider(page, "Warmth")
    open_photo(page, many, name)
    hold(page, "Warmth", 0.7)
    press(page, "Control+z")
    page.mouse.move(*along(page, "Warmth", 0.9))
    page.mouse.up()
    expect(warmth).to_have_value("0")
    is_saved(page)
    assert not edit_of(many, name).get("warmth")

    page.clock.set_fixed_time(0)  # so that all of this happens within the same moment
    hold(page, "Warmth", 0.7)
    page.mouse.up()
    dragged = warmth.input_value()
    page.mouse.dblclick(*along(page, "Warmth", 0.2))
    expect(warmth).to_have_value("0")
    press(page, "Control+z")
    expect(warmth).to_have_value(dragged)
    is_saved(page)
    assert edit_of(many, name)["warmth"] == float(dragged) > 0
    press(page, "4", "ArrowRight", "ArrowRight", "Control+z")
    expect(warmth).to_have_value(dragged)

    hold(page, "Tint", 0.7)
    press(page, "g")  # any other key saves what shows
    page.mouse.up()
    wait_until(lambda: edit_of(many, name)["tint"] > 0)


def test_selecting_by_keyboard_and_copying_from_the_ticked_photo(page, many):
    many.edit("day 2/24.png", saturation=0.5)
    page.goto(many.address)
    button(page, "day 2 12").focus()
    press(page, "Enter", "Shift+ArrowRight", "Shift+ArrowRight")
    expect(selected(page)).to_have_text(["24.png", "25.png", "26.png"])
    press(page, "Shift+ArrowLeft")
    expect(selected(page)).to_have_text(["24.png", "25.png"])
    press(page, "Enter")
    expect(page.locator("#name")).to_have_text("day 2/25.png")
    press(page, "g")
    expect(selected(page)).to_have_count(2)

    press(page, "s", "ArrowRight")
    button(page, "Copy grade").click()
    expect(page.locator("#toast")).to_have_text("Copied the grade of day 2/24.png")


def test_the_chosen_folder_and_the_keys_are_in_sight_at_380_pixels(new_page, many):
    (page := new_page(380, 640)).goto(many.address)
    expect(tile(page, "day 0/00.png")).to_be_visible()
    press(page, *"f" * 7)
    expect(button(page, "day 6 12")).to_have_attribute("aria-current", "true")
    expect(button(page, "day 6 12")).to_be_in_viewport(ratio=0.99)
    page.reload()
    expect(button(page, "day 6 12")).to_be_in_viewport(ratio=0.99)
    button(page, "Menu").click()
    button(page, "List the keys").click()
    expect(page.locator("#help-title")).to_be_in_viewport(ratio=1)
    expect(page.locator("#help kbd").first).to_be_in_viewport(ratio=1)
    assert page.locator("#help").evaluate("help => help.scrollWidth <= help.clientWidth")
    press(page, "Escape")
    expect(button(page, "Export…")).to_be_in_viewport(ratio=1)


def test_pick_grey_on_white_changes_little_and_says_when_a_colour_is_too_strong(page, tmp_path):
    pixels = scene(400, 300)
    pixels[100:200, 150:250], pixels[:100] = (248, 253, 252), (0, 150, 200)
    save(tmp_path / "trip/sleeve.png", pixels)
    with studio(tmp_path / "trip", tmp_path / "out") as running:
        running.edit("sleeve.png", method="identity", warmth=1)
        open_photo(page, running, "sleeve.png")
        press(page, "w", "Enter")
        is_saved(page)
        edit = edit_of(running, "sleeve.png")
        assert abs(edit["warmth"]) < 0.05 > abs(edit["tint"])
        expect(page.locator("#toast")).to_have_text("")
        press(page, "w", *["Shift+ArrowUp"] * 5, "Enter")
        expect(page.locator("#toast")).to_contain_text("too strongly coloured")


def test_quitting_stops_an_export_once_the_user_agrees(page, trip, tmp_path):
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        button(page, "Export…").click()
        button(page, "Export").click()
        (job := running.job()).suspend()
        assert running.post("quit", {}).body == b"false"
        button(page, "Menu").click()
        with page.expect_event("dialog"):
            button(page, "Quit").click()
        expect(page.get_by_text("The studio has ended")).to_be_visible()
        job.resume()
        assert running.process.wait(90) == 0
    with studio(trip, tmp_path / "out") as running:
        page.goto(running.address)
        expect(page.locator("#progress-text")).to_contain_text("An export is unfinished")
        export(page, re.compile("Exported 3 files"))
