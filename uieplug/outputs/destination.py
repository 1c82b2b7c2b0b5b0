"""The output folder: what may be written there, and the moment at which a result gets its name."""

import filecmp
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from uieplug.errors import FileError
from uieplug.files import make_folder, temporary_name
from uieplug.jobs.worker import Order, Outcome
from uieplug.media.folders import STATE_FOLDER, real
from uieplug.media.suffixes import INCOMPLETE
from uieplug.media.video.damage import Damage
from uieplug.outputs.manifest import MANIFEST_NAME, Made, MadeWith, Manifest, Stamp, forget_paths
from uieplug.outputs.resuming import ADVICE, UNKNOWN, UNSURE, is_replaceable, objection
from uieplug.outputs.tasks import Task, TaskList
from uieplug.review.measures import Measures

RECORDS = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "uieplug", "clips")


class Destination:
    """`staging` is emptied by each run. Stopped clips wait in `unfinished` for a later one."""

    def __init__(
        self,
        listed: TaskList,
        staging: Path,
        unfinished: Path,
        manifest: Manifest | None,
        overwrite: bool,
    ) -> None:
        self.folder, self.is_one_file = listed.folder, not listed.keeps_manifest
        self.staging, self.manifest, self.overwrite = staging, manifest, overwrite
        self._unfinished, self._damage = unfinished, dict[str, Damage]()
        sources = [task.source for task in listed.tasks]
        sources += [source for task in listed.tasks for source, _ in task.side_files]
        # By identity, so that no link or other spelling of a path gets past.
        self._inputs = {identity for source in sources if (identity := _identity(Path(source)))}
        self._results: set[int | None] = set()
        self._to_compare: set[str] = set()
        self._to_replace: set[str] = set()

    def history(self, name: str) -> list[Made]:
        return self.manifest.history(name) if self.manifest else []

    def damage(self, task: Task) -> str:
        """Of a finished result, in words."""
        return str(self._damage.get(task.name, ""))

    def is_finished(self, task: Task, made_with: MadeWith, *, renew: bool = False) -> bool:
        """Raises FileError if another file is in the way; for `renew`, see `Job`."""
        target = self.folder / task.name
        if not os.path.lexists(target):
            if task.is_clip:
                self._refuse_if_known_cut_off(_incomplete(task), made_with)
            return False
        self.protect(target)
        if not Path(task.source).is_file() or (self.is_one_file and self.overwrite):
            return False  # the worker says what is wrong with an input
        if not target.is_file():
            cause = objection([], task, target, made_with)
        elif self.is_one_file and not task.is_clip:
            cause = UNSURE
        else:
            cause = objection(self.history(task.name), task, target, made_with)
        if cause and not self.overwrite:
            if target.is_file() and is_replaceable(self.history(task.name), task, target, renew):
                self._to_replace.add(task.name)
            elif cause == UNSURE:
                self._to_compare.add(task.name)
            else:
                raise FileError(f"{target} {cause}")
        if not cause and task.is_clip:
            self._drop_unfinished(task)  # of a run that was killed just as it had ended
            if made := self._making_of(task):
                self._damage |= {task.name: made.damage} if made.damage else {}
        return not cause

    def is_input(self, target: Path) -> bool:
        return _identity(target) in self._inputs

    def protect(self, target: Path) -> None:
        if self.is_input(target):
            raise FileError(f"{target} is an input, and is never replaced")
        if (identity := _identity(target)) and identity in self._results:
            raise FileError(f"{target} is another input's result")

    def order(self, task: Task, made_with: MadeWith) -> Order:
        staged, unfinished = temporary_name(self.staging.absolute(), Path(task.name).suffix), None
        if task.is_clip:
            settings = _short_hash(json.dumps(made_with, sort_keys=True))
            unfinished = self._unfinished.absolute() / f"{_short_hash(task.name)}-{settings}"
            self._drop_unfinished(task, but=unfinished.name)
        source = Path(task.source).absolute()
        is_recorded = self.manifest is not None
        return Order(
            source, task.kind, staged, unfinished, made_with=made_with, is_recorded=is_recorded
        )

    def record(
        self,
        name: str,
        source: str,
        made_with: MadeWith,
        stamps: tuple[Stamp, Stamp],
        damage: Damage | None = None,
        measures: Measures | None = None,
    ) -> None:
        try:
            if self.manifest:
                self.manifest.record(name, source, made_with, stamps, damage, measures)
        except OSError:
            if not self.is_one_file:  # a full cache folder must not cost a finished clip
                raise

    def accept(self, task: Task, order: Order, outcome: Outcome, made_with: MadeWith) -> bool:
        """False if that very result was there already; FileError or OSError if it is not now."""
        if outcome.stamps is None:
            if self.manifest:
                with suppress(OSError):  # the first cause is the one to report
                    self.manifest.record_failure(task.name, task.source, made_with, outcome.error)
            raise FileError(outcome.error)
        damage = outcome.damage
        try:
            if damage and damage.cut_off_at is not None:
                task = _incomplete(task)
                if os.path.lexists(target := self.folder / task.name) and not self.overwrite:
                    raise FileError(f"{damage}, and {target} {UNKNOWN}")
                self._name(task, order, outcome.stamps, made_with, outcome)
                raise self._cut_off(task, damage)
            self._damage |= {task.name: damage} if damage else {}
            return self._name(task, order, outcome.stamps, made_with, outcome)
        finally:
            order.staged.unlink(missing_ok=True)
            if order.unfinished:
                order.unfinished.unlink(missing_ok=True)

    def _name(
        self,
        task: Task,
        order: Order,
        stamps: tuple[Stamp, Stamp],
        made_with: MadeWith,
        outcome: Outcome,
    ) -> bool:
        target = self.folder / task.name
        self.protect(target)
        is_new = self.overwrite or not os.path.lexists(target)
        if not is_new and task.name in self._to_replace:  # unless it has been edited meanwhile
            is_new = self._making_of(task) is not None
        if not is_new and task.name not in self._to_compare:
            raise FileError(f"{target} has appeared meanwhile; {ADVICE}")
        if not is_new and not filecmp.cmp(order.staged, target, shallow=False):
            from uieplug.outputs.alike import are_alike_photos

            if not are_alike_photos(
                order.staged, target, are_comparisons=task.kind == "comparison"
            ):
                raise FileError(f"{target} {UNSURE}")
            stamps = stamps[0], Stamp.of(target, is_result=True)
        make_folder(target.parent)
        self.record(task.name, task.source, made_with, stamps, outcome.damage, outcome.measures)
        if is_new:
            order.staged.replace(target)
        self._results.add(_identity(target))
        return is_new

    def _making_of(self, task: Task) -> Made | None:
        """The entry of the file that is under the task's name, if that came from its input."""
        target, source = self.folder / task.name, Path(task.source)
        if not (target.is_file() and source.is_file()):
            return None
        ours = (made for made in reversed(self.history(task.name)) if made.source.fits(source))
        return next((made for made in ours if made.result.fits(target, is_result=True)), None)

    def _refuse_if_known_cut_off(self, task: Task, made_with: MadeWith) -> None:
        """Making it again would end no better. Other settings may stop short of the cut."""
        made = self._making_of(task)
        if made is None or made.damage is None or (self.is_one_file and self.overwrite):
            return
        if not objection([made], task, self.folder / task.name, made_with):
            raise self._cut_off(task, made.damage)

    def _cut_off(self, task: Task, damage: Damage) -> FileError:
        return FileError(f"{damage}; what there is of it is in {self.folder / task.name}")

    def _drop_unfinished(self, task: Task, but: str = "") -> None:
        for path in self._unfinished.glob(f"{_short_hash(task.name)}-*"):
            if path.name != but:
                path.unlink(missing_ok=True)


