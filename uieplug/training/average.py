"""An exponential moving average of a network's weights."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


class WeightAverage:
    """Batch norm's statistics are averaged too, so that they stay those of the weights."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self.network, self.decay = network, decay
        self.tensors = {name: tensor.clone() for name, tensor in self._current().items()}

    def update(self, step: int) -> None:
        # The decay starts low, or a short run would end near its random start.
        decay = min(self.decay, (1 + step) / (10 + step))
        torch._foreach_lerp_([*self.tensors.values()], [*self._current().values()], 1 - decay)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Meanwhile the network has the averaged weights."""
        current = self._current()
        own = [tensor.clone() for tensor in current.values()]
        torch._foreach_copy_([*current.values()], [*self.tensors.values()])
        try:
            yield
        finally:
            torch._foreach_copy_([*current.values()], own)

    def _current(self) -> dict[str, torch.Tensor]:
        return {name: t for name, t in self.network.state_dict().items() if t.is_floating_point()}
