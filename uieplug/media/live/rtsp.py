"""Asking an RTSP server first: FFmpeg would follow its redirect to an address that nobody gave."""

import http.client
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from uieplug.media.live.addresses import Address, Denied, Redirected
from uieplug.media.live.login import authorization

PORT, REFUSALS = 554, (b"401", b"403")
SECONDS_TO_ANSWER = 5  # servers pause before they refuse a password


def refuse_redirect(address: Address, login: tuple[str, str] | None = None) -> None:
    """With `login`, also one that comes only after it. FFmpeg follows none when it publishes.

    It raises Denied at the first refusal of that login, so that FFmpeg does not try it as well.
    """
    parts = urlsplit(address.secret)
    for verb in ("OPTIONS", "DESCRIBE"):
        with socket.create_connection(
            (parts.hostname, parts.port or PORT), SECONDS_TO_ANSWER
        ) as link:
            request = f"{verb} {address.url} RTSP/1.0\r\n"
            status, challenges = _ask(link, f"{request}CSeq: 1\r\n")
            if login and (answer := authorization(login, verb, address.url, challenges)):
                with suppress(ConnectionError):  # some hang up after a refusal
                    status, _ = _ask(link, f"{request}CSeq: 2\r\nAuthorization: {answer}\r\n")
                    if status in REFUSALS:
                        raise Denied(address)
            if status.startswith(b"3"):
                raise Redirected(address)


def _ask(link: socket.socket, request: str) -> tuple[bytes, list[str]]:
    """The reply's status, and the ways to log in that it offers."""
    link.sendall(f"{request}\r\n".encode())
    with link.makefile("rb") as reply:
        status = reply.readline(1000).partition(b" ")[2][:3]
        if status == b"401":
            with suppress(http.client.HTTPException, ValueError):
                headers = http.client.parse_headers(reply)
                reply.read(min(int(headers.get("Content-Length", 0)), 1 << 16))
                return status, headers.get_all("WWW-Authenticate", [])
        return status, []
