"""The start page of `uieplug studio --browse`."""

import json
import os
import re
import sys
from datetime import datetime
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.studio.support import browsing, contents
from tests.studio.using import button, export, tile
from tests.support import cli, files_in, run, save, wait_until
from uieplug.files import hash_of
from uieplug.studio.start import drives
from uieplug.studio.start.recent import read_recent, remember

OWN_HOME = pytest.mark.posix("a home folder of its own, and a stand-in for the file manager")


@pytest.fixture
def home(tmp_path):
    for name in ("Red Sea/day 1/a.png", "Red Sea/b.png", "<b>Lake/c.png", ".private/d.png"):
        save(tmp_path / "home/Pictures" / name)
    (tmp_path / "home/Desktop").mkdir()
    return tmp_path / "home"


@OWN_HOME
def test_a_trip_from_the_start_page_to_a_shared_folder(page, home):
    out = home / "Pictures/Red Sea enhanced"
    with browsing(home) as running:
        page.goto(running.address)
        expect(page.locator("#listing button")).to_have_text(["<b>Lake", "Red Sea"])
        button(page, "Red Sea").dblclick(delay=200)
        expect(page.locator("#listing")).to_have_text("day 11 photo in this folder")
        expect(page.locator("#out")).to_have_text(str(out))
        button(page, "Open Red Sea").click()
        expect(tile(page, "day 1/a.png")).to_be_visible()
        export(page, re.compile("Exported 2 files"))
        button(page, "Menu").click()
        expect(page.locator("#menu")).to_contain_text(str(out))
        button(page, "Open the results folder").click()
        wait_until(lambda: (home / "opened").exists() and (home / "opened").read_text())
        assert (home / "opened").read_text() == f"{out}\n"
        button(page, "Menu").click()
        button(page, "Choose another folder…").click()
        expect(page.locator("#recent button")).to_have_text([re.compile("^Red Sea")])
        button(page, "Quit").click()
        expect(page.get_by_text("The studio has ended")).to_be_visible()
        assert running.process.wait(90) == 0
    assert files_in(out) == ["b.png", "day 1/a.png"]


@OWN_HOME
def test_a_cards_results_stay_off_it_and_a_chosen_place_is_remembered(page, home, tmp_path):
    photo = save((card := tmp_path / "Volumes/LUMIX") / "DCIM/100_PANA/P1.png")
    os.utime(photo, (datetime(2026, 5, 17, 12).timestamp(),) * 2)
    (disk := tmp_path / "Volumes/Backup").mkdir()
    before, out = contents(card), disk / "Card 2026-05-17 enhanced"
    with browsing(home, [card, disk]) as running:
        page.goto(running.address)
        expect(page.locator("#places button")).to_have_text(
            ["Pictures", "Desktop", "Home", "Backup", "LUMIX"]
        )
        page.locator("#cards button").click()
        expect(page.locator("#out")).to_have_text(str(home / "Pictures" / out.name))
        button(page, "Change…").click()
        button(page, "Backup").click()
        expect(page.locator("#out")).to_have_text(str(out))
        button(page, "Put them here").click()
        button(page, "Open LUMIX").click()
        expect(tile(page, "DCIM/100_PANA/P1.png")).to_be_visible()
    with browsing(home, [card, disk]) as running:
        page.goto(running.address)
        page.locator("#recent button").click()
        expect(tile(page, "DCIM/100_PANA/P1.png")).to_be_visible()
        export(page, re.compile("Exported 1 file"))
    assert files_in(out) == ["DCIM/100_PANA/P1.png"] and contents(card) == before


@OWN_HOME
def test_the_start_page_keeps_the_guards_and_tells_of_no_file(home):
    with browsing(home) as running:
        first = json.loads(running.get("places").body)["first"]["id"]
        sea = json.loads(running.get(f"places/{first}").body)["folders"][1]["id"]
        assert b"b.png" not in running.get(f"places/{sea}").body
        trip = json.loads(running.post("trips", {"folder": sea}).body)
        own = {"Host": running.host, "Origin": f"http://{running.host}"}
        reading = "", "start.js", "places", f"places/{sea}", trip, f"{trip}library"
        changing = "trips", "quit", f"{trip}quit", f"{trip}reveal"
        for path in (*reading, *changing):
            method = "GET" if path in reading else "POST"
            assert running.send(f"/{path}", method, "{}", **own).status == 403
            for other in ({"Host": "other.test"}, {"Origin": "http://other.test"}):
                assert running.send(running.root + path, method, "{}", **own | other).status == 403
            assert running.send(running.root + path, method, "{}").status == (
                200 if path in reading else 403
            )
        for unlisted in (hash_of(home / "Pictures/.private"), "..", "%2Fetc"):
            assert running.send(f"{running.root}places/{unlisted}").status in (400, 404)
        running.post("trips", {"folder": str(home)}, 400)
        running.post("trips", {"folder": sea, "results": str(home)}, 400)
        running.post(f"{trip}reveal", {"subfolder": ".."}, 400)
        running.get("trips/other/library", 400)
    assert "drop -o" in cli("studio", "--browse", "-o", home, status=2).output


def test_drives_on_windows(monkeypatch):
    mounts = ("C:\\", "NTFS"), ("E:\\", ""), ("F:\\", "exFAT")
    mounts = [SimpleNamespace(mountpoint=place, fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(drives.psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(drives, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(drives, "Path", PureWindowsPath)
    assert [drives.name_of(drive) for drive in drives.drives()] == ["C:", "F:"]
    pictures = PureWindowsPath("C:/Users/Anna/Pictures")
    for top, name in (("F:/", "F enhanced"), ("//nas/dives/", "dives enhanced")):
        assert drives.results_within(pictures, PureWindowsPath(top)) == pictures / name


def test_a_damaged_list_of_recent_folders_is_replaced_and_a_newer_one_is_kept(tmp_path, caplog):
    (path := tmp_path / "recent.json").write_text('{"format": 1, "tri')
    for name in "aba":
        remember(path, tmp_path / name, None)
    assert list(read_recent(path)) == [tmp_path / "a", tmp_path / "b"]
    path.write_text('{"format": 99}')
    remember(path, tmp_path, None)
    assert path.read_text() == '{"format": 99}' and "needs a newer uieplug" in caplog.text


def test_without_a_terminal_it_ends_once_no_page_uses_it():
    code = """if True:
        import sys
        from uieplug.cli import main
        from uieplug.studio import server
        server.IDLE_TICKS, sys.stdout, sys.stderr = 3, None, None  # as under pythonw
        main(["studio", "--browse", "--no-browser"])"""
    run(sys.executable, "-c", code, timeout=300)
