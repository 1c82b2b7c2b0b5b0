"""Which of the folder's files cannot be read. They are tried while the page has nothing to ask."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable

from uieplug.errors import FileError, cause_of
from uieplug.studio.library import Library, LibraryFile, SourceFile
from uieplug.studio.pictures import read_still

SECONDS_AT_A_TIME, SIDE = 0.2, 64


class Checks:
    def __init__(self, library: Library) -> None:
        self.revision = 0
        """Goes up whenever a problem comes or goes."""
        self._library, self._turn = library, threading.Lock()
        self._waiting = OrderedDict[LibraryFile, None]()
        self._tried = dict[LibraryFile, SourceFile | None]()
        self._problems = dict[LibraryFile, str]()

    @property
    def left(self) -> int:
        return len(self._waiting)

    def add(self, items: Iterable[LibraryFile]) -> None:
        self._waiting.update((item, None) for item in items if item not in self._tried)

    def look_at(self, item: LibraryFile) -> tuple[SourceFile | None, str | None]:
        """The file as it is now, and what is known to be wrong with it. This reads nothing."""
        try:
            source = self._library.source(item)
        except (FileError, OSError) as error:
            self._note(item, None, cause_of(error))
            return None, cause_of(error)
        if self._tried.get(item, source) != source:
            self._note(item, source, None)
            self.doubt(item)
        return source, self._problems.get(item)

    def doubt(self, item: LibraryFile) -> None:
        """It is tried again, and first."""
        self._waiting[item] = None
        self._waiting.move_to_end(item, last=False)

    def passed(self, item: LibraryFile, source: SourceFile) -> None:
        self._note(item, source, None)

    def go_on(self) -> None:
        with self._turn:
            for item in list(self._problems):  # it may be back, or whole by now
                self.look_at(item)
            end = time.monotonic() + SECONDS_AT_A_TIME
            for item in list(self._waiting):
                if time.monotonic() > end:
                    break
                self._try(item)

    def _try(self, item: LibraryFile) -> None:
        source = problem = None
        try:
            read_still(source := self._library.source(item), None, SIDE)
        except Exception as error:  # each decoder has its own
            problem = cause_of(error)
        self._note(item, source, problem)

    def _note(self, item: LibraryFile, source: SourceFile | None, problem: str | None) -> None:
        self._tried[item] = source
        self._waiting.pop(item, None)
        if self._problems.get(item) != problem:
            self._problems.pop(item, None)
            self._problems |= {item: problem} if problem else {}
            self.revision += 1
