"""`uieplug enhance`, from a list of tasks to their results.

The output folder gives a draft for each task that is not finished, `make` writes it, and the folder
accepts it. What only some options need is imported where it is used: most of one photo's time is
start-up.
"""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from uieplug.errors import FileError, UsageError, cause_of
from uieplug.jobs.pools import Interrupt, Work, make_here
from uieplug.jobs.settings import Enhancers, Settings
from uieplug.media.folders import FRAMES_FOLDER
from uieplug.media.photo.side_holes import holes_beside
from uieplug.outputs.events import (
    Cancelled,
    Event,
    Failed,
    FilesDone,
    Finished,
    FramesDone,
    NotBegun,
    Remedy,
    SideFilesCopied,
    Surveyed,
)
from uieplug.outputs.folder import Draft, OutputFolder, Renew, open_folder
from uieplug.outputs.manifest import MadeWith
from uieplug.outputs.mixing import mixed_by
from uieplug.outputs.outdated import EarlierFiles
from uieplug.outputs.resuming import InTheWay
from uieplug.outputs.side_files import fit_to, place_side_files
from uieplug.outputs.tasks import Task, TaskList, sample_of
from uieplug.pipeline import Enhancer
from uieplug.pipeline.edit import MethodChoice
from uieplug.values import frozen

if TYPE_CHECKING:
    from uieplug.survey.evidence import Evidence
    from uieplug.survey.plan import Survey


@frozen()
class Job:
    listed: TaskList
    settings: Settings = field(default_factory=Settings)
    overwrite: bool = False
    correction: Path | None = None
    save_correction: Path | None = None
    scheduler: str | None = None
    own_settings: Mapping[str, Settings] = field(default_factory=dict)
    """For inputs, by their tasks' `source`, in place of `settings`."""
    renew: Renew | None = None
    sample: int | None = None
    """So many of the inputs are done. They get the correction that the whole run would give."""
    survey: bool = False
    """Photos get a flat field, gains that make neighbours agree, and one look for each dive."""

    def __post_init__(self) -> None:
        if self.survey and (self.settings.consistent or self.save_correction):
            raise UsageError(
                "--survey fits a correction for each photo, so it cannot go with --consistent "
                "or --save-correction"
            )
        tasks = self.listed.tasks
        if self.survey and tasks and not self.listed.every and all(x.is_clip for x in tasks):
            raise UsageError(
                "--survey is for photos, and there are none among the inputs; "
                "--every makes some from clips"
            )
        is_stripped = self.settings.strip_metadata
        if any(own.strip_metadata != is_stripped for own in self.own_settings.values()):
            raise UsageError("--strip-metadata holds for all of a job's files")


def run(
    job: Job, enhancer: Enhancer | None = None, cancel: threading.Event | None = None
) -> Generator[Event, None, None]:
    """Works as it is iterated. One input's failure is an event; the whole run's is raised.

    A given `enhancer` stands for `job.settings.edit`, which only a cluster's workers then load.
    Setting `cancel`, from any thread, or closing the generator ends the run at the next photo or
    frame. Finished results stay, and so do a long clip's finished frames.
    """

    def check() -> None:
        if cancel and cancel.is_set():
            raise Interrupt

    listed, settings, enhancers = job.listed, job.settings, Enhancers(job.settings, enhancer)
    enhancers.usual.describe()  # now, while the files are those that were loaded
    if job.correction:
        from uieplug.correction.storage import read_correction

        given = read_correction(job.correction)
        settings = replace(settings, photo_correction=given, video_correction=given)
    yield from listed.passed_over
    yield from listed.problems
    if not listed.tasks:
        return
    try:
        check()
        with open_folder(
            listed, overwrite=job.overwrite, renew=job.renew, private=settings.strip_metadata
        ) as folder:
            if listed.every:
                from uieplug.jobs.extracting import with_frames

                listed = yield from with_frames(listed, settings, job.overwrite, check)
                job = replace(job, listed=listed)
            if listed.tasks:
                yield from _FolderRun(job, settings, enhancers, folder, check).complete()
    except Interrupt:
        yield Cancelled()


