"""The record of an export that has not reached its end, by which a later studio can resume it."""

import json
from pathlib import Path

import msgspec

from uieplug.errors import newer_format
from uieplug.files import hash_of, write_atomically
from uieplug.media.folders import STATE_FOLDER
from uieplug.studio.choices import Sharing

FORMAT_VERSION = 1


class UnfinishedExport(msgspec.Struct):
    ids: list[str]
    sharing: Sharing
    format: int = FORMAT_VERSION

    def write(self, path: Path) -> None:
        write_atomically(path, json.dumps(msgspec.to_builtins(self)).encode())


def record_of(trip: Path, out: Path) -> Path:
    """Trips may share an output folder."""
    return out / STATE_FOLDER / f"export-{hash_of(trip)}.json"


def read_unfinished(path: Path) -> UnfinishedExport | None:
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format"]) > FORMAT_VERSION:
            raise newer_format(path, "unfinished export", version)
        return msgspec.convert(stored, UnfinishedExport)
    except (OSError, ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError):
        return None
