"""`uieplug enhance`, from a plan to its results.

What only some options need is imported where it is used: most of one photo's time is start-up.
"""

import logging
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from uieplug.errors import FileError, UsageError
from uieplug.files import write_atomically
from uieplug.jobs.destination import Destination, open_destination
from uieplug.jobs.manifest import Recipe
from uieplug.jobs.placing import Placer
from uieplug.jobs.plan import Kind, Plan, Task
from uieplug.jobs.pools import local_pool
from uieplug.jobs.resuming import VIDEO_REVISION
from uieplug.jobs.worker import Order, Outcome, Settings, Worker
from uieplug.pipeline import load

log = logging.getLogger(__name__)


class Watcher(Protocol):
    def files(self, done: int, total: int) -> None: ...
    def frames(self, name: str, done: int, total: int | None) -> None: ...


@dataclass
class Tally:
    made: int = 0
    finished_before: int = 0
    side_files: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Job:
    plan: Plan
    settings: Settings
    overwrite: bool = False
    correction: Path | None = None
    save_correction: Path | None = None
    scheduler: str | None = None


def run(job: Job, watcher: Watcher) -> Tally:
    """Each failure is logged in one line, and the rest go on."""
    tally, settings = Tally(failed=len(job.plan.problems)), job.settings
    enhancer = load(**settings.method)
    enhancer.describe()  # now, while the files are those that were loaded
    if job.correction:
        from uieplug.correction.storage import read_correction

        given = read_correction(job.correction)
        settings = replace(settings, photo_correction=given, video_correction=given)
    for note in job.plan.notes:
        log.info(note)
    for problem in job.plan.problems:
        log.error(problem)
    if not job.plan.tasks:
        return tally

    with ExitStack() as stack:
        destination = stack.enter_context(
            open_destination(job.plan, job.overwrite, private=settings.strip_metadata)
        )
        placer = Placer(job.plan, destination, settings.strip_metadata)
        if settings.consistent:
            from uieplug.jobs.consistent import shared_correction

            shared = shared_correction(job.plan, enhancer, job.overwrite, destination.manifest)
            settings = replace(settings, photo_correction=shared)
        worker = Worker(enhancer, settings)
        if job.save_correction:
            _save_correction(job.save_correction, worker, destination)
        recipes = {kind: _recipe(worker, kind) for kind in {task.kind for task in job.plan.tasks}}

        complaints: set[str] = set()

        def fail(task: Task, error: FileError | OSError) -> None:
            line = f"{task.source}: {getattr(error, 'strerror', None) or error}"
            if line in complaints:  # a bad photo's comparison fails as it does
                return
            complaints.add(line)
            log.error(line)
            tally.failed += 1

        missing = []
        for task in job.plan.tasks:
            try:
                if destination.is_finished(task, recipes[task.kind]):
                    tally.finished_before += 1
                    tally.side_files += placer.place(task)
                else:
                    missing.append(task)
            except (FileError, OSError) as error:
                fail(task, error)

        watcher.files(0, len(missing))
        outcomes = stack.enter_context(closing(_work(missing, job, worker, destination, watcher)))
        for done, (task, order, outcome) in enumerate(outcomes, 1):
            try:
                is_new = destination.accept(task, order, outcome, recipes[task.kind])
                tally.made += is_new
                tally.finished_before += not is_new
                if outcome.notes:
                    log.warning("%s: not carried over: %s", task.source, "; ".join(outcome.notes))
                tally.side_files += placer.place(task)
            except (FileError, OSError) as error:
                fail(task, error)
            watcher.files(done, len(missing))
    return tally


def _work(
    tasks: list[Task], job: Job, worker: Worker, destination: Destination, watcher: Watcher
) -> Generator[tuple[Task, Order, Outcome], None, None]:
    if job.scheduler:
        from uieplug.jobs.cluster import cluster_pool

        with cluster_pool(job.scheduler, worker.settings, worker.enhancer.describe()) as pool:
            yield from pool.work_through((task, destination.order(task)) for task in tasks)
        return
    photos = [task for task in tasks if task.kind != "video"]
    with local_pool(worker, len(photos)) as pool:
        yield from pool.work_through((task, destination.order(task)) for task in photos)
    for task in (task for task in tasks if task.kind == "video"):  # one clip keeps all cores busy
        order = destination.order(task)
        yield task, order, worker.make(order, partial(watcher.frames, task.name))


def _recipe(worker: Worker, kind: Kind) -> Recipe:
    """All that decides a result, apart from its input."""
    settings, is_video = worker.settings, kind == "video"
    correction = settings.video_correction if is_video else settings.photo_correction
    recipe = worker.enhancer.describe()
    if correction:
        from uieplug.correction.storage import digest_of

        recipe.pop("revision", None)  # the method plays no part
        recipe |= correction.origin | {"correction": digest_of(correction)}
    recipe |= {"strength": worker.enhancer.strength, "strip_metadata": settings.strip_metadata}
    if is_video:
        recipe |= asdict(settings.video)
        recipe |= {"consistent": settings.consistent, "video_revision": VIDEO_REVISION}
    return recipe


def _save_correction(path: Path, worker: Worker, destination: Destination) -> None:
    from uieplug.correction.storage import to_cube, to_json

    correction = worker.settings.photo_correction
    if correction is None:
        raise UsageError("--save-correction needs --consistent with some photos, or --correction")
    is_cube = path.suffix.lower() == ".cube"
    data = to_cube(correction, worker.enhancer.strength) if is_cube else to_json(correction)
    destination.protect(path)
    if path.exists() and not destination.overwrite and path.read_bytes() != data:
        raise FileError(f"{path} exists already; --overwrite replaces it")
    write_atomically(path, data)