class _FolderRun:
    def __init__(
        self,
        job: Job,
        settings: Settings,
        enhancers: Enhancers,
        folder: OutputFolder,
        check: Callable[[], None],
    ) -> None:
        self.job, self.settings, self.enhancers = job, settings, enhancers
        self.folder, self._check_cancelled = folder, check
        self.earlier = EarlierFiles(folder, job.listed.tasks)
        self.survey: Survey | None = None
        self._evidence: Evidence | None = None
        self._made_with: dict[tuple[str | None, bool, str | None], MadeWith] = {}
        self._failures: set[Failed] = set()
        self._with_holes = {
            task.source
            for task in job.listed.tasks
            if any(name.lower().endswith((".msk", ".aux.xml")) for _, name in task.side_files)
        }

    def check(self) -> None:
        self._check_cancelled()
        self.folder.check()

    def complete(self) -> Iterator[Event]:
        self._fit_corrections()
        missing = yield from self._find_missing()
        yield from self._make_missing(missing)
        listed, is_stripped = self.job.listed, self.settings.strip_metadata
        if listed.project_files:
            from uieplug.outputs.project_files import place_project_files

            moves_pixels = self._is_resized(self.settings) or bool(self.settings.edit.framing)
            yield from place_project_files(self.folder, listed, moves_pixels, is_stripped)
        yield from self.earlier.events()
        if is_stripped:
            from uieplug.outputs.locations import not_stripped

            if listed.every:
                shutil.rmtree(listed.folder / FRAMES_FOLDER, ignore_errors=True)
            yield from not_stripped(self.folder, listed.tasks, self.check)
        if self._evidence:
            yield Surveyed(self._evidence.lines())

    def _find_missing(self) -> Generator[Event, None, list[Task]]:
        """Reports the results that are finished, and the files that are in the way."""
        job, missing = self.job, []
        has_these, has_others = set[bool](), set[bool]()  # settings, by `Task.is_clip`
        for task in sample_of(job.listed.tasks, job.sample) if job.sample else job.listed.tasks:
            self.check()
            try:
                if finished := self.folder.find_finished(task, self._made_with_for(task)):
                    has_these.add(task.is_clip)
                    yield from self._finish(task, finished)
                else:
                    missing.append(task)
            except (FileError, OSError) as error:
                if isinstance(error, InTheWay) and error.remedy is Remedy.RENEW:
                    has_others |= set() if task.compared else {task.is_clip}
                yield from self._fail(task, error)
        if job.own_settings:  # they are meant to differ
            return missing
        kinds = {task.is_clip: task for task in missing if not task.compared}
        # Most likely an option was forgotten on resuming. A folder that is mixed already goes on.
        if has_others - has_these and kinds.keys() - has_these:
            yield NotBegun(len(missing))
            return []
        settings = {is_clip: self._made_with_for(task) for is_clip, task in kinds.items()}
        if settings and (mixed := mixed_by(self.folder, missing, settings)):
            yield mixed
        return missing

    def _make_missing(self, missing: list[Task]) -> Iterator[Event]:
        done = 0
        yield FilesDone(done, len(missing))
        with closing(self._make(missing)) as news:
            for item in news:
                if isinstance(item, FramesDone):
                    yield item
                    continue
                if self._evidence and item.measures and item.task.kind == "photo":
                    item.measures.update(self._evidence.measures_of(item.task.source))
                try:
                    yield from self._finish(item.task, self.folder.accept(item))
                except (FileError, OSError) as error:
                    yield from self._fail(item.task, error)
                done += 1
                yield FilesDone(done, len(missing))

    def _fit_corrections(self) -> None:
        """Those that several photos share."""
        job, enhancer, check = self.job, self.enhancers.usual, self.check
        if self.settings.consistent:
            from uieplug.jobs.consistent import shared_correction

            manifest = self.folder.manifest
            shared = shared_correction(job.listed, enhancer, job.overwrite, manifest, check)
            self.settings = replace(self.settings, photo_correction=shared)
        if job.save_correction:
            from uieplug.jobs.saving import correction_to_save, save_correction

            correction = correction_to_save(job.listed, self.settings, enhancer, check)
            save_correction(job.save_correction, correction, enhancer, job.listed, self.folder)
            if correction is not self.settings.photo_correction:  # it is the one clip's
                self.settings = replace(self.settings, video_correction=correction)
        if job.survey:
            from uieplug.survey.evidence import Evidence
            from uieplug.survey.plan import plan_survey

            given = self.settings.photo_correction
            self.survey = plan_survey(job.listed, enhancer, job.overwrite, check, given)
            self._evidence = Evidence(self.survey, enhancer)

    def _settings_for(self, task: Task) -> Settings:
        """Raises FileError for a photo that has no place in the survey."""
        settings = shared = self.settings
        if own := self.job.own_settings.get(task.source):
            photos = own.photo_correction or shared.photo_correction
            settings = replace(
                own, photo_correction=photos, video_correction=shared.video_correction
            )
        if self.survey and not task.is_clip:
            return replace(settings, photo_correction=self.survey.correction_of(task.source))
        return settings

    def _made_with_for(self, task: Task) -> MadeWith:
        settings = self._settings_for(task)
        own = task.source if task.source in self.job.own_settings else None
        key = own, task.is_clip, getattr(settings.photo_correction, "survey", None)
        if key not in self._made_with:
            self._made_with[key] = settings.made_with(self.enhancers.of(settings), task.is_clip)
        if task.is_clip and settings.consistent:
            # The correction is fitted to all of them, so a further one makes the result stale.
            chapters = settings.video.recording_of(Path(task.source))
            if len(chapters) > 1:
                return self._made_with[key] | {"chapters": len(chapters)}
        if task.source in self._with_holes:
            return self._made_with[key] | holes_beside(Path(task.source))
        return self._made_with[key]

    def _make(self, tasks: list[Task]) -> Generator[Draft | FramesDone, None, None]:
        """A comparison is made from its finished result, so that the method runs only once."""
        yield from self._make_together([task for task in tasks if not task.compared])
        failed = {failure.source for failure in self._failures}
        yield from self._make_together([t for t in tasks if t.compared and t.source not in failed])

    def _make_together(self, tasks: list[Task]) -> Generator[Draft | FramesDone, None, None]:
        def work_on(task: Task) -> Work:
            draft = self.folder.draft(task, self._made_with_for(task))
            settings = self._settings_for(task)
            return draft, settings, self.enhancers.of(settings)

        if self.job.scheduler and tasks:
            from uieplug.jobs.cluster import make_on_cluster

            yield from make_on_cluster(self.job.scheduler, map(work_on, tasks), self.check)
            return
        by_method = defaultdict[MethodChoice, list[Task]](list)
        for task in tasks:
            by_method[self.job.own_settings.get(task.source, self.settings).edit.method].append(
                task
            )
        for group in by_method.values():
            enhancer = self.enhancers.of(self._settings_for(group[0]))
            yield from make_here(group, work_on, enhancer, self.check)

    def _finish(self, task: Task, finished: Finished) -> Iterator[Event]:
        settings = self._settings_for(task)
        if task.is_clip and settings.video.sample and not finished.is_new:
            yield finished  # it may be the whole clip, with side files to match
            return
        is_resized = self._is_resized(settings)
        try:
            fit = fit_to(task, finished.result, settings.video, settings.edit.framing, is_resized)
            placed = place_side_files(self.folder, task, fit, settings.strip_metadata)
            if not task.compared:
                self.earlier.clear(task, self._made_with_for(task), finished.is_new)
        except (FileError, OSError):
            yield finished
            raise
        self.earlier.kept += placed.outdated
        left_out = (*finished.left_out, *placed.left_out) if finished.is_new else ()
        yield replace(finished, left_out=left_out)
        if placed.written:
            yield SideFilesCopied(task.source, placed.written)

    def _is_resized(self, settings: Settings) -> bool:
        return bool(settings.max_size) or self.enhancers.of(settings).method.scale > 1

    def _fail(self, task: Task, error: FileError | OSError) -> Iterator[Event]:
        self.folder.check()
        remedy = error.remedy if isinstance(error, InTheWay) else None
        failure = Failed(task.source, cause_of(error), remedy)
        if failure not in self._failures:  # a photo with no place in a survey fails twice
            self._failures.add(failure)
            yield failure
