"""A photo's stamps, made beside other work: hashing takes longer than an unpacked format does."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from uieplug.files import FileStatus, status_of
from uieplug.media.photo.base import FileBytes, Pieces
from uieplug.outputs.manifest import Stamp
from uieplug.runtime import threads

WORTH_A_THREAD, STRETCH = 1 << 20, 8 << 20  # bytes
# Linux puts larger writes in huge pages, which a virtual machine is slow to get back from its host.
ONE_WRITE = 256 << 10


def start_stamp(data: FileBytes, status: FileStatus, *, hashed: bool) -> Callable[[], Stamp]:
    """Of an input, with its `status` from before it was read. Calling the result waits for it."""

    def stamp() -> Stamp:
        return Stamp.of_status(status, hashlib.sha256(data).hexdigest() if hashed else "")

    if not hashed or len(data) < WORTH_A_THREAD or threads.count() == 1:
        finished = stamp()
        return lambda: finished
    pool = ThreadPoolExecutor(1)
    future = pool.submit(stamp)
    pool.shutdown(wait=False)
    return future.result


def write_result(path: Path, pieces: Pieces, *, hashed: bool) -> Stamp:
    """It is on the disk on return. The disk takes each stretch while the next is got ready."""
    digest, handed_over = hashlib.sha256(), 0
    with path.open("wb") as file:
        for piece in pieces:
            for at in range(0, len(piece), ONE_WRITE):
                file.write(part := memoryview(piece)[at : at + ONE_WRITE])
                if file.tell() - handed_over >= STRETCH:
                    _hand_over(file, handed_over)
                    handed_over = file.tell()
                if hashed:
                    digest.update(part)
        file.flush()
        os.fsync(file.fileno())
        _hand_over(file, 0)  # the next result takes the same pages, and other files stay cached
    return Stamp.of_status(status_of(path), digest.hexdigest() if hashed else "", is_result=True)


def _hand_over(file: BinaryIO, start: int) -> None:
    """Linux starts to write what it has not yet written, without waiting, and forgets the rest."""
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)
