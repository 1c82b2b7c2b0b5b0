"""The output folder: what may be written there, and the moment at which a result gets its name."""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from uieplug.errors import FileError, UieplugError, cause_of
from uieplug.files import (
    cache_file,
    check_name,
    hash_of,
    identity_of,
    make_folder,
    put_in_place,
    status_of,
    temporary_name,
)
from uieplug.media.folders import STATE_FOLDER, real
from uieplug.media.suffixes import INCOMPLETE
from uieplug.media.video.damage import Damage
from uieplug.outputs.events import Finished
from uieplug.outputs.manifest import (
    FORMAT_VERSION,
    MadeWith,
    Manifest,
    ManifestEntry,
    Stamp,
    forget_paths,
    manifest_of,
    untouched,
)
from uieplug.outputs.resuming import InTheWay, difference, finished_entry, is_finished_by_provenance
from uieplug.outputs.tasks import Task, TaskList
from uieplug.values import frozen

Renew = Callable[[MadeWith, MadeWith], bool]
"""Whether an input's own untouched result may be replaced, given its settings and the new ones."""


@frozen()
class Draft:
    """A result under a temporary name. Whoever makes it fills in the fields from `stamps` on."""

    task: Task
    made_with: MadeWith
    source: Path
    path: Path
    """It has the result's suffix. Both are absolute, for a worker on another machine."""
    unfinished: Path | None
    """Where a clip's finished frames wait, should it be stopped."""
    is_recorded: bool
    """Whether a manifest will keep its stamps, which otherwise need no hashes."""
    compared: Path | None = None
    """For a comparison, the finished result that it shows."""

    stamps: tuple[Stamp, Stamp] | None = None
    """The input's and the result's."""
    left_out: tuple[str, ...] = ()
    damage: Damage | None = None
    measures: dict[str, Any] | None = None
    date: int | None = None
    """The modification time that it is to get, in nanoseconds."""
    error: Exception | None = None


