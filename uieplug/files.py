"""Knowing files by their contents, and writing one so that its name never shows a part."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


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


def states_of(paths: Iterable[os.PathLike[str]]) -> tuple[object, ...]:
    """Changes when any of the files is written or replaced, and reads none of them."""

    def state(path: os.PathLike[str]) -> object:
        try:
            found = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            return None
        return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

    return tuple(map(state, paths))


def at_home(text: str) -> Path:
    """With `~` expanded. `Path.expanduser` raises for a name such as "~old"."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def cache_file(*parts: str) -> Path:
    """Its place in the user's cache folder, which until 0.4.0 was Linux's on every system."""
    from platformdirs import user_cache_path  # slow to import, and few runs need it

    earlier = at_home(os.environ.get("XDG_CACHE_HOME") or "~/.cache").joinpath("uieplug", *parts)
    return earlier if earlier.exists() else user_cache_path("uieplug", False).joinpath(*parts)


def make_folder(folder: Path) -> None:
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
    make_folder(path.parent)
    partial = temporary_name(path.parent)
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes | bytearray) -> None:
    with staging(path) as partial:
        partial.write_bytes(data)
