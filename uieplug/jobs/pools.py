"""Making drafts in other threads, and stopping them."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from queue import SimpleQueue

from uieplug.jobs.making import make
from uieplug.jobs.reading import is_reading_ahead
from uieplug.jobs.settings import Settings
from uieplug.outputs.events import FramesDone
from uieplug.outputs.folder import Draft
from uieplug.outputs.tasks import Task
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photo_threads import photo_threads

Work = tuple[Draft, Settings, Enhancer]
"""The arguments of `make`."""


class Interrupt(BaseException):
    """A run's `check` raises it to end the run. Like Ctrl-C, it is no input's failure."""


def make_here(
    tasks: list[Task],
    work_on: Callable[[Task], Work],
    enhancer: Enhancer,
    check: Callable[[], None],
) -> Iterator[Draft | FramesDone]:
    """The photos side by side, and then the clips in turn: one clip keeps all cores busy."""
    photos = [task for task in tasks if not task.is_clip]
    with photo_threads(enhancer, len(photos)) as (executor, size), ThreadPoolExecutor(1) as aside:
        if photos and not is_reading_ahead():  # beside the first photo, which meets any error again
            aside.submit(enhancer.network.warm_up)
        # Any error is tried again, since some codecs report a lack of memory as damage.
        retried = (Exception,) if size > 1 else ()
        yield from work_through(
            map(work_on, photos),
            lambda work: executor.submit(make, *work),
            lambda: size,
            retried,
            check,
        )
    for task in tasks:
        if task.is_clip:
            yield from _make_clip(work_on(task), check)


def work_through(
    waiting: Iterator[Work],
    submit: Callable[[Work], "Future[Draft]"],
    size: Callable[[], int],
    retried: tuple[type[Exception], ...],
    check: Callable[[], None],
) -> Iterator[Draft]:
    """In the order of finishing. Few are handed out at a time, so memory stays level.

    A photo that fails with a `retried` error may only have lacked the others' memory, so it is
    tried once more alone.
    """
    pending, crowded_out, alone = dict[Future[Draft], Work](), list[Work](), None
    while True:
        room = max(0, 2 * size() - len(pending))  # it raises if the cluster has gone
        if crowded_out and not pending:
            alone = submit(crowded_out[0])
            pending[alone] = crowded_out[0]
        for work in islice(waiting, 0 if crowded_out else room):
            check()
            pending[submit(work)] = work
        if not pending:
            return
        check()
        for future in wait(pending, timeout=1, return_when=FIRST_COMPLETED).done:
            work = pending.pop(future)
            try:
                draft = future.result()
            except Exception as error:  # the cluster has given up on it
                size()
                draft = replace(work[0], error=error)
            if future is alone:
                crowded_out.pop(0)
            elif isinstance(draft.error, retried) and draft.task.kind != "video":
                crowded_out.append(work)
                continue
            yield draft


def _make_clip(work: Work, check: Callable[[], None]) -> Generator[Draft | FramesDone, None, None]:
    """In a thread of its own, so that its progress can be yielded while it goes on."""
    news, is_wanted = SimpleQueue[FramesDone | None](), True

    def progress(done: int, total: int | None) -> None:
        check()
        if not is_wanted:
            raise Interrupt
        news.put(FramesDone(work[0].task.name, done, total))

    check()
    with ThreadPoolExecutor(1) as executor:
        try:
            future = executor.submit(make, *work, progress)
            future.add_done_callback(lambda _: news.put(None))
            while frames := news.get():
                yield frames
        finally:
            is_wanted = False
    yield future.result()