class OutputFolder:
    """`work` is the hidden folder that holds this run's drafts, and clips that were stopped."""

    def __init__(
        self,
        listed: TaskList,
        work: Path,
        manifest: Manifest | None,
        overwrite: bool,
        renew: Renew | None,
    ) -> None:
        self.path, self.is_one_file = listed.folder, not listed.keeps_manifest
        self.manifest, self.overwrite, self.renew = manifest, overwrite, renew
        self.drafts, self._unfinished = work.absolute() / "partial", work.absolute() / "unfinished"
        if self.is_one_file and not listed.tasks[0].is_clip:
            self.drafts = work.absolute()  # it holds nothing else, and each folder takes time
        sources = [task.source for task in listed.tasks]
        side_files = [x for task in listed.tasks for x in task.side_files] + listed.project_files
        sources += [source for source, _ in side_files]
        # By identity, so that no link or other spelling of a path gets past.
        self._inputs = {identity for source in sources if (identity := identity_of(Path(source)))}
        self.side_files = {name for _, name in side_files}
        self._results: set[int | str | None] = set()

    def check(self) -> None:
        """Ends the whole run if the folder has gone, for which no input is to blame."""
        if not os.path.isdir(self.drafts):  # noqa: PTH112 (it never raises)
            raise UieplugError(
                f"the output folder {self.path} has been moved, deleted or unplugged; "
                "once it is back, the same command goes on"
            )

    def history(self, name: str, now: MadeWith | None = None) -> list[ManifestEntry]:
        return self.manifest.history(name, now) if self.manifest else []

    def untouched(self, name: str, now: MadeWith | None = None) -> list[ManifestEntry]:
        return untouched(self.history(name, now), self.path / name)

    def side_files_of(self, name: str) -> set[str]:
        """Those that earlier runs put beside this result."""
        names = self.manifest.side_files_of(name) if self.manifest else ()
        return {each for each in names if Path(each).parent == Path(name).parent}

    def is_input(self, path: Path) -> bool:
        return identity_of(path) in self._inputs

    def protect(self, path: Path) -> None:
        if self.is_input(path):
            raise FileError(f"{path} is an input, and is never replaced")
        if (identity := identity_of(path)) and identity in self._results:
            raise FileError(f"{path} is another input's result")

    def find_finished(self, task: Task, made_with: MadeWith) -> Finished | None:
        """None if the result is to be made. Raises FileError if another file is in the way."""
        source, result = Path(task.source), self.path / task.name
        check_name(result)
        if not os.path.lexists(result):
            if task.is_clip:
                self._refuse_if_known_cut_off(_incomplete(task), made_with)
            return None
        self.protect(result)
        if not source.is_file() or (self.is_one_file and self.overwrite):
            return None  # making it says what is wrong with an input
        try:
            if self.is_one_file and not task.is_clip:
                is_finished = is_finished_by_provenance(source, result, made_with)
                return Finished(task.source, result, is_new=False) if is_finished else None
            history = self.history(task.name, made_with) if result.is_file() else []
            entry = finished_entry(history, source, result, made_with)
        except InTheWay:
            if self._may_replace(task, made_with):
                return None
            raise
        if task.is_clip:
            self._drop_unfinished(task)  # of a run that was killed just as it had ended
        return self._finished(task, False, entry.damage)

    def draft(self, task: Task, made_with: MadeWith) -> Draft:
        path, unfinished = temporary_name(self.drafts, Path(task.name).suffix), None
        if task.is_clip:
            settings = hash_of(json.dumps(made_with, sort_keys=True))
            unfinished = self._unfinished / f"{hash_of(task.name)}-{settings}"
            self._drop_unfinished(task, but=unfinished.name)
        source = Path(task.source).absolute()
        compared = self.path.absolute() / task.compared if task.compared else None
        return Draft(task, made_with, source, path, unfinished, self.manifest is not None, compared)

    def accept(self, draft: Draft) -> Finished:
        """Gives it its name. Raises its own error, or FileError or OSError if it cannot."""
        task, damage, unfinished = draft.task, draft.damage, draft.unfinished
        if draft.error:
            if self.manifest:
                with suppress(OSError):  # the first cause is the one to report
                    cause = cause_of(draft.error)
                    self.manifest.record_failure(task.name, task.source, draft.made_with, cause)
            raise FileError(cause_of(draft.error))
        try:
            if damage and damage.cut_off_at is not None:
                task = _incomplete(task)
                if os.path.lexists(path := self.path / task.name) and not self._may_replace(
                    task, draft.made_with
                ):
                    raise InTheWay(path, f"exists already, and is this clip's name since {damage}")
                self._name(draft, task)
                raise self._cut_off(task, damage)
            return self._finished(task, self._name(draft, task), damage, draft.left_out)
        except OSError:
            unfinished = None  # its frames stay, since even the record may meet a full disk
            raise
        finally:
            for spent in filter(None, (draft.path, unfinished)):
                spent.unlink(missing_ok=True)

    def place(self, draft: Draft) -> None:
        """Records it, and then puts it in place of whatever has its name."""
        task, damage, path = draft.task, draft.damage, self.path / draft.task.name
        self.check()
        make_folder(path.parent)
        if draft.date is not None:
            draft = _dated(draft, draft.date)
        if self.manifest and draft.stamps:
            is_whole = damage is None or damage.cut_off_at is None
            entry = ManifestEntry(
                *(FORMAT_VERSION, task.name, task.source, draft.made_with),
                "done" if is_whole else "incomplete",
                *(*draft.stamps, damage, draft.measures),
            )
            try:
                self.manifest.record(entry)
            except OSError:
                if not self.is_one_file:  # a full cache folder must not cost a finished clip
                    raise
        put_in_place(draft.path, path)

    def _name(self, draft: Draft, task: Task) -> bool:
        """False if that very file is there already."""
        path = self.path / task.name
        self.protect(path)
        is_new = not os.path.lexists(path) or self._may_replace(task, draft.made_with)
        if is_new:
            self.place(replace(draft, task=task))
        elif self.manifest:
            raise InTheWay(path, "has appeared meanwhile")
        elif not filecmp.cmp(draft.path, path, shallow=False):  # it has no provenance to ask
            raise InTheWay(path, "exists already, and is not what this command makes")
        self._results.add(identity_of(path))
        return is_new

    def _finished(
        self, task: Task, is_new: bool, damage: Damage | None, left_out: tuple[str, ...] = ()
    ) -> Finished:
        in_words = str(damage) if damage and task.kind in ("photo", "video") else ""
        return Finished(task.source, self.path / task.name, is_new, left_out, in_words)

    def _own(self, task: Task, made_with: MadeWith) -> list[ManifestEntry]:
        """The entries of the untouched file under the task's name, if that came from its input."""
        source = Path(task.source)
        entries = self.untouched(task.name, made_with) if source.is_file() else []
        return [entry for entry in entries if entry.input_stamp.matches(source)]

    def _may_replace(self, task: Task, made_with: MadeWith) -> bool:
        return self.overwrite or any(
            own.made_with.get("sample") or (self.renew and self.renew(own.made_with, made_with))
            for own in self._own(task, made_with)
        )

    def _refuse_if_known_cut_off(self, task: Task, made_with: MadeWith) -> None:
        """Making it again would end no better. Other settings may stop short of the cut."""
        for entry in [] if self.is_one_file and self.overwrite else self._own(task, made_with)[-1:]:
            if entry.damage and not difference(entry.made_with, made_with):
                raise self._cut_off(task, entry.damage)

    def _cut_off(self, task: Task, damage: Damage) -> FileError:
        return FileError(f"{damage}; what there is of it is in {self.path / task.name}")

    def _drop_unfinished(self, task: Task, but: str = "") -> None:
        for path in self._unfinished.glob(f"{hash_of(task.name)}-*"):
            if path.name != but:
                path.unlink(missing_ok=True)


