"""Finding pictures in folders as cameras and operating systems leave them."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


def _raise(error: OSError) -> None:
    raise error


def walk(
    folder: Path,
    suffixes: Collection[str],
    *,
    skip: Callable[[Path], bool] = lambda folder: False,
    on_error: Callable[[OSError], None] = _raise,
) -> Iterator[Path]:
    """The files with one of `suffixes`, in any letter case, in a fixed order.

    Hidden files (macOS's `._IMG_1.JPG` among them) are passed over; links are followed once.
    """
    seen = {folder.resolve()}
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        wanted = []
        for name in sorted(folders, key=lambda name: (Path(parent, name).is_symlink(), name)):
            child = Path(parent, name)
            hidden = name.startswith(".") or name in SYSTEM_FOLDERS
            if not (hidden or child.resolve() in seen or skip(child)):
                seen.add(child.resolve())
                wanted.append(name)
        folders[:] = wanted
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            if path.suffix.lower() in suffixes:
                yield path
