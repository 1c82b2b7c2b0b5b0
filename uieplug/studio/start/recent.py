"""The folders that were opened from the start page, each with the place for its results."""

import json
import logging
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from uieplug.errors import FileError, cause_of, newer_format
from uieplug.files import write_atomically

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MOST_KEPT = 500  # far more than are shown, since each also says where its trip's edits are


class _StoredRecent(msgspec.Struct):
    format: int
    trips: dict[str, str | None] = {}


def recent_file() -> Path:
    return user_state_path("uieplug", False) / "recent.json"


def read_recent(path: Path) -> dict[Path, Path | None]:
    """The latest first. None stands for the usual place of results."""
    try:
        given = json.loads(path.read_bytes())
        if (version := given["format"]) > FORMAT_VERSION:
            raise newer_format(path, "recent folders", version)
        stored = msgspec.convert(given, _StoredRecent)
    except (OSError, ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError):
        return {}
    return {Path(trip): Path(to) if to else None for trip, to in stored.trips.items()}


def remember(path: Path, trip: Path, place: Path | None) -> None:
    """A list that cannot be written keeps nobody from their trip."""
    try:
        earlier = [each for each in read_recent(path).items() if each[0] != trip]
        trips = {str(t): p and str(p) for t, p in [(trip, place), *earlier][:MOST_KEPT]}
        write_atomically(path, json.dumps({"format": FORMAT_VERSION, "trips": trips}).encode())
    except (FileError, OSError) as error:
        log.warning("the recent folders are not saved: %s", cause_of(error))
