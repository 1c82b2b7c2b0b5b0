"""Making batches in worker processes, which share one copy of the cached pictures."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from uieplug.media.pixels import Pixels
from uieplug.training.batches import Batches, use_one_thread


@dataclass(frozen=True)
class MappedPictures:
    """A sample's pictures in a file, whose pages the system keeps once for all processes."""

    path: Path
    offset: int
    shape: tuple[int, ...]

    def __iter__(self) -> Iterator[Pixels]:
        return iter(np.asarray(np.memmap(self.path, np.uint8, "r", self.offset, self.shape)))


@contextmanager
def loading(
    batches: Batches, steps: range, workers: int, cache: Path, pinned: bool
) -> Iterator[DataLoader[Any]]:
    """A forked worker shares its parent's memory. Any other would be sent a copy of it."""
    try:
        if workers and multiprocessing.get_start_method() != "fork":
            _move_to_file(batches, cache)
        yield DataLoader(
            batches,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            pin_memory=pinned,
            worker_init_fn=use_one_thread,
        )
    finally:
        with suppress(OSError):  # there is none, or Windows holds it for a worker that is ending
            cache.unlink()


def _move_to_file(batches: Batches, path: Path) -> None:
    with path.open("wb") as file:
        for sample in (sample for pool in batches.pools.values() for sample in pool):
            if isinstance(sample.kept, list):
                pictures = np.stack(sample.kept)
                sample.kept = MappedPictures(path, file.tell(), pictures.shape)
                file.write(pictures.data)
