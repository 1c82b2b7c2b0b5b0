"""The studio on 27-megapixel photos, in Chromium: python -m benchmarks.studio DATA

The browser is running already, as a user's is, and shares the cores with the studio. A time ends
with the first animation frame after the picture is drawn.
"""

import base64
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import color

from uieplug.media.pixels import resize
from uieplug.models.plugin import LOOKS

WINDOW, PHOTOS, STARTS, MOVES = {"width": 1920, "height": 1080}, 24, 3, 30
GRADE = {"Exposure": "0.3", "Contrast": "0.2", "Warmth": "0.3", "Blue water": "0.5"}
THUMBNAILS = """count => new Promise((resolve) => {
    const loaded = () => [...document.querySelectorAll("#grid img")].filter((i) => i.naturalWidth);
    const look = () => loaded().length < count ? requestAnimationFrame(look) : resolve(Date.now());
    look();
})"""
MOVE = """async (value) => {
    const { drawImage } = CanvasRenderingContext2D.prototype;
    const drawn = new Promise((resolve) => {
        CanvasRenderingContext2D.prototype.drawImage = function (...all) {
            drawImage.apply(this, all);
            requestAnimationFrame(() => resolve(performance.now()));
        };
    });
    const start = performance.now();
    Object.assign(document.getElementById("warmth"), { value }).dispatchEvent(new Event("input"));
    const end = await drawn;
    CanvasRenderingContext2D.prototype.drawImage = drawImage;
    return end - start;
}"""


@contextmanager
def opened(browser, folder):
    """The page, the time of the command, and its process."""
    page = browser.new_page(viewport=WINDOW)
    command = [
        sys.executable,
        "-m",
        "uieplug",
        "studio",
        folder,
        "-o",
        f"{folder}-out",
        "--no-browser",
    ]
    start = time.time()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as studio:
        try:
            page.goto(studio.stdout.readline().decode().strip(), wait_until="commit")
            yield page, start, psutil.Process(studio.pid)
        finally:
            page.close()
            studio.terminate()


def trip(folder, photos, count):
    folder.mkdir()
    for index in range(count):
        os.link(photos[index % len(photos)], folder / f"{index:05}.jpg")
    return folder


def first_thumbnails(browser, folder):
    times = []
    for _ in range(STARTS):
        with opened(browser, folder) as (page, start, _):
            times.append([page.evaluate(THUMBNAILS, count) / 1000 - start for count in (1, 4)])
    first, fourth = np.median(times, axis=0)
    return f"the first thumbnail {first:.2f} s after the command, the fourth {fourth:.2f} s"


def settle(page):
    expect(page.locator("#facts")).to_contain_text("×", timeout=60_000)
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false", timeout=60_000)


def moves(page):
    times = []
    for value in np.linspace(-0.5, 0.5, MOVES):
        settle(page)
        times.append(page.evaluate(MOVE, value))
    return f"median {np.median(times):.0f} ms, p95 {np.percentile(times, 95):.0f} ms"


def difference(page, result):
    for name, value in GRADE.items():
        page.get_by_role("slider", name=name).fill(value)
    settle(page)
    png = page.evaluate("document.getElementById('canvas').toDataURL()").partition(",")[2]
    canvas = Image.open(io.BytesIO(base64.b64decode(png)))
    shown = np.array(canvas.crop(canvas.getbbox()).convert("RGB"))
    page.keyboard.press("e")
    page.get_by_label("Files").select_option(f"Only {result.name}")
    page.get_by_role("button", name="Export", exact=True).click()
    expect(page.locator("#progress-text")).to_have_text("Exported 1 file", timeout=60_000)
    exported = resize(np.array(Image.open(result)), *shown.shape[1::-1])
    return color.deltaE_cie76(color.rgb2lab(shown), color.rgb2lab(exported)).mean()


def every_method(browser, folder):
    """From the click to the picture, each in a new studio, and the most memory that this took."""
    with opened(browser, folder) as (page, *_):
        others = page.evaluate("fetch('methods').then((response) => response.json())")
    for name in (*LOOKS, *(method["name"] for method in others)):
        shutil.rmtree(f"{folder}-out", ignore_errors=True)
        with opened(browser, folder) as (page, _, studio), ThreadPoolExecutor(1) as pool:
            memory = pool.submit(most_memory, studio, has_ended := threading.Event())
            page.evaluate(THUMBNAILS, 1)
            page.keyboard.press("Enter")
            settle(page)
            page.keyboard.press("m")
            page.get_by_text("More", exact=True).click()
            start = time.time()
            page.locator(f'#looks [value="{name}"]').click()
            settle(page)
            seconds = time.time() - start
            expect(page.locator("#trouble")).to_be_hidden()
            has_ended.set()
            print(f"{name}: {seconds:.2f} s, {memory.result() / 1e9:.2f} GB")


def most_memory(process, has_ended):
    most = 0
    while not has_ended.wait(0.02):
        most = max(most, process.memory_info().rss)
    return most


def every_slider(browser, folder):
    with opened(browser, folder) as (page, *_):
        page.get_by_role("option").first.click()
        for slider in page.locator("#panel .slider input:visible").all():
            slider.fill("0.3")
        print(f"Every slider set, a move: {moves(page)}")
        for key in ("Control+c", "Control+a", "Control+v", "z"):
            page.keyboard.press(key)
        print(f"Every slider set, a move at 100%: {moves(page)}")
    print(f"Every slider set: {first_thumbnails(browser, folder)}")


def steady_folders(browser, folder):
    for kind in ("One look", "Survey"):
        with opened(browser, folder) as (page, *_):
            page.get_by_role("button", name=kind).click()
            page.get_by_role("option").first.click()
            word = kind.split()[-1].lower()
            expect(page.locator("#summary")).to_have_text(
                re.compile(f"^One {word}"), timeout=600_000
            )
            print(f"{kind}, a slider's move: {moves(page)}")
        print(f"{kind}: {first_thumbnails(browser, folder)}")


def main(browser, data, folder):
    photos = [shutil.copy(path, folder) for path in sorted(data.glob("camera/2024_*.JPG"))]
    few, many = trip(folder / "few", photos, PHOTOS), trip(folder / "many", photos, 10_000)
    print(f"{PHOTOS} photos: {first_thumbnails(browser, few)}")
    print(f"10,000 photos: {first_thumbnails(browser, many)}")
    with opened(browser, few) as (page, *_):
        page.evaluate(THUMBNAILS, 1)
        page.keyboard.press("Enter")
        print(f"A slider's move: {moves(page)}")
        page.keyboard.press("z")
        print(f"A slider's move at 100%: {moves(page)}")
        for key in "zb":
            page.keyboard.press(key)
        apart = difference(page, folder / "few-out/00000.jpg")
        print(f"From the page to the exported file, shrunk: mean ΔE76 {apart:.2f}")
    every_slider(browser, trip(folder / "graded", photos, PHOTOS))
    steady_folders(browser, few)
    every_method(browser, trip(folder / "one", photos, 1))


if __name__ == "__main__":
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        main(chromium, Path(sys.argv[1]), Path(scratch))
