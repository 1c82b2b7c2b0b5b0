"""The main tasks in Debian's Firefox, which Playwright cannot drive, through Marionette."""

import json
import subprocess

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.media.video.conftest import FFmpeg
from tests.studio.support import browsing
from tests.support import background, files_in, free_port, pixels_of, save, scene, wait_until

pytestmark = pytest.mark.posix("Firefox, and a stand-in for the file manager")


class Firefox:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def _wait(self, condition, message):
        passing = NoSuchElementException, StaleElementException
        return Wait(self.driver, 90, 0.05, passing).until(condition, message=message)

    def until(self, script):
        self._wait(lambda driver: driver.execute_script(f"return {script}"), message=script)

    def says(self, selector, text):
        self.until(f"document.querySelector({selector!r})?.textContent.includes({text!r})")

    def find(self, path):
        def visible(driver):
            found = driver.find_elements(By.XPATH, path)
            return next((each for each in found if each.is_displayed() and each.is_enabled()), None)

        return self._wait(visible, message=path)

    def click(self, name):
        self.find(
            f'//*[self::button or @role="option"][.="{name}" or @aria-label="{name}"]'
        ).click()

    def press(self, *keys):
        """A tuple's keys are held together."""
        typing = self.driver.actions.sequence("key", "keyboard")
        for chord in keys:
            for key in chord:
                typing.key_down(key)
            for key in reversed(chord):
                typing.key_up(key)
        typing.perform()

    def mouse_on(self, id, right=0):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        return mouse.pointer_move(right, 0, origin=self.find(f'//*[@id="{id}"]'))


@pytest.fixture
def firefox(program, tmp_path):
    port, downloads = free_port(), tmp_path / "downloads"
    preferences = {
        "marionette.port": port,
        "network.dns.disabled": True,  # so that it calls on none of its makers' services
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    for folder in (profile := tmp_path / "profile", downloads):
        folder.mkdir()
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    words = program("firefox-esr"), "--headless", "--marionette", "--profile", profile
    with background(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        driver = Marionette("127.0.0.1", port, startup_timeout=300)
        driver.start_session(timeout=300)
        driver.set_window_rect(width=1200, height=900)
        yield Firefox(driver, downloads)
        driver.delete_session()


def test_a_trip_from_the_start_page_to_a_shared_folder(firefox, program, tmp_path):
    trip, out = (tmp_path / "home/Pictures" / name for name in ("Reef", "Reef enhanced"))
    for name, picture in (("a.png", "coffee"), ("b.png", "cat")):
        save(trip / name, scene(300, 200, picture))
    FFmpeg(program).clip(trip / "c.mp4", seconds=1)

    def value_of(id):
        return float(firefox.driver.find_element(By.ID, id).get_property("value"))

    with browsing(tmp_path / "home") as running:
        firefox.driver.navigate(running.address)
        for name in ("Reef", "Open Reef"):
            firefox.click(name)
        firefox.until("document.querySelectorAll('#grid .is-loaded').length === 3")
        firefox.click("a.png")
        firefox.says("#facts", "300 × 200")
        firefox.click("Vivid")
        firefox.until("document.querySelectorAll('#usual img[src]').length === 4")
        firefox.click("Gentle")

        firefox.mouse_on("warmth").pointer_down().pointer_move(30, 0, origin="pointer").perform()
        firefox.press((Keys.CONTROL, "z"))
        firefox.mouse_on("warmth", 60).pointer_up().perform()
        assert value_of("warmth") == 0
        firefox.mouse_on("exposure").pointer_down().pointer_move(
            30, 0, origin="pointer"
        ).pointer_up().perform()
        exposure = value_of("exposure")
        firefox.mouse_on("tint", 50).click().click().perform()
        assert exposure > 0.3 and value_of("tint") == 0
        firefox.press((Keys.CONTROL, "c"), Keys.ARROW_RIGHT, (Keys.CONTROL, "v"))
        firefox.says("#saving", "Saved")
        firefox.driver.refresh()
        firefox.says("#name", "b.png")
        firefox.says("#method", "Gentle")
        assert value_of("exposure") == exposure

        firefox.click("c.mp4")
        firefox.says("#facts", "×")
        firefox.press(*".....", "o", " ")
        firefox.until("document.getElementById('video').currentTime > 0")
        for name in ("LUT", "Download"):
            firefox.click(name)
        cube = firefox.downloads / "c.cube"
        wait_until(lambda: cube.exists() and b"LUT_3D_SIZE" in cube.read_bytes())

        firefox.driver.go_back()
        for name in ("One look", "Export…"):
            firefox.click(name)
        firefox.find('//input[@name="max_size"]').send_keys("150")
        firefox.find('//input[@name="subfolder"]').send_keys("Anna's")
        firefox.click("Export")
        firefox.says("#progress-text", "Exported 3 files")
        firefox.until("document.querySelectorAll('#grid .is-exported').length === 3")
        for name in ("Open folder", "Menu", "Quit"):
            firefox.click(name)
        firefox.says("#ended", "The studio has ended")
        assert running.process.wait(90) == 0
    assert (tmp_path / "home/opened").read_text() == f"{out}/Anna's\n"
    assert files_in(out / "Anna's") == ["a.png", "b.png", "c.mp4"]
    assert pixels_of(out / "Anna's/b.png").shape == (100, 150, 3)
