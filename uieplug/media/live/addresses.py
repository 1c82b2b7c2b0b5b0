"""Where a live stream comes from and goes to."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote, urlsplit

from uieplug.errors import FileError, UsageError
from uieplug.files import is_same_file

UDP_SCHEMES = "udp", "rtp"
NETWORK_SCHEMES = "rtsp", *UDP_SCHEMES, "http", "https"
LOOPBACK = "127.0.0.1", "localhost"
PLACEHOLDER = "{password}"


class Denied(FileError):
    """The server wants another user name or password."""

    def __init__(self, address: "Address") -> None:
        wants = "refuses this" if address.login else "wants a"
        super().__init__(f"{address} {wants} user name and password")


class Redirected(FileError):
    def __init__(self, address: "Address") -> None:
        super().__init__(f"{address} redirects to another address; give that one if you trust it")


@dataclass(frozen=True, repr=False)
class Address:
    secret: str
    """The whole address. It may hold a password, so it is never shown."""
    scheme: str
    """One of `NETWORK_SCHEMES`, or camera, file or stdout."""

    @classmethod
    def parse(cls, text: str, password: str | None = None) -> Self:
        """`password` is for a user name that has none, and for the placeholder."""
        scheme, is_url, place = text.partition("://")
        if not is_url:
            if re.fullmatch(r"(?:[\d.]*|localhost):\d+", text):
                raise UsageError(f"to name a UDP port, write udp://{text}")
            is_camera = re.fullmatch(r"\d+|/dev/video\d+|/dev/v4l/.+", text) or (
                sys.platform == "win32" and text.startswith("video=")
            )
            return cls(text, "stdout" if text == "-" else "camera" if is_camera else "file")
        if (scheme := scheme.lower()) not in NETWORK_SCHEMES:
            starts = ", ".join(f"{name}://" for name in NETWORK_SCHEMES)
            raise UsageError(f"a stream's address must start with one of {starts}")
        if password:
            place = re.sub(r"^([^:/?#]+)@(?![^/?#]*@)", rf"\1:{PLACEHOLDER}@", place)
            place = place.replace(PLACEHOLDER, quote(password, safe="", errors="surrogateescape"))
        elif PLACEHOLDER in place:
            raise UsageError(
                f"{PLACEHOLDER} needs UIEPLUG_SOURCE_PASSWORD or, after -o, UIEPLUG_SINK_PASSWORD"
            )
        try:
            parts = urlsplit(f"{scheme}://{place}")
            parts.netloc.rpartition("@")[2].encode("idna")
            if parts.port == 0 or not (parts.port if scheme in UDP_SCHEMES else parts.hostname):
                raise ValueError
        except ValueError:
            raise UsageError(
                f"an address must be {scheme}://HOST:PORT, "
                "with any / ? or # in a password percent-encoded"
            ) from None
        return cls(f"{scheme}://{place}", scheme)

    @property
    def is_network(self) -> bool:
        return self.scheme in NETWORK_SCHEMES

    def feeds(self, source: Self) -> bool:
        """Whether what is sent here would come back in from `source`."""
        if self.scheme == source.scheme == "file":
            return is_same_file(self.path, source.path)
        if self.scheme != "udp" or source.scheme not in UDP_SCHEMES:
            return False
        there, here = urlsplit(self.secret), urlsplit(source.secret)
        hosts = LOOPBACK if here.hostname in (None, "0.0.0.0", *LOOPBACK) else ()
        return there.port == here.port and there.hostname in (here.hostname, *hosts)

    @property
    def path(self) -> Path:
        return Path(self.secret)

    @property
    def login(self) -> tuple[str, str] | None:
        parts = urlsplit(self.secret)
        return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None

    @property
    def url(self) -> str:
        """As a request names it: with no login, but with the path and query, so still secret."""
        parts = urlsplit(self.secret)
        host = parts.netloc.rpartition("@")[2].encode("idna").decode()
        bare = parts._replace(netloc=host, fragment="").geturl()
        return re.sub(r"[^!-~]", lambda odd: quote(odd[0], errors="surrogateescape"), bare)

    def __str__(self) -> str:
        """Cameras take passwords before the host, in the path and in the query."""
        if self.scheme == "camera":
            return f"camera {self.secret}"
        place = self.secret.partition("://")[2] if self.is_network else self.secret
        if self.is_network:
            host = re.split("[/?#]", place.rpartition("@")[2])[0]
            return f"{self.scheme}://{host if host in urlsplit(self.secret).netloc else '…'}"
        return re.sub(r"(?i)(?<=[?&/])(pass\w*|pwd)=.*", "…", re.sub(r".*:.*@", "…@", place))
