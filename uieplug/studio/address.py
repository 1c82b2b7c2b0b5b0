"""Where a studio listens, and its secrets."""

import errno
import os
import secrets
import socket
from dataclasses import dataclass, field

from uieplug.errors import UieplugError
from uieplug.files import hash_of

LOOPBACK, HTTP_PORT = "127.0.0.1", 80
USUAL_PORTS = range(20_000, 32_768)  # systems hand out higher ones by themselves
# `os.strerror` does not know Windows's numbers for them.
PORT_FAULTS = {errno.EADDRINUSE: "address already in use", errno.EACCES: "permission denied"}


@dataclass(frozen=True)
class PageAddress:
    port: int
    token: str = field(default_factory=secrets.token_hex)
    """It is part of every path. A cookie would also go to other programs' ports."""
    ticket: str = field(default_factory=secrets.token_hex)
    """Leads to the page once. Other users can read the command line that starts a browser."""

    @property
    def host(self) -> str:
        return LOOPBACK if self.port == HTTP_PORT else f"{LOOPBACK}:{self.port}"

    @property
    def origin(self) -> str:
        return f"http://{self.host}"

    @property
    def page(self) -> str:
        return f"{self.origin}/{self.token}/"

    @property
    def entrance(self) -> str:
        return f"{self.origin}/{self.ticket}"


def listen_as_before(key: str) -> socket.socket:
    """On the port that goes with this key, or else on any. A page keeps the edits that it could not
    save, and a browser gives those only to another page from the same port."""
    try:
        return listen(USUAL_PORTS[int(hash_of(key), 16) % len(USUAL_PORTS)])
    except UieplugError:
        return listen(0)


def listen(port: int) -> socket.socket:
    """Port 0 is any free one. A browser may connect at once, and waits until it is served."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = PORT_FAULTS.get(error.errno or 0) or os.strerror(error.errno or 0).lower()
        raise UieplugError(f"cannot listen on port {port}: {cause}; try another --port") from error
    # Connections inherit it. Otherwise a small answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