@contextmanager
def open_folder(
    listed: TaskList, *, overwrite: bool, renew: Renew | None, private: bool
) -> Iterator[OutputFolder]:
    """A `private` folder keeps no record of where its inputs were."""
    folder, first = listed.folder, listed.tasks[0]
    make_folder(folder)
    with ExitStack() as stack:
        if listed.keeps_manifest:
            work, path = folder / STATE_FOLDER, manifest_of(folder)
            stack.enter_context(_locked(work, folder))
            if private and path.exists():
                forget_paths(path, folder)
            manifest: Manifest | None = Manifest(path, private=private)
        elif first.is_clip:
            # Under a name by which the next run finds what a stopped one has left.
            work = folder / f"{STATE_FOLDER}-partial-{hash_of(first.name)}"
            stack.callback(_remove_unless_in_use, work)
            stack.enter_context(_locked(work, folder / first.name))
            manifest = _record_of_one_clip(folder / first.name)
        else:
            work, manifest = temporary_name(folder), None
        opened = OutputFolder(listed, work, manifest, overwrite, renew)
        shutil.rmtree(opened.drafts, ignore_errors=True)  # what a killed run left
        make_folder(opened.drafts)
        try:
            yield opened
        finally:
            shutil.rmtree(opened.drafts, ignore_errors=True)
            with suppress(OSError):  # unless it is empty
                (work / "unfinished").rmdir()


def _locked(work: Path, result: Path) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout  # slow to import, and one photo needs no lock

    make_folder(work)
    try:
        return FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise FileError(f"another run is writing to {result}") from None


def _remove_unless_in_use(work: Path) -> None:
    if not any(work.glob("*/")):  # no stopped clip waits, and no other run is at work
        shutil.rmtree(work, ignore_errors=True)


def _record_of_one_clip(result: Path) -> Manifest | None:
    """Nothing is left beside a single result, and a stripped clip has no provenance."""
    with suppress(OSError, RuntimeError):  # no home folder, or none that can be written
        path = cache_file("clips", f"{hash_of(real(result), 32)}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        return Manifest(path, private=True)
    return None


def _dated(draft: Draft, date: int) -> Draft:
    with suppress(OSError):  # some network drives take no times
        os.utime(draft.path, ns=(date, date))
    if draft.stamps is None:
        return draft
    source, result = draft.stamps
    return replace(draft, stamps=(source, replace(result, time=status_of(draft.path).st_ctime_ns)))


def _incomplete(task: Task) -> Task:
    stem, _, suffix = task.name.rpartition(".")
    return task._replace(name=f"{stem}{INCOMPLETE}.{suffix}")
