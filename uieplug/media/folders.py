"""Finding pictures in folders as cameras and operating systems leave them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

STATE_FOLDER = ".uieplug"
FRAMES_FOLDER = f"{STATE_FOLDER}/frames"
SYSTEM_NAMES = {
    *("__MACOSX", "@eaDir", "lost+found"),
    *("$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information"),
    *(".Trashes", ".Spotlight-V100", ".fseventsd", ".TemporaryItems", ".AppleDouble", ".git"),
}


def _raise(error: OSError) -> None:
    raise error


def real(path: Path) -> Path:
    """`Path.resolve`, which before Python 3.13 raises RuntimeError for a loop of links."""
    return Path(os.path.realpath(path))


def folder_name(folder: Path) -> str:
    """The top of a drive has none but its letter, or its share's. Linux's root has none at all."""
    return folder.name or folder.drive.rpartition("\\")[2]


def holds_results(folder: Path) -> bool:
    return os.path.isdir(folder / STATE_FOLDER)  # noqa: PTH112 (it never raises)


def natural_order(name: str) -> tuple[list[str], str]:
    """A folder's files come before its subfolders, and day 2 before day 10."""
    padded = re.sub("[0-9]+", lambda n: n[0].zfill(20), name.casefold())
    *folders, last = padded.replace(os.sep, "/").split("/")
    return folders, last


def some_of(paths: Sequence[Path], shown: int = 5) -> str:
    rest = f" and {len(paths) - shown} more" if len(paths) > shown else ""
    return ", ".join(map(str, paths[:shown])) + rest


def walk(
    folder: Path,
    *,
    skip: Callable[[Path], bool] = lambda folder: False,
    on_hidden: Callable[[Path], None] = lambda path: None,
    on_error: Callable[[OSError], None] = _raise,
) -> Iterator[Path]:
    """The files in a fixed order, less hidden ones and the system's. Links are followed once."""

    def is_shown(path: Path) -> bool:
        if path.name in SYSTEM_NAMES or path.name.startswith(("._", ".Trash-", STATE_FOLDER)):
            return False
        if path.name.startswith("."):
            on_hidden(path)
        return not path.name.startswith(".")

    seen = {real(folder)}
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        wanted = []
        for name in sorted(folders, key=lambda name: (os.path.islink(Path(parent, name)), name)):  # noqa: PTH114
            child = Path(parent, name)
            if is_shown(child) and real(child) not in seen and not skip(child):
                seen.add(real(child))
                wanted.append(name)
        folders[:] = wanted
        yield from filter(is_shown, (Path(parent, name) for name in sorted(files)))
