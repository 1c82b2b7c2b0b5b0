"""Which camera took each of a survey's photos, in what order, and where it paused."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from uieplug.errors import FileError
from uieplug.files import hash_of
from uieplug.media.folders import natural_order
from uieplug.media.photo.capture import capture_of

LEAST_GAP, GAP_IN_INTERVALS = 120, 10  # a long gap is longer than both

Stretch = NDArray[np.intp]
"""Indexes of photos, in order of capture."""


def cameras_and_sizes(
    sources: Sequence[str], check: Callable[[], None]
) -> tuple[dict[str, list[Stretch]], NDArray[np.int64]]:
    """Each camera's stretches, under a hash, and each photo's width and height.

    What is no photo is in no stretch, and is named when its turn comes.
    """
    seconds, sizes = np.full(len(sources), np.nan), np.zeros((len(sources), 2), np.int64)
    groups = defaultdict[object, defaultdict[str, list[int]]](lambda: defaultdict(list))
    for index, source in enumerate(sources):
        check()
        with suppress(FileError):
            capture, folder = capture_of(Path(source)), Path(source).absolute().parent
            seconds[index] = np.nan if capture.seconds is None else capture.seconds
            # Without a clock, only their folders tell a rig's left camera from its right.
            place = folder.name if capture.seconds is None else None
            groups[capture.camera, place][str(folder)].append(index)
            sizes[index] = capture.size

    def by_name(indexes: list[int]) -> Stretch:
        return np.array(sorted(indexes, key=lambda index: natural_order(sources[index])))

    cameras = {}
    for key, folders in groups.items():
        runs = [by_name(folders[name]) for name in sorted(folders, key=natural_order)]
        if np.isnan(seconds[runs[0][0]]):
            cameras[hash_of(ascii((key, 0)))] = runs
            continue
        for number, photos in enumerate(_one_at_a_time(runs, seconds)):
            cameras[hash_of(ascii((key, number)))] = _split_at_gaps(photos, seconds)
    return cameras, sizes


def _one_at_a_time(folders: list[Stretch], seconds: NDArray[np.float64]) -> Iterator[Stretch]:
    """Folders that were filled at the same time are those of two cameras of one model."""
    cameras: list[list[Stretch]] = []
    for folder in sorted(folders, key=lambda photos: seconds[photos].min()):
        start = seconds[folder].min()
        free = (camera for camera in cameras if seconds[camera[-1]].max() <= start)
        if (camera := next(free, None)) is None:
            cameras.append(camera := [])
        camera.append(folder)
    return map(np.concatenate, cameras)


def _split_at_gaps(photos: Stretch, seconds: NDArray[np.float64]) -> list[Stretch]:
    photos = photos[np.argsort(seconds[photos], kind="stable")]
    intervals = np.diff(seconds[photos])
    usual = np.sort(intervals)[(len(intervals) - 1) // 2] if len(intervals) > 1 else 0
    return np.split(
        photos, 1 + np.flatnonzero(intervals > max(LEAST_GAP, GAP_IN_INTERVALS * usual))
    )
