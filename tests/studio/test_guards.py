"""Whom the studio answers, and what it keeps to itself."""

import json
import os
import re
import socket
import sys

import psutil
import pytest

from tests.studio.support import started, studio
from tests.support import COMMAND, WINDOWS, cli, files_in, save, wait_until
from uieplug.files import hash_of


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    for name in ("trip/a.png", "trip/b.png", "private/secret.png", "trip-2/secret.png"):
        save(home / name)
    for link, target in {
        "link.png": "../private/secret.png",
        "neighbour.png": "../trip-2/secret.png",
        "album": "../private",
        "inside.png": "a.png",
    }.items():
        if not WINDOWS:
            (home / "trip" / link).symlink_to(target)
    if WINDOWS:
        save(home / "trip/inside.png")
    return home


@pytest.fixture(scope="module")
def running(home):
    with studio(home / "trip", home / "out") as running:
        yield running


def requests_of(running):
    """One for each address that it has."""
    about = f"files/{running.id('a.png')}"
    reading = "", "main.js", "library", "methods", "files", "news", "news/idle"
    asking = "thumbnail", "picture", "neutral", "preview", "lut", "lut-errors"
    changing = "edits", "folders", "export", "export/cancel", "export/resume", "export/replace"
    changing += "export/keep", "export/dismiss"
    return [
        *((path, "GET") for path in (*reading, *(f"{about}/{what}" for what in asking))),
        *((path, "POST") for path in changing),
    ]


def test_it_listens_on_loopback_alone_and_prints_its_address_first(running):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{64}/", running.address)
    sockets = psutil.Process(running.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


def test_every_request_needs_the_token(running):
    own = {"Origin": f"http://{running.host}"}
    for path, method in requests_of(running):
        assert running.send(running.root + path, method, "{}", **own).status not in (403, 404)
        for root in ("/", running.root[:-2] + "/", running.root[:-1] + "0/", "/%C3%A9/"):
            assert running.send(root + path, method, "{}", **own).status == 403


def test_every_request_needs_its_own_host_and_origin(running):
    host, port = running.host.split(":")
    own = {"Host": running.host, "Origin": f"http://{running.host}"}
    others = [{"Host": each} for each in (f"other.test:{port}", host, f"{host}:1", "")]
    others += [{"Origin": each} for each in ("null", "http://other.test", f"http://{host}:1")]
    for path, method in requests_of(running):
        for other in others:
            assert running.send(running.root + path, method, "{}", **own | other).status == 403


def test_a_change_needs_an_origin(running):
    body = json.dumps({running.id("a.png"): {"warmth": 0.5}})
    assert running.send(running.root + "edits", "POST", body).status == 403
    assert running.files()["a.png"]["edit"] is None


@pytest.mark.posix("symbolic links")
def test_links_to_outside_are_neither_shown_nor_exported(running, home):
    files = running.files()
    assert list(files) == ["a.png", "b.png", "inside.png", "link.png", "neighbour.png"]
    assert json.loads(running.get("library").body)["passed_over"] == {
        "links to outside the folder": "album"
    }
    assert running.picture("inside.png").shape == (64, 96, 3)
    (home / "trip/b.png").unlink()
    (home / "trip/b.png").symlink_to("../private/secret.png")  # after it was listed
    for name in ("link.png", "neighbour.png", "b.png"):
        for what in ("thumbnail", "picture"):
            assert b"outside the folder" in running.ask(name, what, 422).body
    assert running.export(*files)["failed"] == 3
    assert files_in(home / "out") == ["a.png", "inside.png"]


def test_no_path_leads_outside(running, home):
    secret = home / "private/secret.png"
    for path in (
        "../private/secret.png",
        "..%2fprivate%2fsecret.png",
        secret.as_posix(),
        "../routes.py",
    ):
        running.get(path, 404)
        running.get(f"files/{path}/picture", 404)
    for name in (
        "..",
        hash_of("../private/secret.png"),
        hash_of("album/secret.png"),
        hash_of(secret),
    ):
        running.get(f"files/{name}/picture", 400)
        running.post("export", {"ids": [name], "sharing": {}}, 400)
    for subfolder in ("..", "../trip", str(home), "a/b", ".uieplug", "a\\b"):
        order = {"ids": [running.id("a.png")], "sharing": {"subfolder": subfolder}}
        assert b"a subfolder's name cannot" in running.post("export", order, 400).body


@pytest.mark.parametrize(
    "edit",
    [
        [],
        {"warmth": 4},
        {"warmth": "1"},
        {"strength": float("nan")},
        {"denoise": True},
        {"method": None},
        {"weights": "x.pt"},
        {"start": 2, "end": 1},
    ],
)
def test_a_bad_edit_is_refused_and_none_of_its_batch_is_saved(running, edit):
    running.post("edits", {running.id("a.png"): {"tint": 0.1}, running.id("inside.png"): edit}, 400)
    running.ask("a.png", "picture", 400, edit=edit)
    assert running.files()["a.png"]["edit"] is None


def test_other_bad_questions(running, home):
    for question in ({"room": [0, 9]}, {"room": 9}, {"part": [96, 0, 9, 9]}, {"seconds": -1}):
        running.ask("a.png", "picture", 400, **question)
    running.get(f"files/{running.id('a.png')}/picture?q=%7B", 400)
    assert b"not a clip" in running.ask("a.png", "lut", 400).body


def test_a_method_cannot_name_a_file(running, home):
    (code := home / "mine.py").write_text(f"open({str(home / 'ran')!r}, 'w')\nMine = abs")
    running.edit("inside.png", method=f"{code}:Mine")
    assert running.export("inside.png")["failed"] == 1
    running.ask("a.png", "picture", 400, edit={"method": f"{code}:Mine"})
    assert not (home / "ran").exists()


def test_only_methods_that_are_ready_are_offered(running):
    offered = {each["name"] for each in json.loads(running.get("methods").body)}
    assert {"mlle", "gdcp"} <= offered and not {"onnx", "sci", "identity"} & offered
    assert b"needs weights" in running.ask("a.png", "picture", 400, edit={"method": "sci"}).body


@pytest.mark.posix("a script as a program")
def test_the_browser_is_started_with_a_ticket_that_works_once(home, tmp_path):
    browser, told = tmp_path / "browser", tmp_path / "told"
    browser.write_text(
        f"#!{sys.executable}\nimport sys\nopen({str(told)!r}, 'w').write(sys.argv[1])"
    )
    browser.chmod(0o755)
    settings = {"env": os.environ | {"BROWSER": str(browser)}, "cwd": tmp_path}
    with started(*COMMAND, "studio", home / "trip", **settings) as running:
        wait_until(lambda: told.exists() and told.read_text())
        ticket = told.read_text().removeprefix(f"http://{running.host}")
        assert ticket[1:] not in running.address
        assert running.send(ticket).headers["Location"] == running.address
        assert running.send(ticket).status == 403
    assert not (tmp_path / "enhanced").exists()  # looking leaves nothing behind


def test_wrong_calls(home):
    assert "would replace the inputs" in cli("studio", home, "-o", home, status=2).output
    assert "does not exist" in cli("studio", home / "nowhere", status=2).output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = cli("studio", home, "--port", taken.getsockname()[1], status=1).output
    assert "already in use" in said and "--port" in said
