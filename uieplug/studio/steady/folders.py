"""Which fit each of a trip's files takes, and getting those made."""

import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uieplug.errors import UsageError
from uieplug.pipeline.edit import Edit
from uieplug.plugin.documents import checked
from uieplug.studio.choices import Steadiness, by_name
from uieplug.studio.journal import Journal
from uieplug.studio.library import Library, LibraryFile
from uieplug.studio.methods import runnable
from uieplug.studio.steady.fits import FITS, FolderFit

if TYPE_CHECKING:
    from uieplug.studio.background import Background


class SteadyFolders:
    """A folder's name ends in a slash, and the whole trip's is empty."""

    def __init__(self, library: Library, journal: Journal) -> None:
        self._library, self._journal, self._lock = library, journal, threading.Lock()
        self._fits = dict[str, FolderFit]()
        self._ends = dict[FolderFit, str | None]()
        """For each fit that has been brought up to date, None or why that failed."""
        self._fitting: tuple[FolderFit, Background] | None = None

    def read(self, *, anew: bool = False) -> None:
        """From the journal. `anew` says that photos may have been added."""
        root, fits = self._library.root, self._library.out / FITS
        self._fits = {
            name: FolderFit(root / name, steadiness, fits / key)
            for name, (steadiness, key) in self._journal.steady_folders().items()
        }
        if anew:
            self._ends.clear()

    def change(self, message: object) -> None:
        """From each folder's name to its Steadiness or, to be as the folder around it, None."""
        changes = {}
        for folder, given in by_name(message).items():
            steadiness = None if given is None else checked(given, Steadiness, "a folder's setting")
            names = [item.name for item in self._library.known() if item.name.startswith(folder)]
            if not names or folder[-1:] not in ("", "/"):
                raise UsageError("there is no such folder in this studio")
            if steadiness:
                runnable(Edit.from_dict({"method": steadiness.method}))
            changes[folder] = steadiness, names
        self._journal.set_steadiness(changes)
        self.read()

    def fit_of(self, item: LibraryFile) -> FolderFit | None:
        """That of the nearest folder around it that has been set."""
        fits = self._fits
        nearest = max((name for name in fits if item.name.startswith(name)), key=len, default=None)
        return None if nearest is None or fits[nearest].steadiness.kind == "each" else fits[nearest]

    def photos_of(self, fit: FolderFit) -> set[Path]:
        items = (item for item in self._library.known() if not (item.is_clip or item.problem))
        return {self._library.root / item.name for item in items if self.fit_of(item) == fit}

    def news(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "kind": fit.steadiness.kind,
                "method": fit.steadiness.method,
                "version": fit.steadiness.kind != "each" and fit.version,
                "is_fitting": self._is_due(fit),
                "error": self._library.in_plain_words(self._ends.get(fit)),
            }
            for name, fit in self._fits.items()
        }

    def keep_fitting(self) -> None:
        """One at a time, and none that is no longer wanted."""
        with self._lock:
            if self._fitting and self._fitting[0] not in self._fits.values():
                self._fitting[1].cancel()
            elif not self._fitting and (
                fit := next(filter(self._is_due, self._fits.values()), None)
            ):
                from uieplug.studio.background import Background  # most trips do without

                work, events = partial(fit.make, self.photos_of(fit)), list[object]()
                self._fitting = (
                    fit,
                    Background(work, events.append, partial(self._end, fit, events)),
                )

    def close(self) -> None:
        with self._lock:
            fitting, self._fits = self._fitting, {}
        if fitting:
            fitting[1].cancel()
            fitting[1].wait()

    def _is_due(self, fit: FolderFit) -> bool:
        kind = fit.steadiness.kind
        is_settled = kind == "each" or (kind == "dive" and fit.path.exists())
        return not is_settled and fit not in self._ends

    def _end(self, fit: FolderFit, cancellations: list[object], error: str | None) -> None:
        with self._lock:
            self._fitting = None
            if not cancellations:
                self._ends[fit] = error
