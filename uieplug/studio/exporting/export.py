"""One export, as the server follows it."""

import multiprocessing
import threading
from collections import Counter
from contextlib import suppress
from typing import Any

from uieplug.outputs import events
from uieplug.studio.exporting.job import ExportOrder, work
from uieplug.studio.library import LibraryFile

REMEDIES = {
    events.Remedy.REPLACE: "export into a subfolder to keep both, or move that file away",
    events.Remedy.RENEW: "export into a subfolder to keep both, or have earlier exports replaced",
    events.Remedy.SEPARATE: "export this one into a subfolder",
    events.Remedy.REMOVE: "move that file away",
}


class Export:
    """It begins at once. Its methods may be called from any thread."""

    def __init__(self, order: ExportOrder) -> None:
        self.order, self._phase = order, "running"
        self._ids = {str(order.folder / item.name): item.id for item in order.edits}
        self._states: dict[str, str] = {}
        self._outcomes: list[dict[str, str | None]] = []
        self._remarks, self._not_stripped = list[str](), list[str]()
        self._clip: events.FramesDone | None = None
        self._error: str | None = None
        self._is_cancelled, self._lock = False, threading.Lock()
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=work, args=(order, theirs), daemon=True)
        with theirs:
            self._process.start()
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def is_over(self) -> bool:
        return self._phase not in ("running", "cancelling")

    @property
    def kept(self) -> list[LibraryFile]:
        """The files whose earlier results are replaced only once the user agrees."""
        with self._lock:
            ids = {self._ids[source] for source, state in self._states.items() if state == "kept"}
        return [item for item in self.order.edits if item.id in ids]

    def news(self, since: int) -> dict[str, Any]:
        """With the files' outcomes, less the first `since` of them."""
        with self._lock:
            counts = Counter(self._states.values())
            return {
                "phase": self._phase,
                "total": len(self._ids),
                **{state: counts[state] for state in ("written", "before", "failed", "kept")},
                "remarks": [*self._remarks],
                "not_stripped": self._not_stripped if self.is_over else [],
                "clip": self._clip and vars(self._clip),
                "error": self._error,
                "outcomes": self._outcomes[since:],
            }

    def cancel(self) -> None:
        with self._lock, suppress(OSError):  # it may have ended this moment
            if self._phase == "running":
                self._phase = "cancelling"
                self._pipe.send("cancel")

    def wait(self) -> None:
        self._follower.join()

    def _follow(self) -> None:
        try:
            while isinstance(message := self._pipe.recv(), events.Event):
                with self._lock:
                    self._take(message)
        except (EOFError, OSError):
            message = "its process was ended, perhaps for lack of memory"
        self._process.join()  # by now it has let go of the output folder
        with self._lock:
            self._pipe.close()
            self._clip, self._error = None, message
            self._phase = "failed" if message else "cancelled" if self._is_cancelled else "done"

    def _take(self, event: events.Event) -> None:
        match event:
            case events.Finished():
                lost = f"not carried over: {'; '.join(event.left_out)}" if event.left_out else None
                note = "; ".join(filter(None, (event.damage, lost))) or None
                self._record(event.source, "written" if event.is_new else "before", note=note)
            case events.Failed(source, cause, events.Remedy.RENEW) if self.order.sharing.renew:
                self._record(source, "kept", note=f"kept as it was: {cause}")
            case events.Failed(source, cause, remedy):
                advice = f"; {REMEDIES[remedy]}" if remedy else ""
                self._record(source, "failed", cause=cause + advice)
            case events.NotStripped():
                self._not_stripped.append(str(event))
            case events.Outdated() | events.PassedOver():
                self._remarks.append(str(event))
            case events.FramesDone():
                self._clip = event
            case events.Cancelled():
                self._is_cancelled = True

    def _record(self, source: str, state: str, **words: str | None) -> None:
        self._states[source], self._clip = state, None
        self._outcomes.append({"id": self._ids[source], "state": state, **words})
