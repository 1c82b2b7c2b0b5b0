"""Scoring a network while it is trained."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from uieplug.errors import PluginError, UieplugError, UsageError
from uieplug.media.pixels import Pixels, convert, resize
from uieplug.metrics.scorer import metric
from uieplug.pipeline.method import Method
from uieplug.pipeline.networks.needs import run_padded
from uieplug.pipeline.networks.torch_network import run_module
from uieplug.plugin.failures import explained
from uieplug.plugin.options import LARGEST_SIDE, parse_size
from uieplug.training.data import Sample

VALIDATION_SIDE = 256
PICTURES_SHOWN = 4


class Validator:
    def __init__(self, name: str, size: int | str, method: Method, device: torch.device) -> None:
        self.method, self.device = method, device
        self.size = None if size == "native" else parse_size(size, "val_size, unless it is native,")
        try:
            self.metric = metric(name, str(device))
        except Exception as error:
            kind = type(error) if isinstance(error, UieplugError) else PluginError
            raise kind(f"val_metric: {explained(error)}") from error
        if self.metric.better == "unknown":
            raise UsageError(
                f'to pick the best weights, set {self.metric.name}.better to "higher" or "lower"'
            )

    @property
    def shorter_side(self) -> int:
        """Pictures need not be kept larger than this."""
        return 2 * max(self.size) if self.size else LARGEST_SIDE

    def check(self, samples: Sequence[Sample]) -> None:
        """Before the first step, so that a metric that cannot work costs no training."""
        if all(self._score(p[0], p[-1]) is None for p in map(self._pictures, samples)):
            raise UsageError(
                f"{self.metric.name} gives no picture a score; try a larger --val-size"
            )

    def validate(
        self, network: nn.Module, samples: Sequence[Sample], *, scored: bool
    ) -> tuple[float | None, Tensor]:
        """The mean score, and a sheet of a few raw, enhanced and reference pictures."""
        scores, rows, scale = [], list[Pixels](), self.method.scale
        modes = {module: module.training for module in network.modules()}
        network.eval()
        for pictures in map(self._pictures, samples):
            height, width, _ = pictures[0].shape
            raw = resize(pictures[0], width // scale, height // scale)
            batch = np.moveaxis(raw, 2, 0)[None] / np.float32(255)
            enhanced = run_padded(partial(run_module, network, self.device), batch, self.method)[0]
            result = convert(np.dstack(tuple(enhanced)), np.uint8)
            if scored and (score := self._score(result, pictures[-1])) is not None:
                scores.append(score)
            if len(rows) < PICTURES_SHOWN:
                shown = pictures[0], result, pictures[-1]
                rows.append(np.hstack([resize(p, VALIDATION_SIDE, VALIDATION_SIDE) for p in shown]))
        for module, mode in modes.items():
            module.training = mode
        return fmean(scores) if scores else None, torch.from_numpy(np.vstack(rows))

    def merit(self, score: float) -> float:
        """Higher is better, whatever the metric."""
        return {"higher": score, "lower": -score, "zero": -abs(score)}[self.metric.better]

    def _pictures(self, sample: Sample) -> list[Pixels]:
        pictures, scale = sample.pictures(), self.method.scale
        width, height = (max(n // scale, 1) * scale for n in self.size or pictures[0].shape[1::-1])
        return [resize(picture, width, height) for picture in pictures]

    def _score(self, result: Pixels, reference: Pixels) -> float | None:
        try:
            return self.metric(result, reference)
        except Exception as error:
            raise PluginError(f"metric {self.metric.name} failed: {explained(error)}") from error
