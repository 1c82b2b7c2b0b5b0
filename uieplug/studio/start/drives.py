"""The computer's drives and cameras' cards, and where a trip's results go by default."""

import os
import sys
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePosixPath

import psutil
from platformdirs import user_pictures_path

from uieplug.media.folders import folder_name, walk

MOUNTED_IN = "/Volumes", "/media", "/run/media", "/mnt"
ON_A_CARD = "DCIM", "PRIVATE/AVCHD", "PRIVATE/M4ROOT"


def drives() -> list[Path]:
    """Those that a file manager shows, the network's among them."""

    def is_shown(place: str, file_system: str) -> bool:
        if sys.platform == "win32":
            return bool(file_system)  # an empty card reader has none
        return place == "/" or any(map(PurePosixPath(place).is_relative_to, MOUNTED_IN))

    mounts = psutil.disk_partitions(all=True)
    return sorted({Path(m.mountpoint) for m in mounts if is_shown(m.mountpoint, m.fstype)})


def is_card(drive: Path) -> bool:
    return any(os.path.isdir(drive / name) for name in ON_A_CARD)  # noqa: PTH112 (it never raises)


def name_of(folder: Path) -> str:
    return folder_name(folder) or "Computer"


def usual_results(trip: Path) -> Path:
    """Beside the trip, or else among the user's pictures. A card will soon be formatted."""
    is_beside = trip != trip.parent and os.access(trip.parent, os.W_OK) and not _is_on_card(trip)
    return results_within(trip.parent if is_beside else user_pictures_path(), trip)


def results_within(parent: Path, trip: Path) -> Path:
    name = f"Card {_first_day(trip)}".strip() if _is_on_card(trip) else name_of(trip)
    return parent / f"{name.rstrip(':')} enhanced"


def _is_on_card(folder: Path) -> bool:
    return any(folder.is_relative_to(drive) and is_card(drive) for drive in drives())


def _first_day(folder: Path) -> str:
    """Every card has the same names on it, but each dive has its own day."""
    with suppress(OSError, StopIteration, ValueError):
        first = next(walk(folder / "DCIM" if (folder / "DCIM").is_dir() else folder))
        return date.fromtimestamp(first.stat().st_mtime).isoformat()
    return ""
