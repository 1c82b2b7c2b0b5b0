"""`uieplug.metric`: any metric, on arrays or tensors."""

from typing import Any

import numpy as np

from uieplug.errors import UsageError
from uieplug.media.pixels import Pixels, checked_image, convert
from uieplug.metrics.own import AskedMetric, metric_spec
from uieplug.plugin import MetricSpec


def metric(name: AskedMetric, device: str = "cpu") -> "Scorer":
    """One that `uieplug plugins` lists, or FILE.py:name. Only learned metrics use `device`."""
    return Scorer(metric_spec(name), device)


class Scorer:
    """Gives the scores that `evaluate` gives, so it rounds to 8 bits and has no gradients."""

    def __init__(self, spec: MetricSpec, device: str) -> None:
        self.spec, self._function = spec, spec.build(str(device))
        self.name, self.better, self.needs_reference = spec.name, spec.better, spec.needs_reference

    def __call__(self, result: Any, reference: Any = None) -> Any:
        """For an (H, W, 3) array or a (3, H, W) tensor: a float, or None if it has no score.

        A batch of either gives an array or a tensor of N scores, with NaN for none.
        """
        if self.needs_reference and reference is None:
            raise UsageError(f"{self.name} needs a reference")
        given = [_as_array(each) for each in (result, reference)[: 1 + self.needs_reference]]
        if given[0].shape != given[-1].shape:
            shapes = f"{tuple(np.shape(result))} and {tuple(np.shape(reference))}"
            raise UsageError(f"the result and its reference must be of one size, not {shapes}")
        if given[0].ndim != 4:
            return self._score(*given)
        scores = np.array([*map(self._score, *given)], float)
        return result.new_empty(0).float().new_tensor(scores) if _is_tensor(result) else scores

    def _score(self, *pictures: Pixels) -> float | None:
        copies = (np.array(convert(checked_image(p), np.uint8), order="C") for p in pictures)
        return None if (score := self._function(*copies)) is None else float(score)


def _is_tensor(pictures: object) -> bool:
    return hasattr(pictures, "requires_grad")  # without importing torch


def _as_array(pictures: Any) -> Pixels:
    if not _is_tensor(pictures):
        return np.asarray(pictures)
    if pictures.ndim not in (3, 4) or pictures.shape[-3] != 3:
        shape = tuple(pictures.shape)
        raise UsageError(f"a tensor must be (3, H, W) or (N, 3, H, W), not of shape {shape}")
    samples = pictures.float() if pictures.is_floating_point() else pictures
    return samples.movedim(-3, -1).numpy(force=True)
