"""One export, as the server follows it through every time that it is resumed."""

import threading
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from uieplug.errors import FileError
from uieplug.outputs import events
from uieplug.studio.background import Background
from uieplug.studio.choices import Sharing
from uieplug.studio.exporting.unfinished import UnfinishedExport, record_of
from uieplug.studio.library import Library, LibraryFile, SourceFile

if TYPE_CHECKING:
    from uieplug.studio.exporting.job import ExportOrder

REMEDIES = {
    events.Remedy.REPLACE: "export into a subfolder to keep both, or move that file away",
    events.Remedy.RENEW: "export into a subfolder to keep both, or have earlier exports replaced",
    events.Remedy.SEPARATE: "export this one into a subfolder",
    events.Remedy.REMOVE: "move that file away",
}


class ExportOutcome(NamedTuple):
    state: str
    """written, before (it was up to date), failed, or kept (until the user agrees)."""
    source: SourceFile | None = None
    """What is said of a file holds only while it is unchanged."""
    words: str | None = None


class Export:
    """Its methods may be called from any thread. Until it is run, it is an earlier studio's."""

    def __init__(self, library: Library, items: list[LibraryFile], sharing: Sharing) -> None:
        self.items, self.sharing = items, sharing
        self.outcomes = dict[LibraryFile, ExportOutcome]()
        self.revision, self._phase = 0, "unfinished"
        self._library, self._lock = library, threading.Lock()
        self._record = record_of(library.root, library.out)
        self._by_source = {str(library.folder / item.name): item for item in items}
        self._remarks, self._not_stripped = dict[str, None](), list[str]()
        self._clip: events.FramesDone | None = None
        self._error: str | None = None
        self._work: Background | None = None
        self._has_stopped_short = self._is_dismissed = self._is_answered = False

    @property
    def is_running(self) -> bool:
        return self._phase in ("running", "cancelling")

    @property
    def kept(self) -> list[LibraryFile]:
        with self._lock:
            return [item for item, outcome in self.outcomes.items() if outcome.state == "kept"]

    def run(self, order: "ExportOrder") -> None:
        """For some or all of its files. Those that it has written before go on counting as such."""
        from uieplug.studio.exporting.job import export

        UnfinishedExport([item.id for item in self.items], self.sharing).write(self._record)
        with self._lock:
            self.outcomes = {
                item: outcome
                for item, outcome in self.outcomes.items()
                if outcome.state in ("written", "before") or item not in order.edits
            }
            self._work = Background(partial(export, order), self._take, self._end)
            self._phase, self._error, self._not_stripped = "running", None, []
            self._has_stopped_short = self._is_dismissed = self._is_answered = False

    def news(self) -> dict[str, Any] | None:
        with self._lock:
            counts = Counter(outcome.state for outcome in self.outcomes.values())
            news = {
                "phase": self._phase,
                "total": len(self.items),
                **{state: counts[state] for state in ("written", "before", "failed", "kept")},
                "asks": counts["kept"] > 0 and not (self._is_answered or self.is_running),
                "subfolder": self.sharing.subfolder,
                "place": str(self._library.out.absolute() / (self.sharing.subfolder or "")),
                "remarks": [*self._remarks],
                "not_stripped": [*self._not_stripped],
                "clip": self._clip and vars(self._clip),
                "error": self._error,
            }
            return None if self._is_dismissed else news

    def cancel(self) -> None:
        with self._lock:
            if self._work and self._phase == "running":
                self._phase = "cancelling"
                self._work.cancel()

    def keep_earlier(self) -> None:
        self._is_answered = True

    def dismiss(self) -> None:
        if not self.is_running:
            self._is_dismissed = True
            self._record.unlink(missing_ok=True)

    def wait(self) -> None:
        if self._work:
            self._work.wait()

    def _end(self, error: str | None) -> None:
        if not (error or self._has_stopped_short):
            with suppress(OSError):
                self._record.unlink()
        with self._lock:
            self._clip, self._error = None, self._library.in_plain_words(error)
            self._phase = "failed" if error else "cancelled" if self._has_stopped_short else "done"
            self.revision += 1

    def _take(self, event: events.Event) -> None:
        plain = self._library.in_plain_words
        with self._lock:
            match event:
                case events.Finished():
                    lost = event.left_out and f"not carried over: {'; '.join(event.left_out)}"
                    note = "; ".join(filter(None, (event.damage, lost or "")))
                    self._note(event.source, "written" if event.is_new else "before", note)
                case events.Failed(source, cause, events.Remedy.RENEW) if self.sharing.renew:
                    self._note(source, "kept", f"kept as it was: {plain(cause)}")
                case events.Failed(source, cause, remedy):
                    advice = f"; {REMEDIES[remedy]}" if remedy else ""
                    self._note(source, "failed", f"{plain(cause)}{advice}")
                case events.NotStripped():
                    self._not_stripped.append(f"{plain(str(event))}")
                case events.Outdated() | events.PassedOver():
                    self._remarks[f"{plain(str(event))}"] = None
                case events.FramesDone():
                    self._clip = event
                case events.Cancelled():
                    self._has_stopped_short = True

    def _note(self, path: str, state: str, words: str) -> None:
        item, source, self._clip = self._by_source[path], None, None
        if state == "before" and item in self.outcomes:
            return
        with suppress(FileError, OSError):
            source = self._library.source(item)
        self.outcomes[item] = ExportOutcome(state, source, words or None)
        self.revision += 1
