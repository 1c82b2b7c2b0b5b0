"""An export's own process, which runs the job that `enhance` runs.

A job sets the number of threads for its whole process, and a clip's bytes depend on that number.
Apart from the server it also gives way to the page's pictures, and may run out of memory alone.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path

from uieplug.errors import UieplugError, cause_of
from uieplug.jobs.run import Job, run
from uieplug.jobs.settings import Settings
from uieplug.outputs.events import Event, Failed
from uieplug.outputs.manifest import MadeWith
from uieplug.outputs.tasks import list_tasks
from uieplug.pipeline.edit import Edit
from uieplug.studio.choices import Sharing
from uieplug.studio.exporting.renewing import costs_nothing
from uieplug.studio.library import Library, LibraryFile
from uieplug.studio.methods import Methods, installed

NICENESS = 5


@dataclass(frozen=True)
class ExportOrder:
    folder: Path
    out: Path
    edits: dict[LibraryFile, Edit]
    sharing: Sharing
    is_confirmed: bool = False
    """The user has agreed to replace results that are larger, or that only `enhance` can make."""


def work(order: ExportOrder, studio: Connection) -> None:
    """Sends each event, and last None or else why it all failed. Any word back cancels it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the studio to pass on
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
    cancel = threading.Event()

    def listen() -> None:
        with suppress(EOFError, OSError):  # the studio was killed
            studio.recv()
        cancel.set()

    threading.Thread(target=listen, daemon=True).start()
    error = None
    try:
        for event in _events(order, cancel):
            studio.send(event)
    except Exception as caught:
        error = cause_of(caught)
    with suppress(OSError):
        studio.send(error)


def _events(order: ExportOrder, cancel: threading.Event) -> Iterator[Event]:
    library, sharing = Library(order.folder, order.out), order.sharing
    settings: dict[str, Settings] = {}
    for item, edit in order.edits.items():
        source = str(order.folder / item.name)
        try:
            library.source(item)
            settings[source] = _settings(edit, sharing)
        except (UieplugError, OSError) as error:
            yield Failed(source, cause_of(error))

    # Of the whole folder, since a result's name can depend on its neighbours'.
    out = order.out / (sharing.subfolder or "")
    listed = list_tasks([order.folder], out, sharing.format, compare=False, out_is_folder=True)
    tasks = [task for task in listed.tasks if task.source in settings]
    for source in settings.keys() - {task.source for task in tasks}:
        yield Failed(source, "it is no longer among the folder's inputs")
    listed = replace(listed, tasks=tasks, problems=[], passed_over=[])
    methods = Methods()

    def renew(then: MadeWith, now: MadeWith) -> bool:
        return order.is_confirmed or costs_nothing(methods, then, now)

    usual = _settings(Edit(), sharing)
    job = Job(listed, usual, own_settings=settings, renew=renew if sharing.renew else None)
    with closing(run(job, cancel=cancel)) as events:
        yield from events


def _settings(edit: Edit, sharing: Sharing) -> Settings:
    settings = Settings(installed(edit), strip_metadata=sharing.strip_metadata)
    return settings.for_sharing(max_size=sharing.max_size, quality=sharing.quality)
