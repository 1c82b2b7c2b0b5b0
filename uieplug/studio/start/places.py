"""What the start page can ask. It knows each folder by an id, and never names a path."""

import os
import stat
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from uieplug.errors import FileError, UsageError
from uieplug.files import hash_of
from uieplug.media.folders import SYSTEM_NAMES, holds_results, natural_order
from uieplug.media.suffixes import READABLE_SUFFIXES, VIDEO_SUFFIXES
from uieplug.studio.choices import by_name
from uieplug.studio.start.drives import drives, is_card, name_of, results_within, usual_results
from uieplug.studio.start.recent import read_recent, recent_file, remember

MOST_RECENT = 6


class Places:
    def __init__(self, first: Path | None) -> None:
        """Browsing begins in `first`, or else among the user's pictures."""
        self._first, self._listed = first, dict[str, Path]()

    def overview(self) -> dict[str, Any]:
        pictures, mounted = platformdirs.user_pictures_path(), drives()
        own = pictures, platformdirs.user_videos_path(), platformdirs.user_desktop_path()
        places = [*filter(os.path.isdir, dict.fromkeys([*own, Path.home()])), *mounted]
        recent = [*filter(os.path.isdir, self._recent())][:MOST_RECENT]
        return {
            "recent": [*map(self._offer, recent)],
            "cards": [self._offer(drive) for drive in mounted if is_card(drive)],
            "places": [*map(self._offer, places)],
            "first": self._offer(self._first.resolve() if self._first else places[0]),
        }

    def folder(self, id: str, results: str | None) -> dict[str, Any]:
        """Of its files it tells only how many are photos and clips."""
        folder, names, counts = self[id], list[str](), Counter[str]()
        with os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):  # such as a link that leads nowhere
                    suffix = Path(entry.name).suffix.lower()
                    if entry.name.startswith(".") or entry.name in SYSTEM_NAMES:
                        continue
                    if entry.is_dir():
                        names += [] if _is_hidden(entry.stat()) else [entry.name]
                    elif suffix in READABLE_SUFFIXES:
                        counts["clips" if suffix in VIDEO_SUFFIXES else "photos"] += 1
        return {
            "trail": [self._offer(each) for each in (*reversed(folder.parents), folder)],
            "folders": [self._offer(folder / name) for name in sorted(names, key=natural_order)],
            "photos": counts["photos"],
            "clips": counts["clips"],
            "holds_results": holds_results(folder),
            "out": str(_results_of(folder, self._chosen_place(folder, results))),
        }

    def choose(self, message: object) -> tuple[Path, Path]:
        """A trip and its folder of results, which are remembered."""
        trip = self[by_name(message).get("folder")]
        if not trip.is_dir():
            raise FileError(f"{name_of(trip)} is no longer there")
        place = self._chosen_place(trip, by_name(message).get("results"))
        remember(recent_file(), trip, place)
        return trip, _results_of(trip, place)

    def __getitem__(self, id: object) -> Path:
        if not isinstance(id, str) or id not in self._listed:
            raise UsageError("the start page has listed no such folder")
        return self._listed[id]

    def _chosen_place(self, trip: Path, id: object) -> Path | None:
        return self._recent().get(trip) if id is None else self[id]

    def _recent(self) -> dict[Path, Path | None]:
        try:
            return read_recent(recent_file())
        except FileError:  # it is a newer release's, as `remember` will say
            return {}

    def _offer(self, folder: Path) -> dict[str, str]:
        self._listed[id := hash_of(folder)] = folder
        name = "Home" if folder == Path.home() else name_of(folder)
        return {"id": id, "name": name, "path": str(folder)}


def _results_of(trip: Path, place: Path | None) -> Path:
    """They get a folder of their own in the chosen place, unless that is one already."""
    if place is None:
        return usual_results(trip)
    return place if holds_results(place) and place != trip else results_within(place, trip)


def _is_hidden(status: os.stat_result) -> bool:
    """By Windows's mark or by macOS's."""
    attributes, flags = (getattr(status, name, 0) for name in ("st_file_attributes", "st_flags"))
    return bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN or flags & stat.UF_HIDDEN)
