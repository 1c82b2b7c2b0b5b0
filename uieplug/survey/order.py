"""Which camera took each of a survey's photos, in what order, and where it paused."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uieplug.errors import FileError
from uieplug.files import hash_of
from uieplug.media.folders import natural_order
from uieplug.media.photo.capture import capture_of

LEAST_GAP, GAP_IN_INTERVALS = 120, 10  # a long gap is longer than both
SURFACE_INTERVAL = 1800  # seconds, in which the lamps may have been moved
LEAST_DIVE = 6  # photos; several shorter ones in a row are a drop camera's stations

Stretch = NDArray[np.intp]
"""Indexes of photos, in order of capture."""


class SurveyDive(NamedTuple):
    camera: str
    """A hash."""
    stretches: list[Stretch]


class Captures(NamedTuple):
    dives: list[SurveyDive]
    """What is no photo is in none, and is named when its turn comes."""
    sizes: NDArray[np.int64]
    """Each photo's width and height."""
    exposures: NDArray[np.float64]
    """Each photo's by its EXIF, or NaN."""


def captures_of(sources: Sequence[str], check: Callable[[], None]) -> Captures:
    seconds, exposures = np.full((2, len(sources)), np.nan)
    sizes = np.zeros((len(sources), 2), np.int64)
    groups = defaultdict[object, defaultdict[str, list[int]]](lambda: defaultdict(list))
    for index, source in enumerate(sources):
        check()
        with suppress(FileError):
            capture, folder = capture_of(Path(source)), Path(source).absolute().parent
            seconds[index] = np.nan if capture.seconds is None else capture.seconds
            # Without a clock, only their folders tell a rig's left camera from its right.
            place = folder.name if capture.seconds is None else None
            groups[capture.camera, place][str(folder)].append(index)
            sizes[index], exposures[index] = capture.size, capture.exposure or np.nan

    def by_name(indexes: list[int]) -> Stretch:
        return np.array(sorted(indexes, key=lambda index: natural_order(sources[index])))

    dives = list[SurveyDive]()
    for key, folders in groups.items():
        runs = [by_name(folders[name]) for name in sorted(folders, key=natural_order)]
        if np.isnan(seconds[runs[0][0]]):
            dives += (SurveyDive(hash_of(ascii((key, 0))), [run]) for run in runs)
            continue
        for number, photos in enumerate(_one_at_a_time(runs, seconds)):
            found = _dives(_split_at_gaps(photos, seconds), seconds)
            dives += (SurveyDive(hash_of(ascii((key, number))), each) for each in found)
    return Captures(dives, sizes, exposures)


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


def _dives(stretches: list[Stretch], seconds: NDArray[np.float64]) -> list[list[Stretch]]:
    dives: list[list[Stretch]] = []
    for stretch in stretches:
        if not dives or seconds[stretch[0]] - seconds[dives[-1][-1][-1]] > SURFACE_INTERVAL:
            dives.append([])
        dives[-1].append(stretch)
    joined, follows_station = list[list[Stretch]](), False
    for dive in dives:
        is_station = sum(map(len, dive)) < LEAST_DIVE
        if not (is_station and follows_station):
            joined.append([])
        joined[-1] += dive
        follows_station = is_station
    return joined
