"""Where a row's pictures come from: a method that runs here, or another program's folder."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, cast

import numpy as np

from uieplug.data.names import folder_and_pattern, under_own_names
from uieplug.data.pairs import read_rgb
from uieplug.data.sets import Item, by_stem, partner
from uieplug.errors import FileError, UieplugError, UsageError
from uieplug.evaluation.batching import GPU_BATCH_SIZE, BatchedNetwork
from uieplug.files import fingerprint
from uieplug.media.pixels import Pixels
from uieplug.pipeline import Enhancer
from uieplug.pipeline.networks.needs import ModuleNetwork
from uieplug.plugin.options import Size, recorded

FROM_A_FOLDER = "results from another program"


class RunningMethod:
    def __init__(self, label: str, enhancer: Enhancer, batch_size: int | None) -> None:
        self.label, self.enhancer = label, enhancer
        self.facts: dict[str, Any] = enhancer.describe()
        self.facts |= {"device": enhancer.device, "backend": enhancer.backend}
        if changed := recorded(enhancer.method.changed_options):
            self.facts["changed_options"] = changed
        self._enhance, self._seconds_ahead, self.batch_size = copy(enhancer), 0.0, 1
        if isinstance(enhancer.network, ModuleNetwork) and enhancer.method.spec.arrays == "torch":
            self.batch_size = batch_size or (GPU_BATCH_SIZE if enhancer.device == "cuda" else 1)
        if self.batch_size > 1:
            self._enhance.network = BatchedNetwork(cast(Any, enhancer.network), self.batch_size)
            self.facts["batch_size"] = self.batch_size

    def expect(self, pictures: Sequence[Pixels]) -> None:
        """Those that `result` is given next."""
        if isinstance(network := self._enhance.network, BatchedNetwork):
            seen = [self.enhancer.preview(each).planes.clip(0, 1) for each in pictures]
            with self.enhancer.running():
                network.check(seen)
                start = time.perf_counter()
                network.run_ahead(seen)
            self._seconds_ahead = (time.perf_counter() - start) / max(len(seen), 1)

    def result(self, item: Item, raw: Pixels) -> tuple[Pixels, float | None]:
        """The enhanced picture, and the milliseconds that it took, with its share of a batch."""
        start = time.perf_counter() - self._seconds_ahead
        return self._enhance(raw), 1000 * (time.perf_counter() - start)

    def cost(self, size: Size) -> dict[str, int | None]:
        """The parameters, and the MACs for a picture of that size."""
        parameters = macs = None
        if self.enhancer.method.spec.arrays == "torch":
            from uieplug.profiling.cost import cost

            picture = np.random.default_rng(0).integers(
                0, 256, (size.height, size.width, 3), np.uint8
            )
            with suppress(UieplugError):  # a fault is named where it costs a score
                seen = self.enhancer.preview(picture).planes
                parameters, macs = cost(self.enhancer.network, seen)
        return {"parameters": parameters, "macs": macs}


class ResultFolder:
    """Named like the raw pictures, with any one suffix."""

    batch_size = 1

    def __init__(self, label: str, where: Path, items: Sequence[Item]) -> None:
        self.label, (self.folder, pattern) = label, folder_and_pattern(where)
        if not self.folder.is_dir():
            raise UsageError(f"{self.folder} is not a folder")
        stems = [_stem(item) for item in items]
        self.files = under_own_names(by_stem(self.folder), stems, self.folder, pattern)
        used = sorted(path for stem in stems for path in self.files.get(stem, []))
        self.facts: dict[str, Any] = {
            "method": FROM_A_FOLDER,
            "results": fingerprint(*(path for path in used if os.access(path, os.R_OK))),
        }

    def path(self, item: Item) -> Path:
        if path := partner(item.raw, self.files.get(_stem(item), [])):
            return path
        raise FileError(f"{self.folder} needs exactly one result of that name")

    def expect(self, pictures: Sequence[Pixels]) -> None:
        pass

    def result(self, item: Item, raw: Pixels) -> tuple[Pixels, float | None]:
        return read_rgb(self.path(item)), None


ResultSource = RunningMethod | ResultFolder


def _stem(item: Item) -> str:
    return Path(item.name).with_suffix("").as_posix()
