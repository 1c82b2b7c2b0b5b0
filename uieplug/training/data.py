"""Reads and checks every picture before the first step."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import torch

from uieplug.data.pairs import read_training_pair
from uieplug.data.sets import TRAINING_PARTS, Item, find_set
from uieplug.errors import FileError
from uieplug.media.pixels import Pixels, resize

THUMBNAIL_SIDE = 16
SAME_PICTURE = 2  # levels by which a resized or re-saved copy's thumbnail may differ

Label = Callable[[Path, Pixels], Pixels]
"""From a photo's file and its pixels to its `Sample.scene`."""


@dataclass
class Sample:
    item: Item
    shorter_side: int
    """Larger pictures are shrunk to this: no crop will need more."""
    thumbnails: Pixels
    kept: Iterable[Pixels] | None
    scene: Pixels | None = None
    """float32 (h, w, 2): water and distance, at any small size."""

    def pictures(self) -> list[Pixels]:
        """The raw picture, and its reference if it has one."""
        return [*self.kept] if self.kept else _read(self.item, self.shorter_side)


class SampleReader:
    """Keeps decoded pictures in memory while there is room, and notes what is wrong with any."""

    def __init__(self, processes: int) -> None:
        self.problems: list[str] = []
        self._room = psutil.virtual_memory().available // (3 * processes)

    def load(
        self, sets: Sequence[str], shorter_side: int, label: Label | None = None
    ) -> list[Sample]:
        def load_one(item: Item) -> Sample | str:
            try:
                pictures = _read(item, shorter_side)
                scene = label(item.raw, pictures[0]) if label else None
            except FileError as error:
                return str(error)
            thumbnails = np.stack([resize(p, THUMBNAIL_SIDE, THUMBNAIL_SIDE) for p in pictures])
            self._room -= sum(picture.nbytes for picture in pictures)
            kept = pictures if self._room > 0 else None
            return Sample(item, shorter_side, thumbnails, kept, scene)

        found = [find_set(where, within=TRAINING_PARTS) for where in sets]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            # A set that is named twice counts twice, and is still held once.
            items = [item for each in found for item in each.items]
            once = dict(
                zip(dict.fromkeys(items), pool.map(load_one, dict.fromkeys(items)), strict=True)
            )
        loaded = [once[item] for item in items]
        self.problems += [problem for each in found for problem in each.problems]
        self.problems += [result for result in once.values() if isinstance(result, str)]
        return [result for result in loaded if isinstance(result, Sample)]

    def without_leaks(self, training: list[Sample], validation: list[Sample]) -> list[Sample]:
        """The training samples whose raw picture is not also in the validation set."""
        if not (training and validation):
            return training
        ours, theirs = (
            torch.from_numpy(np.stack([s.thumbnails[0].ravel() for s in samples])).float()
            for samples in (training, validation)
        )
        distances, nearest = torch.cdist(ours, theirs, p=float("inf")).min(dim=1)
        kept = []
        for sample, distance, index in zip(training, distances, nearest, strict=True):
            if distance > SAME_PICTURE:
                kept.append(sample)
            else:
                twin = validation[index].item.raw
                self.problems.append(
                    f"{sample.item.raw}: it is also in the validation set, as {twin}"
                )
        return kept


def fingerprint(*groups: Sequence[Sample]) -> str:
    """Changes when the pictures do, but not when their folder moves."""
    digest = hashlib.sha256()
    for group in groups:
        digest.update(len(group).to_bytes(8))
        for sample in group:
            digest.update(sample.thumbnails.tobytes())
    return digest.hexdigest()[:16]


def _read(item: Item, shorter_side: int) -> list[Pixels]:
    pictures = read_training_pair(item)
    height, width, _ = pictures[0].shape
    scale = shorter_side / min(height, width)
    if scale >= 1:
        return pictures
    return [resize(picture, round(width * scale), round(height * scale)) for picture in pictures]
