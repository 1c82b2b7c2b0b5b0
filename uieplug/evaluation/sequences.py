"""Scoring methods by how well a SLAM system finds the camera's path in their frames.

A set's folder has a subfolder of numbered frames for each sequence, and beside it the true path in
NAME.txt. The system is the user's own function, which this module calls the tracker.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uieplug.data.pairs import read_rgb
from uieplug.data.sets import DataSet, Item, by_stem
from uieplug.errors import FileError, UsageError
from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.sources import ResultSource
from uieplug.files import fingerprint
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo
from uieplug.media.pixels import resize
from uieplug.plugin import MetricSpec
from uieplug.plugin.failures import explained
from uieplug.plugin.scripts import file_and_name, member, running_script

Positions = Mapping[int, ArrayLike]
"""The camera's x, y and z, by the frame's number."""
Tracker = Callable[[dict[int, Path], Path], Positions]
"""Takes the enhanced frames by their numbers, and the folder of the sequence that they are from."""

METRIC = "ate"


def find_sequences(where: str) -> DataSet:
    found = DataSet()
    for folder in sorted(Path(where).glob("[!.]*/")):
        if (truth := folder.with_name(f"{folder.name}.txt")).is_file():
            found.items.append(Item(folder.name, folder, truth))
        else:
            found.problems.append(f"{folder}: it lacks its true path, {truth}")
    if not (found.items or found.problems):
        raise FileError(f"there is no folder of frames in {where}")
    return found


def tracking_error(tracker: str) -> MetricSpec:
    """The one metric of a set of sequences. What it builds is the tracker."""
    if not (found := file_and_name(tracker)):
        raise UsageError(f"a tracker is FILE.py:name, not {tracker!r}")
    summary = "The absolute trajectory error's RMS, in the true path's units"
    return MetricSpec(
        METRIC, summary, partial(_load, *found), better="lower", revision=fingerprint(found[0])
    )


def _load(path: Path, name: str) -> Tracker:
    with running_script(path) as (module, _):
        return member(module, name)


def score_sequences(
    evaluation: Evaluation,
    items: Iterable[Item],
    sources: Mapping[str, Sequence[ResultSource]],
    track: Callable[..., Positions],
) -> None:
    """Fills in what `evaluation` lacks. A sequence in which the tracker is lost has no score."""

    def score(item: Item, source: ResultSource, run: MethodScores) -> None:
        assert item.reference
        truth = read_path(item.reference)
        with TemporaryDirectory(prefix="uieplug-frames-") as folder:
            frames = {}
            for number, path in _frames(item.raw).items():
                raw = read_rgb(path)
                result, _ = source.result(item, resize(raw, *size) if size else raw)
                frames[number] = Path(folder, f"{number:08}.png")
                frames[number].write_bytes(encode_photo(Photo(result), ".png"))
            known = {number: truth[number] for number in truth.keys() & frames.keys()}
            if not known:
                raise FileError(
                    f"no line of {item.reference} starts with one of its frames' numbers"
                )
            run.images[item.name] = {METRIC: aligned_error(track(frames, item.raw), known)}

    size = evaluation.size
    for item in items:
        for key, seeds in sources.items():
            for source, run in zip(seeds, evaluation.entries[key].runs, strict=True):
                try:
                    if METRIC not in run.images.get(item.name, ()):
                        score(item, source, run)
                except Exception as error:  # the tracker may raise anything
                    evaluation.complain(f"{item.name}, for {key}: {explained(error)}")
    for entry in evaluation.entries.values():
        entry.average_seeds()


def _frames(folder: Path) -> dict[int, Path]:
    """By the last number in their names."""
    frames: dict[int, Path] = {}
    for path in (path for paths in by_stem(folder).values() for path in paths):
        digits = re.findall("[0-9]+", path.stem)
        if not digits or frames.setdefault(int(digits[-1]), path) != path:
            raise FileError(f"{path} needs a frame's number of its own in its name")
    return dict(sorted(frames.items()))


def read_path(path: Path) -> Positions:
    """Each line starts with a frame's number, x, y and z, as in Aqualoc's files."""
    try:
        table = np.loadtxt(path, usecols=range(4), ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise FileError(
            f"{path} must be UTF-8 text, with a frame's number, x, y and z on each line "
            f"and spaces between them ({error})"
        ) from None
    if (table[:, 0] % 1).any() or not np.isfinite(table).all():
        raise FileError(f"in {path}, each line needs a frame's whole number and a finite position")
    return {int(row[0]): row[1:] for row in table}


def aligned_error(found: Positions, truth: Positions) -> float | None:
    """The RMS distance after the best similarity, since one camera cannot tell the scale.

    None if they share under half of the true path's frames, since a few places fit any path.
    """
    shared = sorted(found.keys() & truth.keys())
    if len(shared) < max(4, len(truth) / 2):
        return None

    def centred(path: Positions) -> NDArray[np.float64]:
        points = np.array([path[number] for number in shared], float)
        return points - points.mean(0)

    ours, theirs = centred(found), centred(truth)
    if not ours.any():
        return None
    left, spread, right = np.linalg.svd(ours.T @ theirs)  # Umeyama's solution
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    fitted = ours @ (left * signs) @ right * (spread @ signs) / (ours**2).sum()
    return float(np.sqrt(((fitted - theirs) ** 2).sum(1).mean()))
