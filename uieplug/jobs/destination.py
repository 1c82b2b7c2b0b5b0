"""The output folder: what may be written there, and the moment at which a result gets its name."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from uieplug.errors import FileError
from uieplug.files import temporary_name
from uieplug.jobs.manifest import Manifest
from uieplug.jobs.plan import Plan, Task
from uieplug.jobs.worker import Order, Outcome

STATE_FOLDER = ".uieplug"

Recipe = Mapping[str, Any]


class Destination:
    def __init__(
        self, plan: Plan, staging: Path, manifest: Manifest | None, overwrite: bool
    ) -> None:
        self.folder, self.staging, self.manifest, self.overwrite = (
            plan.folder,
            staging,
            manifest,
            overwrite,
        )
        # By identity, so that no link or other spelling of a path gets past.
        self._inputs = {
            identity for task in plan.tasks if (identity := _identity(Path(task.source)))
        }
        self._results: set[int | None] = set()

    def is_finished(self, task: Task, recipe: Recipe) -> bool:
        """Raises FileError if another file is in the way."""
        target = self.folder / task.name
        if not os.path.lexists(target):
            return False
        self.protect(target)
        objection: str | None = "exists already"
        if self.manifest and target.is_file() and Path(task.source).is_file():
            objection = self.manifest.objection(task.name, target, Path(task.source), recipe)
        if objection and not self.overwrite:
            raise FileError(f"{target} {objection}; --overwrite replaces it")
        return not objection

    def protect(self, target: Path) -> None:
        identity = _identity(target)
        if identity in self._inputs:
            raise FileError(f"{target} is an input, and is never replaced")
        if identity and identity in self._results:
            raise FileError(f"{target} is another input's result")

    def order(self, task: Task) -> Order:
        staged = temporary_name(self.staging.absolute(), Path(task.name).suffix)
        return Order(Path(task.source).absolute(), task.kind, staged)

    def accept(self, task: Task, order: Order, outcome: Outcome, recipe: Recipe) -> None:
        """Raises FileError or OSError if the result is not there afterwards."""
        target = self.folder / task.name
        if outcome.stamps is None:
            if self.manifest:
                with suppress(OSError):  # the first cause is the one to report
                    self.manifest.record(
                        task.name, task.source, recipe, outcome="failed", error=outcome.error
                    )
            raise FileError(outcome.error)
        try:
            self.protect(target)
            if os.path.lexists(target) and not self.overwrite:
                raise FileError(f"{target} has appeared meanwhile; --overwrite replaces it")
            target.parent.mkdir(parents=True, exist_ok=True)
            if self.manifest:
                source, result = (stamp._asdict() for stamp in outcome.stamps)
                stamps = {"input_stamp": source, "result_stamp": result}
                self.manifest.record(task.name, task.source, recipe, outcome="done", **stamps)
            order.staged.replace(target)
            self._results.add(_identity(target))
        finally:
            order.staged.unlink(missing_ok=True)


@contextmanager
def open_destination(plan: Plan, overwrite: bool) -> Iterator[Destination]:
    if not plan.keeps_manifest:
        with _emptied(temporary_name(plan.folder)) as staging:
            yield Destination(plan, staging, None, overwrite)
        return
    state = plan.folder / STATE_FOLDER
    state.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(state / "lock").acquire(timeout=0)
    except Timeout:
        raise FileError(f"another run is writing to {plan.folder}") from None
    with lock, _emptied(state / "partial") as staging:
        yield Destination(plan, staging, Manifest(state / "manifest.jsonl"), overwrite)


@contextmanager
def _emptied(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)  # what a killed run left
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _identity(path: Path) -> int | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev << 128 | status.st_ino
