"""Each step's batch, as a function of the seed and the step alone: so a run resumes exactly."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from uieplug.data import scenes
from uieplug.errors import UsageError
from uieplug.media.pixels import Pixels
from uieplug.plugin import Batch, Source
from uieplug.plugin.options import Options
from uieplug.training.data import Sample

# (height, width) as multiples of the `size` setting: mostly what previews have, sometimes less.
SHAPES = (
    (1, 1),
    (1, 1),
    (0.875, 1.125),
    (1.125, 0.875),
    (0.75, 1.3125),
    (1.3125, 0.75),
    (0.5, 0.5),
)


class Batches(Dataset[list[Tensor]]):
    def __init__(
        self,
        pools: Mapping[Source, Sequence[Sample]],
        settings: Options,
        size_multiple: int,
        seed: int,
        rank: int = 0,
        processes: int = 1,
    ) -> None:
        self.pools = {source: pool for source, pool in pools.items() if pool}
        shares = np.array([settings[f"share_{source.name.lower()}"] for source in self.pools])
        if shares.min() < 0 or shares.sum() <= 0:
            names = ", ".join(f"share_{source.name.lower()}" for source in self.pools)
            raise UsageError(f"this data needs a share above 0, and none below, among: {names}")
        self.shares = shares / shares.sum()
        self.has_scenes = any(pool[0].scene is not None for pool in self.pools.values())
        self.settings, self.size_multiple = settings, size_multiple
        self.seed, self.rank, self.processes = seed, rank, processes

    def __getitem__(self, step: int) -> list[Tensor]:
        """uint8 (2, N, H, W, 3) of raw and reference pictures, their sources, and any labels."""
        count, shared = self.settings["batch_size"], np.random.default_rng([self.seed, 0, step])
        shape = SHAPES[shared.integers(len(SHAPES))] if self.settings["vary_size"] else (1, 1)
        height, width = (
            math.ceil(length * side / self.size_multiple) * self.size_multiple
            for length, side in zip(sides(self.settings), shape, strict=True)
        )
        pairs, sources, labels = [], [], []
        for number in range(step * count + self.rank, (step + 1) * count, self.processes):
            rng = np.random.default_rng([self.seed, 1, number])
            source = Source(rng.choice(list(self.pools), p=self.shares))
            pool = self.pools[source]
            epoch, place = divmod(number, len(pool))
            sample = pool[_shuffled(len(pool), self.seed, epoch)[place]]
            pictures = sample.pictures()
            if sample.scene is not None:
                pictures = [*pictures, cv2.resize(sample.scene, pictures[0].shape[1::-1])]
            pictures = self._view(pictures, height, width, rng)
            if self.has_scenes:
                is_labelled = sample.scene is not None
                labels.append(pictures.pop() if is_labelled else np.zeros((height, width, 2), "f4"))
            if source is Source.SIMULATED:
                pictures = list(scenes.simulated(pictures[0], rng))
            elif source is Source.CLEAN:
                pictures = [scenes.needing_nothing(pictures[0], rng)]
            pairs.append([pictures[0], pictures[-1]])
            sources.append(source)
        parts = [np.stack(pairs, axis=1), np.array(sources)]
        parts += [np.stack(labels)] if labels else []
        return [torch.from_numpy(part) for part in parts]

    def _view(
        self, pictures: list[Pixels], height: int, width: int, rng: Generator
    ) -> list[Pixels]:
        """The same random crop and flip of each picture."""
        chances = 0.5, self.settings["share_turned"], self.settings["share_turned"]
        mirror, upend, turn = (rng.random(3) < chances) & self.settings["flip"]
        area = rng.uniform(self.settings["min_crop"], 1)
        share = area ** rng.uniform(0.3, 0.7)
        full = pictures[0].shape
        rows, columns = max(1, round(full[0] * share)), max(1, round(full[1] * area / share))
        size = (height, width) if turn else (width, height)
        if self.settings["native_crop"]:  # only a picture that is too small for it is enlarged
            fitting = min(1, full[1] / size[0], full[0] / size[1])
            columns, rows = (max(1, round(side * fitting)) for side in size)
        top, left = rng.integers(full[0] - rows + 1), rng.integers(full[1] - columns + 1)
        smoothing = cv2.INTER_AREA if columns >= size[0] and rows >= size[1] else cv2.INTER_LINEAR
        crops = (picture[top : top + rows, left : left + columns] for picture in pictures)
        views = [cv2.resize(crop, size, interpolation=smoothing) for crop in crops]
        views = [cv2.flip(view, 1) if mirror else view for view in views]
        return [
            cv2.transpose(view) if turn else view
            for view in (v[::-1] if upend else v for v in views)
        ]


def to_batch(parts: Sequence[Tensor], device: torch.device) -> Batch:
    pairs, sources, *labels = (part.to(device, non_blocking=True) for part in parts)
    raw, reference = pairs.permute(0, 1, 4, 2, 3).contiguous() / 255
    return Batch(raw, reference, sources, *(x.permute(0, 3, 1, 2).contiguous() for x in labels))


def sides(settings: Options) -> tuple[int, int]:
    """A sample's usual height and width."""
    return settings["height"] or settings["size"], settings["size"]


def use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


@lru_cache(maxsize=16)
def _shuffled(count: int, seed: int, epoch: int) -> Pixels:
    return np.random.default_rng([seed, 2, epoch]).permutation(count)
