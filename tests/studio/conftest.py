import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import save, scene

OWN = r"(blob:)?http://127\.0\.0\.1:"
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Any error of a page's own, dialog, or request to another place fails the test."""
    contexts, faults = [], []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: re.match(OWN, request.url) or faults.append(request.url))
        page.on("dialog", answer)

    def answer(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    def make(width=1000, height=760, **settings):
        size = {"width": width, "height": height}
        contexts.append(browser.new_context(viewport=size, reduced_motion="reduce", **settings))
        contexts[-1].set_default_timeout(90_000)
        contexts[-1].on("page", watch)
        return contexts[-1].new_page()

    yield make
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def trip(tmp_path):
    save(tmp_path / "trip/a.jpg", scene(1500, 1000), quality=95)
    save(tmp_path / "trip/b.png", scene(300, 200, "cat"))
    save(tmp_path / "trip/day 2/c.png", scene(300, 200))
    return tmp_path / "trip"
