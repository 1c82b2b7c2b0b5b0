"""`uieplug enhance`, from a list of tasks to their results.

What only some options need is imported where it is used: most of one photo's time is start-up.
"""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from uieplug.errors import FileError, UsageError
from uieplug.files import write_atomically
from uieplug.jobs.assignments import Assignments
from uieplug.jobs.pools import Interrupt, local_pool, make_clip
from uieplug.jobs.worker import Order, Outcome, Settings, Worker
from uieplug.outputs.destination import Destination, open_destination
from uieplug.outputs.events import (
    Cancelled,
    Event,
    Failed,
    FilesDone,
    Finished,
    FramesDone,
    SideFilesCopied,
)
from uieplug.outputs.placing import Placer
from uieplug.outputs.tasks import Task, TaskList, sample_of
from uieplug.pipeline import Enhancer, load

if TYPE_CHECKING:
    from uieplug.correction.uniform import UniformCorrection


@dataclass(frozen=True)
class Job:
    listed: TaskList
    settings: Settings = field(default_factory=Settings)
    overwrite: bool = False
    correction: Path | None = None
    save_correction: Path | None = None
    scheduler: str | None = None
    own_settings: Mapping[str, Settings] = field(default_factory=dict)
    """For inputs, by their tasks' `source`, in place of `settings`."""
    renew: bool = False
    """Replaces an input's own result from other settings, unless it has been edited since."""
    sample: int | None = None
    """So many of the inputs are done. They get the correction that the whole run would give."""
    survey: bool = False
    """Photos get a flat field, and a correction that drifts in order of capture."""

    def __post_init__(self) -> None:
        if self.survey and (self.settings.consistent or self.save_correction):
            raise UsageError(
                "--survey fits a correction for each photo, so it cannot go with --consistent "
                "or --save-correction"
            )
        if self.survey and self.listed.tasks and all(task.is_clip for task in self.listed.tasks):
            raise UsageError("--survey is for photos, and there are none among the inputs")


def run(
    job: Job, enhancer: Enhancer | None = None, cancel: threading.Event | None = None
) -> Generator[Event, None, None]:
    """Works as it is iterated. One input's failure is an event; the whole run's is raised.

    A given `enhancer` stands for `job.settings.method`, which only a cluster's workers then load.
    Setting `cancel`, from any thread, or closing the generator ends the run at the next photo or
    frame. Finished results stay, and so do a long clip's finished frames.
    """

    def check() -> None:
        if cancel and cancel.is_set():
            raise Interrupt

    try:
        yield from _run(job, enhancer or load(**job.settings.method), check)
    except Interrupt:
        yield Cancelled()


def _run(job: Job, enhancer: Enhancer, check: Callable[[], None]) -> Iterator[Event]:
    listed, settings = job.listed, job.settings
    enhancer.describe()  # now, while the files are those that were loaded
    if job.correction:
        from uieplug.correction.storage import read_correction

        given = read_correction(job.correction)
        settings = replace(settings, photo_correction=given, video_correction=given)
    yield from listed.passed_over
    yield from listed.problems
    if not listed.tasks:
        return

    check()
    with open_destination(listed, job.overwrite, private=settings.strip_metadata) as destination:
        if settings.consistent:
            from uieplug.jobs.consistent import shared_correction

            shared = shared_correction(listed, enhancer, job.overwrite, destination.manifest, check)
            settings = replace(settings, photo_correction=shared)
        worker = Worker(enhancer, settings)
        if job.save_correction:
            _save_correction(
                job.save_correction, _to_save(listed, worker, check), worker, destination
            )
        survey = None
        if job.survey:
            from uieplug.survey.plan import plan_survey

            survey = plan_survey(listed, enhancer, job.overwrite, check, settings.photo_correction)
        assignments = Assignments(worker, job.own_settings, survey)
        yield from _Results(job, assignments, destination, check).complete()


