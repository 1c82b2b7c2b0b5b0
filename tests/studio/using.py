"""What a user does on the page, and sees there."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect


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
