import base64
import hashlib
import io
import re
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.media.live.support import request_from, running, serving
from tests.media.video.conftest import read_frames
from tests.support import cli, free_port, scene, wait_until
from uieplug.media.live.login import authorization
from uieplug.media.live.mjpeg import pictures

PASSWORD = "hunter2 /@:%ü#"
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=--frame\r\n"


def jpeg(width=96, **settings):
    Image.fromarray(scene(width)).save(file := io.BytesIO(), "JPEG", **settings)
    return file.getvalue()


def play(file, is_chunked=False):
    part = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg()
    file.write(STREAM + b"Transfer-Encoding: chunked\r\n" * is_chunked + b"\r\n")
    for _ in range(3):
        file.write(b"%x\r\n%s\r\n" % (len(part), part) if is_chunked else part)
        time.sleep(0.02)


def knows_password(request, scheme):
    if scheme == "Basic":
        return base64.b64encode(f"diver:{PASSWORD}".encode()).decode() in request

    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    verb, uri = request.split()[:2]
    return md5(md5("diver", "camera", PASSWORD), "once", md5(verb, uri)) in request


def challenge(scheme, protocol="HTTP/1.1"):
    wish = f'WWW-Authenticate: {scheme} realm="camera", nonce="once"'
    return f"{protocol} 401 Unauthorized\r\nCSeq: 1\r\n{wish}\r\n\r\n".encode()


@given(st.integers(1, 3000))
def test_pictures_are_found_however_the_bytes_are_cut(size):
    whole = [jpeg(comment=jpeg(8)), jpeg(progressive=True), jpeg(restart_marker_rows=1)]
    data = b"\r\n--x\r\nContent-Length: 5\r\n\r\n".join([b"", whole[0], jpeg()[:-200], *whole[1:]])
    assert list(pictures(data[at : at + size] for at in range(0, len(data), size))) == whole


@pytest.mark.parametrize("is_chunked", [False, True])
def test_mjpeg_is_enhanced_and_fetched_again_when_it_ends(tmp_path, monkeypatch, is_chunked):
    with serving(lambda file: (request_from(file), play(file, is_chunked))) as port:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
        with running(f"http://127.0.0.1:{port}/?action=stream", tmp_path / "a.mkv") as live:
            wait_until(lambda: live.figures.sent > 3)
    frames = read_frames(tmp_path / "a.mkv")
    assert frames.shape == (live.figures.sent, 64, 96, 3)
    assert frames[..., 0].mean() > scene()[..., 0].mean() + 15


@pytest.mark.parametrize("scheme", ["Basic", "Digest"])
def test_a_login(tmp_path, monkeypatch, scheme):
    def answer(file):
        play(file) if knows_password(request_from(file), scheme) else file.write(challenge(scheme))

    with serving(answer) as port:
        address = f"http://diver@127.0.0.1:{port}/a?b"
        with running(address, tmp_path / "a.ts", password=PASSWORD) as live:
            wait_until(lambda: live.figures.sent)
        monkeypatch.setenv("UIEPLUG_SOURCE_PASSWORD", "hunter2")
        said = cli("live", address, "-o", tmp_path / "b.ts", status=1).output
    assert said == f"Error: http://127.0.0.1:{port} refuses this user name and password\n"


@pytest.mark.parametrize(
    ("algorithm", "response"),
    [
        ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
    ],
)
def test_the_digests_of_rfc_7616(monkeypatch, algorithm, response):
    monkeypatch.setattr(
        "secrets.token_hex", lambda _: "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    )
    digest = (
        f'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm={algorithm}, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", opaque="kept"'
    )
    answer = authorization(
        ("Mufasa", "Circle of Life"), "GET", "/dir/index.html", ["Basic", digest]
    )
    assert f'response="{response}"' in answer and 'opaque="kept"' in answer


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
@pytest.mark.parametrize("login", [None, "Basic", "Digest"])
def test_a_redirect_is_not_followed(tmp_path, monkeypatch, scheme, login):
    protocol = {"http": "HTTP/1.1", "rtsp": "RTSP/1.0"}[scheme]

    def answer(file):
        while request := request_from(file):
            if login and not knows_password(request, login):
                file.write(challenge(login, protocol))
            else:
                place = f"{scheme}://127.0.0.1:{elsewhere.getsockname()[1]}/"
                file.write(f"{protocol} 302 Moved\r\nLocation: {place}\r\n\r\n".encode())
            if scheme == "http":
                return

    monkeypatch.setenv("UIEPLUG_SOURCE_PASSWORD", PASSWORD)
    with serving(answer) as port, socket.create_server(("127.0.0.1", 0)) as elsewhere:
        words = "live", f"{scheme}://diver@127.0.0.1:{port}/a", "-o", tmp_path / "a.ts"
        assert "redirects" in cli(*words, status=1).output
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>", "cannot read.*text/html"),
        (b"HTTP/1.1 404 hunter2\r\n\r\n", "status 404"),
        (b"hunter2?\r\n", "not answer in HTTP"),
    ],
)
def test_what_is_no_stream_is_named(caplog, tmp_path, reply, cause):
    with (
        serving(lambda file: (request_from(file), file.write(reply))) as port,
        running(f"http://127.0.0.1:{port}/a?pwd=hunter2 ü", tmp_path / "a.ts"),
    ):
        wait_until(lambda: re.search(cause, caplog.text))
    assert "hunter2" not in caplog.text


def test_a_login_that_stops_working_is_given_up_before_the_camera_locks(tmp_path, monkeypatch):
    monkeypatch.setattr("uieplug.media.live.login.SECONDS_AFTER_REFUSALS", (0, 0, 0))
    logins = []

    def answer(file):
        logins.extend([1] * (is_known := knows_password(request_from(file), "Basic")))
        play(file) if is_known and len(logins) == 1 else file.write(challenge("Basic"))

    monkeypatch.setenv("UIEPLUG_SOURCE_PASSWORD", PASSWORD)
    with serving(answer) as port:
        address = f"http://diver@127.0.0.1:{port}/a?b"
        said = cli("live", address, "-o", tmp_path / "a.ts", status=1).output
    assert "refuses this user name" in said and len(logins) == 1 + 4