class _Results:
    def __init__(
        self,
        job: Job,
        assignments: Assignments,
        destination: Destination,
        check: Callable[[], None],
    ) -> None:
        self.job, self.destination, self.check = job, destination, check
        self.assignments = assignments
        self.placer = Placer(job.listed, destination, job.settings.strip_metadata, job.renew)
        self.failures: set[Failed] = set()

    def complete(self) -> Iterator[Event]:
        """Reports those that are finished, and makes the others."""
        job, missing = self.job, []
        for task in sample_of(job.listed.tasks, job.sample) if job.sample else job.listed.tasks:
            self.check()
            try:
                made_with = self.assignments.made_with(task)
                if self.destination.is_finished(task, made_with, renew=job.renew):
                    yield from self._finish(task, is_new=False)
                else:
                    missing.append(task)
            except (FileError, OSError) as error:
                yield from self._fail(task, error)

        done = 0
        yield FilesDone(done, len(missing))
        for worker, tasks in self.assignments.by_method(missing):
            with closing(self._make(worker, tasks)) as news:
                for item in news:
                    if isinstance(item, FramesDone):
                        yield item
                        continue
                    yield from self._accept(*item)
                    done += 1
                    yield FilesDone(done, len(missing))

    def _make(
        self, worker: Worker, tasks: list[Task]
    ) -> Generator[tuple[Task, Order, Outcome] | FramesDone, None, None]:
        def order_for(task: Task) -> Order:
            order = self.destination.order(task, self.assignments.made_with(task))
            return replace(order, settings=self.assignments.own_settings(task))

        if address := self.job.scheduler:
            from uieplug.jobs.cluster import cluster_pool

            with cluster_pool(address, worker.settings, worker.enhancer.describe()) as pool:
                yield from pool.work_through(((t, order_for(t)) for t in tasks), self.check)
            return
        photos = [task for task in tasks if not task.is_clip]
        with local_pool(worker, len(photos)) as pool:
            yield from pool.work_through(((t, order_for(t)) for t in photos), self.check)
        for task in tasks:
            if task.is_clip:  # one clip keeps all cores busy
                order = order_for(task)
                outcome = yield from make_clip(worker, order, task.name, self.check)
                yield task, order, outcome

    def _accept(self, task: Task, order: Order, outcome: Outcome) -> Iterator[Event]:
        try:
            is_new = self.destination.accept(task, order, outcome, self.assignments.made_with(task))
            yield from self._finish(task, is_new, outcome.notes)
        except (FileError, OSError) as error:
            yield from self._fail(task, error)

    def _finish(self, task: Task, is_new: bool, left_out: tuple[str, ...] = ()) -> Iterator[Event]:
        damage = self.destination.damage(task) if task.kind == "video" else ""
        finished = Finished(
            task.source, self.destination.folder / task.name, is_new, left_out, damage
        )
        worker = self.assignments.worker(task)
        if task.is_clip and worker.settings.video.sample and not is_new:
            yield finished  # it may be the whole clip, with side files to match
            return
        try:
            placed = self.placer.place(task, worker)
        except (FileError, OSError):
            yield finished
            raise
        yield replace(finished, left_out=left_out + placed.left_out) if is_new else finished
        if placed.written:
            yield SideFilesCopied(task.source, placed.written)

    def _fail(self, task: Task, error: FileError | OSError) -> Iterator[Event]:
        failure = Failed(task.source, getattr(error, "strerror", None) or str(error))
        if failure not in self.failures:  # a bad photo's comparison fails as it does
            self.failures.add(failure)
            yield failure


def _to_save(listed: TaskList, worker: Worker, check: Callable[[], None]) -> "UniformCorrection":
    """The photos' one correction or, in a run of one clip and no photo, that clip's."""
    settings = worker.settings
    inputs = [task for task in listed.tasks if task.kind in ("photo", "video")]
    correction = settings.photo_correction
    if settings.consistent and all(task.is_clip for task in inputs):
        from uieplug.jobs.clip import fit_to_clip

        if len(inputs) > 1:
            raise UsageError(
                "each clip has a correction of its own, so --save-correction takes one clip"
            )
        try:
            correction = fit_to_clip(Path(inputs[0].source), worker.enhancer, settings.video, check)
        except FileError as error:
            raise FileError(f"{inputs[0].source}: {error}") from error
    if correction is None:
        raise UsageError(
            "--save-correction needs --consistent with some photos or one clip, or --correction"
        )
    return correction


def _save_correction(
    path: Path, correction: "UniformCorrection", worker: Worker, destination: Destination
) -> None:
    from uieplug.correction.storage import to_cube, to_json
    from uieplug.outputs.alike import is_alike_correction, is_alike_cube

    is_cube = path.suffix.lower() == ".cube"
    data = to_cube(worker.enhancer.adopt(correction)) if is_cube else to_json(correction)
    destination.protect(path)
    if destination.overwrite or not path.exists():
        write_atomically(path, data)
    elif not (is_alike_cube(data, path) if is_cube else is_alike_correction(correction, path)):
        raise FileError(f"{path} exists already; --overwrite replaces it")
