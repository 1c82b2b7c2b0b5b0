"""What a user does on the page, and sees there."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from uieplug.media.pixels import resize


def tile(page, name):
    return page.get_by_role("option", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def settle(page):
    expect(page.locator("#facts")).to_contain_text("×")
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")


def shown(page):
    """The picture on the stage, without its surroundings."""
    settle(page)
    png = page.evaluate("document.getElementById('canvas').toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(png.partition(",")[2])))
    return np.array(image.crop(image.getbbox()).convert("RGB"))


def export(page, summary):
    button(page, "Export…").click()
    button(page, "Export").click()
    expect(page.locator("#progress-text")).to_have_text(summary)


def choose_look(page, name):
    page.get_by_role("button", name="Correction").click()
    button(page, name).click()


def choose_list(page, name):
    page.locator("#folders").get_by_role("button", name=name).click()


def come_back(page):
    """From another window. A browser without a screen never loses the focus by itself."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def is_saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def along(page, name, share):
    """A point on a slider."""
    slider(page, name).scroll_into_view_if_needed()
    box = slider(page, name).bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


def hold(page, name, share):
    page.mouse.move(*along(page, name, 0.5))
    page.mouse.down()
    page.mouse.move(*along(page, name, share), steps=2)


def levels_between(one, other):
    return np.abs(one.astype(float) - resize(other, *one.shape[1::-1])).mean()
