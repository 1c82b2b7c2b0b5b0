"""Long work, in a process of its own.

A job sets the number of threads for its whole process, and a clip's bytes depend on that number.
Apart from the server it also gives way to the page's pictures, and may run out of memory alone.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from uieplug.errors import cause_of
from uieplug.outputs.events import Event

NICENESS = 5

Work = Callable[[threading.Event], Iterable[Event]]
"""It is pickled, and is to end soon once the flag that it is given has been set."""


class Background:
    """It begins at once. Another thread calls `take` with each event, and last `end` with None or
    with why it all failed."""

    def __init__(
        self, work: Work, take: Callable[[Event], None], end: Callable[[str | None], None]
    ) -> None:
        context, self._lock = multiprocessing.get_context("spawn"), threading.Lock()
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_carry_out, args=(work, theirs), daemon=True)
        with theirs:
            self._process.start()
        self._follower = threading.Thread(target=self._follow, args=(take, end), daemon=True)
        self._follower.start()

    def cancel(self) -> None:
        with self._lock, suppress(OSError):  # it may have ended this moment
            self._pipe.send("cancel")

    def wait(self) -> None:
        self._follower.join()

    def _next(self) -> Event | str | None:
        """On Windows, a process that ends before it has taken its pipe leaves that open."""
        wait([self._pipe, self._process.sentinel])
        if not self._pipe.poll():
            raise EOFError
        return self._pipe.recv()

    def _follow(self, take: Callable[[Event], None], end: Callable[[str | None], None]) -> None:
        try:
            while isinstance(message := self._next(), Event):
                take(message)
        except (EOFError, OSError):
            message = "its process was ended, perhaps for lack of memory"
        self._process.join()  # by now it has let go of its locks
        with self._lock:
            self._pipe.close()
        end(message)


def _carry_out(work: Work, studio: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the studio to pass on
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
    cancel = threading.Event()

    def listen() -> None:
        with suppress(EOFError, OSError):  # the studio was killed
            studio.recv()
        cancel.set()

    threading.Thread(target=listen, daemon=True).start()
    error = None
    try:
        for event in work(cancel):
            studio.send(event)
    except Exception as caught:
        error = cause_of(caught)
    with suppress(OSError):
        studio.send(error)
