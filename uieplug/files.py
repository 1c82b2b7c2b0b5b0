"""Knowing files by their contents, and writing one so that its name never shows a part."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from uieplug.errors import FileError

if sys.platform == "win32":
    from uieplug import windows

    windows.allow_long_paths()

IS_CASE_BLIND = sys.platform in ("win32", "darwin")


def fingerprint(*paths: Path) -> str:
    """Changes with any of the files' contents, but not with their names or places."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return _shortened(digests[0]) if len(digests) == 1 else fingerprint_of(b"".join(digests))


def fingerprint_of(contents: bytes) -> str:
    return _shortened(hashlib.sha256(contents).digest())


def hash_of(name: str | Path, digits: int = 16) -> str:
    """Stands for a name that must not be shown, or that could not be part of a file's."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:digits]


def _shortened(digest: bytes) -> str:
    return f"sha256:{digest.hex()[:16]}"


class FileStatus(NamedTuple):
    """Of `os.stat_result`'s fields, those that show a change, with one meaning on every system."""

    st_size: int
    st_mtime_ns: int
    st_ctime_ns: int
    """When it was last written or renamed, which copying an old date onto it does not hide."""


def status_of(path: Path) -> FileStatus:
    found = path.stat()
    changed = found.st_ctime_ns
    if sys.platform == "win32":
        changed = windows.change_time(path) or changed
    return FileStatus(found.st_size, found.st_mtime_ns, changed)


def identity_of(path: Path) -> int | str | None:
    """The same for every link to a file and spelling of its path. None if it is not there."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    if not found.st_ino:  # some network and cloud drives number no files
        return name_key(os.path.realpath(path))
    return found.st_dev << 128 | found.st_ino


def is_same_file(one: Path, other: Path) -> bool:
    return (identity := identity_of(one)) is not None and identity == identity_of(other)


def name_key(name: str) -> str:
    """Equal for names that mean the same file on this system's usual disks."""
    return name.lower() if IS_CASE_BLIND else name


def states_of(paths: Iterable[os.PathLike[str]]) -> tuple[object, ...]:
    """Changes when any of the files is written or replaced, and reads none of them."""

    def state(path: Path) -> object:
        try:
            return identity_of(path), status_of(path)
        except (OSError, ValueError):
            return None

    return tuple(state(Path(path)) for path in paths)


def at_home(text: str) -> Path:
    """With `~` expanded. `Path.expanduser` raises for a name such as "~old"."""
    if sys.platform == "win32":
        return Path(windows.with_home(text))
    return Path(os.path.expanduser(text))  # noqa: PTH111


def cache_file(*parts: str) -> Path:
    """Its place in the user's cache folder, which until 0.4.0 was Linux's on every system."""
    from platformdirs import user_cache_path  # slow to import, and few runs need it

    earlier = at_home(os.environ.get("XDG_CACHE_HOME") or "~/.cache").joinpath("uieplug", *parts)
    return earlier if earlier.exists() else user_cache_path("uieplug", False).joinpath(*parts)


def check_name(path: Path) -> None:
    """For one that is to be written."""
    if sys.platform == "win32" and (objection := windows.objection_to(path)):
        raise FileError(f"cannot write to {path}: {objection}")


def put_in_place(finished: Path, path: Path) -> None:
    """Gives it that name, whatever had it before."""
    if sys.platform == "win32":
        windows.replace(finished, path)
    else:
        finished.replace(path)


def make_folder(folder: Path) -> None:
    check_name(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise type(error)(f"cannot write to {error.filename}: {cause}") from error


def temporary_name(folder: Path, suffix: str = "") -> Path:
    return folder / f".uieplug-partial-{os.urandom(6).hex()}{suffix}"


def sync(path: Path) -> None:
    """Waits until the file is on the disk, so that a power cut cannot leave its name on less."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def append_lines(path: Path, lines: str) -> None:
    """They begin on a new line, even if a kill or a full disk has cut the last one short."""
    with path.open("a+b") as file:
        file.seek(max(0, file.tell() - 1))
        is_cut_short = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * is_cut_short + lines.encode())
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` if all goes well."""
    check_name(path)
    make_folder(path.parent)
    partial = temporary_name(path.parent)
    try:
        yield partial
        sync(partial)
        put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes | bytearray) -> None:
    with staging(path) as partial:
        partial.write_bytes(data)
