"""Ctrl-C and SIGTERM end a stream within two seconds, whatever it is waiting for."""

import faulthandler
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    SIGNALS.append(signal.SIGBREAK)  # which is how another program asks there
SECONDS_TO_END, SECONDS_AT_MOST = 1.0, 1.7


@contextmanager
def stopping(stop: threading.Event, give_up: Callable[[], NoReturn]) -> Iterator[None]:
    """A signal sets `stop`, so that no frame is left half written. `give_up` must end the process.

    Python runs a handler only when its main thread is free, but writes to the wake-up socket at
    once. So another thread listens there.
    """
    ended = threading.Event()

    def watch() -> None:
        while (number := heard.recv(1)) and number[0] not in SIGNALS:
            pass
        if number:
            stop.set()
            # The one timer that needs no GIL, in case giving up hangs too. Its status is 1.
            faulthandler.dump_traceback_later(SECONDS_AT_MOST, file=nowhere, exit=True)
            if not ended.wait(SECONDS_TO_END):
                give_up()
            faulthandler.cancel_dump_traceback_later()

    heard, told = socket.socketpair()
    told.setblocking(False)
    with heard, told, Path(os.devnull).open("w") as nowhere, ExitStack() as stack:
        (watcher := threading.Thread(target=watch, daemon=True)).start()
        stack.callback(watcher.join)
        stack.callback(told.shutdown, socket.SHUT_WR)
        stack.callback(ended.set)
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told.fileno()))
        stack.enter_context(_handled_by(_note))
        yield


@contextmanager
def fatal_signals() -> Iterator[None]:
    """For calls in which PyAV waits with the GIL held, when no thread could act on a signal."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        if is_main and signal.getsignal(signal.SIGTERM) is _note:
            stack.enter_context(_handled_by(signal.SIG_DFL))
        yield


def _note(*_: object) -> None:
    """From the first signal on, the watcher's timers run, and no further one is needed."""
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    with ExitStack() as stack:
        for number in SIGNALS:
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
