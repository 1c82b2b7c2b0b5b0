"""The folders that one `uieplug studio` has open, and its start page if it has one."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from uieplug.errors import UsageError
from uieplug.studio.methods import Methods
from uieplug.studio.studio import Studio

if TYPE_CHECKING:
    from uieplug.studio.start.places import Places


class Trips:
    """Each has an address of its own, so no tab's edits can go to another tab's trip."""

    def __init__(self, places: "Places | None" = None, encoder: str | None = None) -> None:
        self.places, self._studios, self._lock = places, dict[str, Studio](), threading.Lock()
        self.methods, self._encoder = Methods(), encoder

    def open(self, folder: Path, out: Path) -> str:
        """Gives its key."""
        studio = Studio(folder, out, self.methods, self._encoder)
        with self._lock:
            self._studios.setdefault(studio.key, studio)
        return studio.key

    def get(self, key: str | None) -> Studio:
        """Without a start page there is only one, which needs no key."""
        if key is None:
            return next(iter(self._studios.values()))
        if key not in self._studios:
            raise UsageError("this folder is not open")
        return self._studios[key]

    @property
    def is_exporting(self) -> bool:
        return any(studio.is_exporting for studio in list(self._studios.values()))

    def close(self) -> None:
        for studio in list(self._studios.values()):
            studio.close()
