"""Telling the user how a source is doing, once for each change."""

import errno
import logging
import time

import av

from uieplug.media.live.addresses import Address

log = logging.getLogger(__name__)

SECONDS_OF_SILENCE = 2.0  # after which a source counts as lost
SECONDS_WITHOUT_PICTURE = 2.0  # after which what it sends counts as unreadable
SILENT = "it is silent"
PORT_IN_USE = (
    "another program, such as QGroundControl, listens on that port; "
    "turn its video off, or have the sender use a second port"
)


def cause_of(error: av.FFmpegError | OSError) -> str:
    """Only the bare cause: the whole message would repeat the address, password and all."""
    if isinstance(error, av.ExitError | TimeoutError):
        return SILENT
    if error.errno == errno.EADDRINUSE:
        return PORT_IN_USE
    return error.strerror or "it hung up"


class Reception:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.lost_packets = 0
        self._is_up = False
        self._unread: dict[str, float] = {}  # since when each doubt has stood, the latest last
        self._said = set[str]()

    def hear(self, doubt: str) -> None:
        """Data has come. `doubt` is what to say of it if no picture follows."""
        now = time.monotonic()
        unread = self._unread  # which the decoder's thread may replace meanwhile
        since = unread[doubt] = unread.pop(doubt, now)
        if now - since > SECONDS_WITHOUT_PICTURE:
            self._cannot_read(doubt)

    def see(self) -> None:
        """A picture has come."""
        self._unread = {}
        if not self._is_up:
            log.info("receiving from %s", self.address)
            self._is_up = True
            self._said.clear()

    def wait(self, cause: str) -> None:
        """Nothing is coming."""
        unread, self._unread = self._unread, {}
        if unread and not self._is_up:
            self._cannot_read(next(reversed(unread)))
        self._warn(f"waiting for {self.address}: {cause}")

    def _cannot_read(self, doubt: str) -> None:
        self._warn(f"cannot read the data that arrives from {self.address}: {doubt}")

    def _warn(self, message: str) -> None:
        self._is_up = False
        if message not in self._said:
            self._said.add(message)
            log.warning("%s", message)
