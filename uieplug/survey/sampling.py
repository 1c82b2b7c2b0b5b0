"""Reading a few photos from all over a dive or a survey, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from uieplug.errors import FileError
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photo_threads import photo_threads

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Sampler:
    enhancer: Enhancer
    check: Callable[[], None]
    """It is called before each photo is read, and may stop the work by raising."""
    executor: ThreadPoolExecutor
    size: int

    def one_of_each(
        self, read: Callable[[T], R | None], groups: Iterable[Sequence[T]]
    ) -> Iterator[R | None]:
        """From each group's first photo that gives something. In order, and only a few ahead."""

        def first(group: Sequence[T]) -> R | None:
            for photo in group:
                self.check()
                with suppress(FileError):  # it is named when its own turn comes
                    if (found := read(photo)) is not None:
                        return found
            return None

        pending = deque[Future[R | None]]()
        for group in groups:
            pending.append(self.executor.submit(first, group))
            # A single thread may mean previews of full size, of which only one is held at a time.
            if len(pending) >= 2 * self.size - 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def each(self, read: Callable[[T], R | None], photos: Iterable[T]) -> Iterator[R | None]:
        return self.one_of_each(read, ([photo] for photo in photos))


@contextmanager
def sampling(enhancer: Enhancer, count: int, check: Callable[[], None]) -> Iterator[Sampler]:
    with photo_threads(enhancer, count) as (executor, size):
        yield Sampler(enhancer, check, executor, size)
