"""What has been fitted for a folder. It is kept, so that the page and every export agree."""

import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from uieplug.correction.uniform import UniformCorrection
from uieplug.errors import FileError
from uieplug.files import hash_of, make_folder, states_of
from uieplug.media.folders import STATE_FOLDER
from uieplug.outputs.events import Event
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import Steadiness
from uieplug.studio.library import SourceFile
from uieplug.studio.methods import Methods

if TYPE_CHECKING:
    from uieplug.survey.record import SurveyRecord

FITS = Path(STATE_FOLDER, "fits")
FILE_NAMES = {"dive": "correction.json", "survey": "survey.safetensors"}


@dataclass(frozen=True)
class FolderFit:
    folder: Path
    steadiness: Steadiness
    store: Path
    """It stands for the output folder, in which `enhance` would keep just one such fit."""

    @property
    def path(self) -> Path:
        return self.store / STATE_FOLDER / FILE_NAMES[self.steadiness.kind]

    @property
    def version(self) -> str:
        """Changes with what it gives."""
        return hash_of(repr((self.store, states_of([self.path]))))

    def with_method(self, edit: Edit) -> Edit:
        return replace(edit, method=Edit.from_dict({"method": self.steadiness.method}).method)

    def correction_of(self, source: SourceFile) -> UniformCorrection:
        """For a photo. Raises FileError if it has none, or none yet."""
        if not self.path.exists():
            raise FileError("no photo of its folder could be read")
        state = states_of([self.path])
        if self.steadiness.kind == "dive":
            return _dive(self.path, state)
        return _in_survey(self.path, state, source)

    def make(self, photos: Collection[Path], cancel: threading.Event) -> Iterator[Event]:
        """As `enhance` does on this folder. A dive keeps its fit, and a survey adds new photos."""
        from filelock import FileLock, Timeout

        from uieplug.jobs.consistent import shared_correction
        from uieplug.jobs.pools import Interrupt
        from uieplug.outputs.events import Cancelled
        from uieplug.outputs.manifest import Manifest, manifest_of
        from uieplug.outputs.tasks import list_tasks
        from uieplug.survey.plan import plan_survey

        def check() -> None:
            if cancel.is_set():
                raise Interrupt

        def locked() -> AbstractContextManager[object]:
            """An export waits here for the fit that the page has begun."""
            while True:
                check()
                with suppress(Timeout):
                    return FileLock(self.store / "lock").acquire(timeout=0.2)

        listed = list_tasks([self.folder], self.store, None, compare=False, out_is_folder=True)
        listed.tasks = [task for task in listed.tasks if Path(task.source) in photos]
        enhancer = Methods().for_edit(self.with_method(Edit()))
        make_folder(self.path.parent)
        try:
            with locked():
                if self.steadiness.kind == "survey":
                    plan_survey(listed, enhancer, True, check)
                elif not self.path.exists():
                    shared_correction(
                        listed, enhancer, True, Manifest(manifest_of(self.store)), check
                    )
        except Interrupt:
            yield Cancelled()


def digests_in(out: Path) -> set[str]:
    """What manifests know the corrections by that the studio has fitted for this output folder."""
    from uieplug.correction.storage import digest_of

    digests = set[str]()
    for path in (out / FITS).glob(f"*/{STATE_FOLDER}/*"):
        with suppress(FileError):
            if path.name == FILE_NAMES["dive"]:
                digests.add(digest_of(_dive(path, states_of([path]))))
            elif path.name == FILE_NAMES["survey"]:
                batches = _record(path, states_of([path])).batches
                digests.update(batch.facts.digest for batch in batches)
    return digests


# Each takes its file's state, so that a file that has changed is read again.


@lru_cache(maxsize=64)
def _dive(path: Path, state: object) -> UniformCorrection:
    from uieplug.correction.storage import read_correction

    return read_correction(path)


@lru_cache(maxsize=8)
def _record(path: Path, state: object) -> "SurveyRecord":
    from uieplug.survey.record import SurveyRecord

    return SurveyRecord.read(path)


@lru_cache(maxsize=64)
def _in_survey(path: Path, state: object, source: SourceFile) -> UniformCorrection:
    from uieplug.survey.plan import Survey
    from uieplug.survey.record import id_of

    record, name = _record(path, state), str(source.path)
    rows = record.rows_of(np.array([id_of(name)], np.uint64))
    return Survey(record, [name], rows, None).correction_of(name)
