"""Which worker makes which result, where inputs have settings of their own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from uieplug.errors import UsageError
from uieplug.jobs.worker import ADJUSTMENTS, Settings, Worker
from uieplug.outputs.manifest import MadeWith
from uieplug.outputs.resuming import made_with_by
from uieplug.outputs.tasks import Task
from uieplug.pipeline import load

if TYPE_CHECKING:
    from uieplug.correction.survey import SurveyCorrection
    from uieplug.survey.plan import Survey


class Assignments:
    """Loads each method once. Strength, Grade and the rest need no loading."""

    def __init__(
        self, usual: Worker, own_settings: Mapping[str, Settings], survey: "Survey | None" = None
    ) -> None:
        self._usual, self._own, self._survey = usual, dict[str, Settings](), survey
        self._loaded = {_method_of(usual.settings): usual}
        self._made_with: dict[tuple[str | None, bool, str | None], MadeWith] = {}
        shared = usual.settings
        for source, own in own_settings.items():
            if (own.strip_metadata, own.consistent) != (shared.strip_metadata, shared.consistent):
                raise UsageError("--strip-metadata and --consistent hold for all of a job's files")
            self._own[source] = replace(
                own,
                photo_correction=shared.photo_correction,
                video_correction=shared.video_correction,
            )

    def own_settings(self, task: Task) -> Settings | None:
        own = self._own.get(task.source)
        if correction := self._surveyed(task):
            return replace(own or self._usual.settings, photo_correction=correction)
        return own

    def worker(self, task: Task) -> Worker:
        own = self.own_settings(task)
        return self._with_method(own).with_settings(own)

    def made_with(self, task: Task) -> MadeWith:
        """Raises FileError for a photo that has no place in the survey."""
        source, surveyed = task.source if task.source in self._own else None, self._surveyed(task)
        key = source, task.is_clip, surveyed.survey if surveyed else None
        if key not in self._made_with:
            self._made_with[key] = made_with_by(self.worker(task), task.is_clip)
        return self._made_with[key]

    def by_method(self, tasks: Iterable[Task]) -> Iterator[tuple[Worker, list[Task]]]:
        """A worker can make all of its tasks, given each one's own settings with the order."""
        groups = defaultdict[int, list[Task]](list)
        for task in tasks:
            groups[id(self._with_method(self._own.get(task.source)))].append(task)
        return ((each, groups[id(each)]) for each in self._loaded.values() if id(each) in groups)

    def _surveyed(self, task: Task) -> "SurveyCorrection | None":
        return None if task.is_clip or not self._survey else self._survey.correction_of(task.source)

    def _with_method(self, settings: Settings | None) -> Worker:
        if settings is None:
            return self._usual
        if (method := _method_of(settings)) not in self._loaded:
            self._loaded[method] = Worker(load(**settings.method), settings)
        return self._loaded[method]


def _method_of(settings: Settings) -> str:
    return repr(sorted(each for each in settings.method.items() if each[0] not in ADJUSTMENTS))
