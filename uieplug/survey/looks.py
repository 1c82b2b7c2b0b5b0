"""Looking at a few of a survey's photos, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from uieplug.correction import Preview
from uieplug.correction.flat_field import flattening
from uieplug.correction.operators import apply_grid
from uieplug.correction.operators.arrays import Floats
from uieplug.errors import FileError
from uieplug.media.colour.space import ColourSpace
from uieplug.media.photo.formats import read_photo
from uieplug.pipeline import Enhancer
from uieplug.pipeline.photo_threads import photo_threads
from uieplug.pipeline.photos import own_values
from uieplug.pipeline.uniform import colours_and_changes, in_srgb
from uieplug.survey.overlaps import SIDE, View

T = TypeVar("T")
R = TypeVar("R")

COLOURS_A_LOOK = 1024


@dataclass(frozen=True, eq=False)
class Seen:
    preview: Preview
    """In the photo's own values."""
    space: ColourSpace | None


@dataclass(frozen=True)
class Looker:
    """A photo that cannot be read gives None, and is named when its own turn comes."""

    enhancer: Enhancer
    check: Callable[[], None]
    executor: ThreadPoolExecutor
    size: int

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """In order, and only a few ahead."""
        pending = deque[Future[R]]()
        for item in items:
            self.check()
            pending.append(self.executor.submit(work, item))
            if len(pending) >= 2 * self.size:
                yield pending.popleft().result()
        while pending:
            self.check()
            yield pending.popleft().result()

    def view(self, source: str) -> tuple[View, Seen | None] | None:
        try:
            pixels, visible, space = own_values(read_photo(Path(source), SIDE * 3 // 2))
        except FileError:
            return None
        with self.enhancer.running():
            view = View.of(pixels, visible)
        if (self.enhancer.working_size or SIDE + 1) > SIDE:
            return view, None
        return view, Seen(self.enhancer.preview(pixels, visible), space)

    def flattened(self, source: str, fall_off: Floats | None, seen: Seen | None) -> Preview | None:
        """In sRGB, as the method is to see it."""
        if seen is None:
            side = self.enhancer.working_size
            try:
                photo = read_photo(Path(source), side and max(SIDE, side) * 3 // 2)
            except FileError:
                return None
            pixels, visible, space = own_values(photo)
            seen = Seen(self.enhancer.preview(pixels, visible), space)
        if fall_off is None:
            return in_srgb(seen.preview, seen.space)
        with self.enhancer.running():
            flat = apply_grid(np.dstack(tuple(seen.preview.planes)), flattening(fall_off))
            weight = seen.preview.weight  # holes are filled anew, with the flattened colours
            preview = Preview.of(flat, flat.shape[:2], None if weight is None else weight > 0)
            return in_srgb(preview, seen.space)

    def samples(self, preview: Preview) -> Floats | None:
        draws = np.random.RandomState(0)  # its stream is the same in every NumPy
        return colours_and_changes(preview, self.enhancer, draws, COLOURS_A_LOOK)


@contextmanager
def looking(enhancer: Enhancer, count: int, check: Callable[[], None]) -> Iterator[Looker]:
    with photo_threads(enhancer, count) as (executor, size):
        yield Looker(enhancer, check, executor, size)
