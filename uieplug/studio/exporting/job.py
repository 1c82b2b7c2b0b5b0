"""What an export does in its own process: the job that `enhance` runs."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from uieplug.errors import UieplugError, cause_of
from uieplug.jobs.run import Job, run
from uieplug.jobs.settings import Settings
from uieplug.outputs.events import Cancelled, Event, Failed
from uieplug.outputs.manifest import MadeWith
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import Sharing
from uieplug.studio.exporting.renewing import costs_nothing, settings_of, shared_as
from uieplug.studio.library import Library, LibraryFile
from uieplug.studio.methods import Methods
from uieplug.studio.steady.fits import FolderFit, digests_in


@dataclass(frozen=True)
class ExportOrder:
    folder: Path
    out: Path
    edits: dict[LibraryFile, tuple[Edit, FolderFit | None]]
    photos: dict[FolderFit, set[Path]]
    """All that each of those fits is for, whether they are exported now or not."""
    sharing: Sharing
    encoder: str | None
    is_confirmed: bool = False
    """The user has agreed to replace results that are larger, or that only `enhance` can make."""


def export(order: ExportOrder, cancel: threading.Event) -> Iterator[Event]:
    for needed, photos in order.photos.items():
        if list(needed.make(photos, cancel)):
            yield Cancelled()
            return
    library, sharing = Library(order.folder, order.out), order.sharing
    settings: dict[str, Settings] = {}
    for item, (edit, fit) in order.edits.items():
        source = str(order.folder / item.name)
        try:
            own = settings_of(library.source(item), edit, fit)
            settings[source] = shared_as(own, sharing, order.encoder)
        except (UieplugError, OSError) as error:
            yield Failed(source, cause_of(error))

    # Of the whole folder, since a result's name can depend on its neighbours'.
    out = order.out / (sharing.subfolder or "")
    listed = list_tasks([order.folder], out, sharing.format, compare=False, out_is_folder=True)
    tasks = [task for task in listed.tasks if task.source in settings]
    for source in settings.keys() - {task.source for task in tasks}:
        yield Failed(source, "it is no longer among the folder's inputs")
    listed = replace(listed, tasks=tasks, problems=[], passed_over=[], project_files=[])
    methods, own_fits = Methods(), digests_in(order.out)

    def renew(then: MadeWith, now: MadeWith) -> bool:
        return order.is_confirmed or costs_nothing(methods, own_fits, then, now)

    usual = shared_as(Settings(), sharing, order.encoder)
    job = Job(listed, usual, own_settings=settings, renew=renew if sharing.renew else None)
    with closing(run(job, cancel=cancel)) as events:
        yield from events
