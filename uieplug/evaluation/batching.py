"""Running a torch network on many pictures at once, since one alone leaves a GPU idle.

All else that an Enhancer does stays as it is. Its network is run ahead on the pictures that are to
come, and then answers for each from what it has kept.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.pipeline.networks.needs import Network, padded
from uieplug.plugin.failures import explained

if TYPE_CHECKING:
    from uieplug.pipeline.networks.torch_network import TorchNetwork

log = logging.getLogger(__name__)

GPU_BATCH_SIZE = 16
ROUNDING = 0.5 / 255  # a GPU may choose other algorithms for a batch than for one picture

Outputs = tuple[Floats, ...]
"""The result and, from a network that finds the Scene, its maps."""


class BatchedNetwork(Network):
    def __init__(self, network: "TorchNetwork", batch_size: int) -> None:
        self._network, self.batch_size = network, batch_size
        self.method, self.device, self.backend = network.method, network.device, network.backend
        self.finds_scene = network.finds_scene
        self._kept: dict[tuple[object, ...], Outputs] = {}
        self._is_checked = False

    def check(self, pictures: Sequence[Floats]) -> None:
        """Its first batch must give what its pictures give alone, or there are no more batches.

        Research code often takes a maximum or a mean over the whole batch, or expects one picture.
        """
        for batch in [] if self._is_checked else self._batches(pictures)[:1]:
            self._is_checked = True
            try:
                alone = [self._outputs(picture[None])[0][0] for picture in batch]
                if not np.abs(self._outputs(batch)[0] - np.stack(alone)).max() <= ROUNDING:
                    self._give_up("a picture's result depends on the others")
            except Exception as error:
                self._give_up(explained(error))

    def run_ahead(self, pictures: Sequence[Floats]) -> None:
        """On float32 (3, h, w) pictures of any sizes."""
        self._kept = {}
        try:
            for batch in self._batches(pictures):
                outputs = zip(*self._outputs(batch), strict=True)
                self._kept.update(zip(map(_key, batch), outputs, strict=True))
        except Exception as error:  # such as a lack of memory
            self._give_up(explained(error))

    def run(self, batch: Floats) -> Floats:
        (picture,) = batch
        kept = self._kept.get(_key(picture))
        return kept[0][None] if kept else self._network.run(batch)

    def run_with_maps(self, picture: Floats) -> tuple[Floats, Floats]:
        result, maps = self._kept.get(_key(picture)) or self._network.run_with_maps(picture)
        return result, maps

    def _batches(self, pictures: Sequence[Floats]) -> list[Floats]:
        """Of those that share a size, and that the network takes whole rather than in tiles."""
        alike, tile = defaultdict(list), self.method.tile
        for picture in pictures if self.batch_size > 1 else ():
            if tile is None or max(picture.shape[1:]) <= tile:
                batch = padded(picture[None], self.method)
                alike[batch.shape].append(batch)
        return [np.concatenate(each) for each in alike.values() if len(each) > 1]

    def _outputs(self, batch: Floats) -> Outputs:
        if self.finds_scene:
            return self._network.run_batch_with_maps(batch)
        return (self._network.run(batch),)

    def _give_up(self, cause: str) -> None:
        self.batch_size, self._kept = 1, {}
        label, cause = self.method.label, cause.partition("\n")[0]
        log.info("%s takes one picture at a time, since in a batch: %s", label, cause)


def _key(picture: Floats) -> tuple[object, ...]:
    return picture.shape, picture.tobytes()
