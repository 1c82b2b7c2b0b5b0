"""Run on Linux by `make test-installer`: the installer's whole life, as a diver meets it."""

import os
import re
import shutil
from getpass import getuser

import numpy as np
import pillow_heif
import psutil
from PIL import Image
from playwright.sync_api import expect

import uieplug
from tests.jobs.support import save_clip
from tests.media.photo.test_raw import dng
from tests.studio.conftest import browser, new_page, page  # noqa: F401
from tests.studio.using import button, export, tile
from tests.support import (
    ROOT,
    background,
    cli,
    files_in,
    psnr,
    run,
    save,
    scene,
    wait_until,
)
from uieplug.media.photo.formats import read_photo

WINE = ROOT / "tools/windows/wine.sh"
SETUP = ROOT / f"dist/uieplug-{uieplug.__version__}-setup.exe"
USER = ROOT / "build/windows/wine/drive_c/users" / getuser()
PROGRAM = USER / "AppData/Local/Programs/uieplug"
SHORTCUT = USER / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/uieplug.lnk"
LISTED = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\uieplug"


def new_trip():
    trip, out = USER / "Pictures/Red Sea", USER / "Pictures/Red Sea enhanced"
    for folder in (trip, out):
        shutil.rmtree(folder, ignore_errors=True)
    save(trip / "a.jpg", scene(600, 400)), save_clip(trip / "b.mp4"), dng(trip / "c.dng")
    pillow_heif.from_pillow(Image.fromarray(scene())).save(trip / "d.heic")
    return trip, out


def stand_in_for_a_browser(folder):
    """Wine hands an address to xdg-open. This one writes it down."""
    (script := folder / "xdg-open").write_text(f'#!/bin/sh\necho "$1" > "{folder}/address"\n')
    script.chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}, folder / "address"


def test_install_export_and_uninstall(page, tmp_path):  # noqa: F811
    assert b'level="asInvoker"' in SETUP.read_bytes()[: 1 << 20]  # and so no administrator
    run(WINE, SETUP, "/S")
    assert uieplug.__version__ in run(WINE, "reg", "query", LISTED).stdout
    assert {"FFmpeg", "x264", "python", "rawpy"} < {p.name for p in PROGRAM.glob("licences/*")}
    said = run(WINE, "cmd", "/c", "uieplug.cmd", "doctor", cwd=PROGRAM).stdout
    assert re.search(r"native kernels, avx(2|512)", said)

    (trip, out), (environment, address) = new_trip(), stand_in_for_a_browser(tmp_path)
    with background(WINE, "start", "/wait", "/unix", SHORTCUT, env=environment):
        wait_until(lambda: address.exists() and address.read_text(), 600)
        page.goto(address.read_text())
        button(page, "Red Sea").click()
        button(page, "Open Red Sea").click()
        expect(tile(page, "d.heic")).to_be_visible()
        export(page, re.compile("Exported 4 files"))
        run(WINE, SETUP, "/S", status=2)  # it must not pull a running studio's files away
        button(page, "Menu").click()
        button(page, "Quit").click()
        expect(page.get_by_text("The studio has ended")).to_be_visible()
    cli("enhance", trip, "-o", tmp_path / "linux")
    for name in ("a.jpg", "c.tif", "d.jpg"):
        ours, linuxs = (read_photo(folder / name).pixels for folder in (out, tmp_path / "linux"))
        assert psnr(ours, linuxs, np.iinfo(ours.dtype).max) > 45, name

    wait_until(lambda: "pythonw.exe" not in (each.name() for each in psutil.process_iter()))
    run(WINE, PROGRAM / "uninstall.exe", "/S")
    wait_until(lambda: not PROGRAM.exists() and not SHORTCUT.exists(), 600)
    run(WINE, "reg", "query", LISTED, status=1)
    assert len(files_in(out)) == len(files_in(trip)) == 4
