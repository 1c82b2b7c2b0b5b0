"""Progress bars, which appear on a terminal once the work has gone on for a moment."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from uieplug.cli.shell import on_terminal

T = TypeVar("T")

SECONDS_UNSEEN = 1.0


class Bars:
    """As much of rich's Progress as the commands use. Until it is shown, it keeps the fields."""

    def __init__(self) -> None:
        self._tasks: list[dict[str, Any]] = []
        self._shown: Any = None
        self._lock = threading.Lock()

    def add_task(self, description: str, **fields: Any) -> int:
        with self._lock:
            self._tasks.append({"description": description, **fields})
            if self._shown is not None:
                self._shown.add_task(description, **fields)
            return len(self._tasks) - 1

    def update(self, task: int, **fields: Any) -> None:
        with self._lock:
            self._tasks[task] |= fields
            if self._shown is not None:
                self._shown.update(task, **fields)

    def reset(self, task: int, **fields: Any) -> None:
        with self._lock:
            self._tasks[task] |= {"completed": 0, **fields}
            if self._shown is not None:
                self._shown.reset(task, **fields)

    def track(self, items: Collection[T], description: str) -> Iterator[T]:
        task = self.add_task(description, total=len(items))
        for done, item in enumerate(items, 1):
            yield item
            self.update(task, completed=done)

    def show(self) -> None:
        from uieplug.cli.terminal.consoles import new_progress

        with self._lock:
            self._shown = new_progress()
            for fields in self._tasks:
                self._shown.add_task(**fields)
            self._shown.start()

    def hide(self) -> None:
        if self._shown is not None:
            self._shown.stop()


@contextmanager
def progress_bar() -> Iterator[Bars]:
    bars = Bars()
    if not on_terminal():
        yield bars
        return
    timer = threading.Timer(SECONDS_UNSEEN, bars.show)
    timer.start()
    try:
        yield bars
    finally:
        timer.cancel()
        timer.join()
        bars.hide()
