"""A run's figures: as lines of text, and as curves and pictures for TensorBoard."""

import logging
import time
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from uieplug.extras import how_to_get

log = logging.getLogger(__name__)


def add_line(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n")


def as_text(figures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.5g}" for name, value in figures.items())


class TensorBoardLog:
    """Writes nothing where TensorBoard is not installed."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._writer = None
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            log.info("no curves will be written: they need %s", how_to_get("tensorboard"))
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
