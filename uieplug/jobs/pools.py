"""Handing orders to workers in other threads, and stopping them."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from queue import SimpleQueue
from typing import TypeVar

from uieplug.jobs.worker import Order, Outcome, Worker
from uieplug.outputs.events import FramesDone
from uieplug.pipeline.photo_threads import photo_threads

T = TypeVar("T")


class Interrupt(BaseException):
    """A run's `check` raises it to end the run. Like Ctrl-C, it is no input's failure."""


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Order], "Future[Outcome]"]
    size: Callable[[], int]
    may_fit_alone: Callable[[str], bool]
    """Whether a photo that failed with this error may only have lacked the others' memory."""

    def work_through(
        self, orders: Iterable[tuple[T, Order]], check: Callable[[], None]
    ) -> Iterator[tuple[T, Order, Outcome]]:
        """In the order of finishing. Few are handed out at a time, so memory stays level."""
        waiting, crowded_out = iter(orders), list[tuple[T, Order]]()
        while True:
            for key, order, outcome in self._side_by_side(waiting, check, lambda: not crowded_out):
                if outcome.error and order.kind != "video" and self.may_fit_alone(outcome.error):
                    crowded_out.append((key, order))
                else:
                    yield key, order, outcome
            if not crowded_out:
                return
            while crowded_out:
                yield from self._side_by_side(iter([crowded_out.pop(0)]), check, lambda: True)

    def _side_by_side(
        self,
        waiting: Iterator[tuple[T, Order]],
        check: Callable[[], None],
        may_start: Callable[[], bool],
    ) -> Iterator[tuple[T, Order, Outcome]]:
        """Until none is in hand, and no other is waiting or may start."""
        pending = dict[Future[Outcome], tuple[T, Order]]()
        while True:
            room = max(0, 2 * self.size() - len(pending))
            for key, order in islice(waiting, room if may_start() else 0):
                check()
                pending[self.submit(order)] = key, order
            if not pending:
                return
            check()
            for future in wait(pending, timeout=1, return_when=FIRST_COMPLETED).done:
                try:
                    outcome = future.result()
                except Exception as error:  # the cluster has given up on it
                    self.size()  # or is gone, which this raises as the whole run's failure
                    outcome = Outcome(error=f"{type(error).__name__}: {error}")
                yield *pending.pop(future), outcome


@contextmanager
def local_pool(worker: Worker, count: int) -> Iterator[Pool]:
    with photo_threads(worker.enhancer, count) as (executor, size), ThreadPoolExecutor(1) as aside:
        if count:  # while the first photo is decoded, which meets any error again
            aside.submit(worker.enhancer.network.warm_up)
        # Any error will do: some codecs report a lack of memory as damage.
        yield Pool(
            lambda order: executor.submit(worker.make, order), lambda: size, lambda _: size > 1
        )


def make_clip(
    worker: Worker, order: Order, name: str, check: Callable[[], None]
) -> Generator[FramesDone, None, Outcome]:
    """In a thread of its own, so that its progress can be yielded while it goes on."""
    news, is_wanted = SimpleQueue[FramesDone | None](), True

    def progress(done: int, total: int | None) -> None:
        check()
        if not is_wanted:
            raise Interrupt
        news.put(FramesDone(name, done, total))

    check()
    with ThreadPoolExecutor(1) as executor:
        try:
            future = executor.submit(worker.make, order, progress)
            future.add_done_callback(lambda _: news.put(None))
            while frames := news.get():
                yield frames
        finally:
            is_wanted = False
    return future.result()
