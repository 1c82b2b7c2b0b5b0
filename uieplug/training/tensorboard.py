"""A run's curves and pictures, for TensorBoard."""

import logging
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

log = logging.getLogger(__name__)


class Board:
    """Writes nothing where TensorBoard is not installed."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._writer = None
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            log.info("no curves will be written: they need the `train` extra (TensorBoard)")
        else:
            self._writer = SummaryWriter(str(folder), purge_step=first_step + 1)

    def plot(self, step: int, figures: Mapping[str, float]) -> None:
        if self._writer:
            for name, value in figures.items():
                self._writer.add_scalar(name, value, step)

    def show(self, step: int, sheet: Tensor) -> None:
        if self._writer:
            self._writer.add_image("raw, enhanced, reference", sheet, step, dataformats="HWC")

    def close(self) -> None:
        if self._writer:
            self._writer.close()