@contextmanager
def open_destination(listed: TaskList, overwrite: bool, private: bool) -> Iterator[Destination]:
    """A `private` folder keeps no record of where its inputs were."""
    make_folder(listed.folder)
    if listed.keeps_manifest:
        state = listed.folder / STATE_FOLDER
        with _working_in(state, listed.folder) as (staging, unfinished):
            path = state / MANIFEST_NAME
            if private and path.exists():
                forget_paths(path, listed.folder)
            yield Destination(
                listed, staging, unfinished, Manifest(path, private=private), overwrite
            )
    elif (task := listed.tasks[0]).is_clip:
        # Under a name by which the next run finds what a stopped one has left.
        state = listed.folder / f"{STATE_FOLDER}-partial-{_short_hash(task.name)}"
        record = _record_of_one_clip(listed.folder / task.name)
        try:
            with _working_in(state, listed.folder / task.name) as (staging, unfinished):
                yield Destination(listed, staging, unfinished, record, overwrite)
        finally:
            if not any(state.glob("*/")):  # no stopped clip waits, and no other run is at work
                shutil.rmtree(state, ignore_errors=True)
    else:
        with _emptied(temporary_name(listed.folder)) as staging:
            yield Destination(listed, staging, staging, None, overwrite)


@contextmanager
def _working_in(state: Path, result: Path) -> Iterator[tuple[Path, Path]]:
    """Locks it, and gives its folders for staging and for unfinished clips."""
    from filelock import FileLock, Timeout  # slow to import, and one photo needs no lock

    make_folder(state)
    try:
        lock = FileLock(state / "lock").acquire(timeout=0)
    except Timeout:
        raise FileError(f"another run is writing to {result}") from None
    with lock, _emptied(state / "partial") as staging:
        try:
            yield staging, state / "unfinished"
        finally:
            with suppress(OSError):  # unless it is empty
                (state / "unfinished").rmdir()


def _record_of_one_clip(result: Path) -> Manifest | None:
    """Nothing is left beside a single result, and a clip takes too long to make and compare."""
    key = hashlib.sha256(os.fsencode(real(result))).hexdigest()[:32]
    with suppress(OSError, RuntimeError):  # no home folder, or none that can be written
        RECORDS.expanduser().mkdir(parents=True, exist_ok=True)
        return Manifest(RECORDS.expanduser() / f"{key}.jsonl", private=True)
    return None


def _incomplete(task: Task) -> Task:
    stem, _, suffix = task.name.rpartition(".")
    return task._replace(name=f"{stem}{INCOMPLETE}.{suffix}")


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


@contextmanager
def _emptied(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)  # what a killed run left
    make_folder(folder)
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
