"""The one rule for a file that a command is told to write, such as a table or a recording."""

import mmap
import os
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from uieplug.errors import FileError
from uieplug.files import check_name, is_same_file, write_atomically
from uieplug.values import frozen

STANDARD_OUTPUT = Path("-")


@frozen()
class OutputFile:
    """It replaces only what uieplug made for the same purpose, unless `overwrite` says otherwise.

    A command calls `check` before its work, and `write` checks again, since hours may lie between.
    """

    path: Path
    overwrite: bool = False
    earlier: tuple[str, bytes] | None = None
    """What may be replaced unasked: its kind in words, and a pattern that such a file matches."""
    inputs: Sequence[Path | None] = ()

    @property
    def is_stream(self) -> bool:
        """Such as /dev/stdout or a pipe. Root could otherwise replace a device with a file."""
        path = self.path
        if path == STANDARD_OUTPUT:
            return True
        is_in_dev = path.absolute().parent in (Path("/dev"), Path("/dev/fd"))
        return path.exists() and (is_in_dev or path.is_fifo() or path.is_char_device())

    def check(self, data: bytes | None = None) -> None:
        """Raises FileError if another file is in the way. One that holds just `data` is not."""
        path = self.path
        if self.is_stream:
            return
        check_name(path)
        if not path.exists():
            return
        if any(source and is_same_file(path, source) for source in self.inputs):
            raise FileError(f"{path} is an input, and is never replaced")
        if not path.is_file():
            raise FileError(f"{path} is not a regular file")
        if self.overwrite or (self.earlier and _matches(path, self.earlier[1])):
            return
        if data is not None and path.stat().st_size == len(data) and path.read_bytes() == data:
            return
        why = f" and is not {self.earlier[0]}, so it is left alone" if self.earlier else ""
        raise FileError(f"{path} exists already{why}; --overwrite replaces it")

    def write(self, data: bytes) -> None:
        if self.path == STANDARD_OUTPUT:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        elif self.is_stream:
            with self.path.open("ab") as stream:
                stream.write(data)
        else:
            self._write_file(data)

    def _write_file(self, data: bytes) -> None:
        """If a file has come into its way since `check`, the work is kept under another name."""
        check_name(self.path)
        try:
            self.check(data)
            write_atomically(self.path, data)
        except (FileError, PermissionError) as error:  # on Windows, Excel may have a table open
            spare = next(path for path in numbered(self.path) if not os.path.lexists(path))
            write_atomically(spare, data)
            raise FileError(f"{error}. What was meant for it is in {spare}") from None

    def __str__(self) -> str:
        return "standard output" if self.path == STANDARD_OUTPUT else str(self.path)


def _matches(path: Path, pattern: bytes) -> bool:
    """An empty file does, as a script's mktemp leaves one."""
    if not path.stat().st_size:
        return True
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        return re.match(pattern, contents, re.DOTALL) is not None


def numbered(path: Path) -> Iterator[Path]:
    """dive.mkv, and then dive-2.mkv, dive-3.mkv and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))
