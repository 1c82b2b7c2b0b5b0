"""Hashing a large input beside the work on it."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from uieplug.files import status_of
from uieplug.outputs.manifest import Stamp

CHUNK = 4 << 20
SECONDS_BETWEEN_CHECKS = 0.5


class Stamper:
    def __init__(self, path: Path, *, at_once: bool) -> None:
        self._path = path
        self.so_far = Stamp.of_status(status_of(path), "")
        """Its hash is empty until it is known."""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._hash_aside)
        if at_once:
            self._thread.start()

    def wait(self, check: Callable[[], None]) -> None:
        while self._thread.is_alive():
            self._thread.join(SECONDS_BETWEEN_CHECKS)
            if self._thread.is_alive():
                check()

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def stamp(self) -> Stamp:
        """After `wait`. It hashes the file now if the thread has not."""
        if not self.so_far.sha256:
            self.so_far = replace(self.so_far, sha256=Stamp.of(self._path).sha256)
        return self.so_far

    def _hash_aside(self) -> None:
        digest = hashlib.sha256()
        with suppress(OSError), self._path.open("rb") as file:  # `stamp` meets any error again
            while chunk := file.read(CHUNK):
                if self._stop.is_set():
                    return
                digest.update(chunk)
            self.so_far = replace(self.so_far, sha256=digest.hexdigest())
