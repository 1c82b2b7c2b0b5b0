"""Conformance checks, for a plugin's own tests. Each raises AssertionError with the cause.

from uieplug.testing import check_enhancer, check_metric

def test_conformance():
    check_enhancer("my-method")
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.errors import PluginError, UieplugError
from uieplug.pipeline.method import Method, Module
from uieplug.pipeline.networks.loading import PlannedNetwork, load_module
from uieplug.pipeline.networks.needs import run_padded
from uieplug.plugin import EnhancerSpec, MetricSpec
from uieplug.plugin.registry import registry

SIZES = ((64, 64), (37, 53), (3, 70), (2, 2), (1, 1))
RANGE_SLACK = 1e-4
BATCH_TOLERANCE = 2e-3


def check_enhancer(
    enhancer: str | EnhancerSpec,
    *,
    preset: str | None = None,
    weights: Path | None = None,
    **options: Any,
) -> None:
    """Shape, range, odd and tiny sizes, flat and black pictures, batches, determinism and any plan.

    A network that has no weights is checked with random ones.
    """
    method = Method.choose(enhancer, preset, weights, options, untrained_ok=True)
    network = load_module(method, "cpu", untrained_ok=True)
    method = network.method
    network.module = _watched(network.module)

    def run(case: str, batch: Floats) -> Floats:
        where = f"{method.label}, on {case}"
        try:
            result = run_padded(network.run, batch, method)
        except Exception as error:
            kind = "" if isinstance(error, UieplugError) else f"{type(error).__name__}: "
            raise AssertionError(f"{where}: {kind}{error}") from error
        _require(bool(np.isfinite(result).all()), f"{where}: it returned NaN or infinity")
        in_range = result.min() >= -RANGE_SLACK and result.max() <= 1 + RANGE_SLACK
        _require(bool(in_range), f"{where}: its result leaves [0, 1]")
        return result

    for case, picture in _pictures().items():
        run(case, _planes(picture))
    batch = np.concatenate(
        [_planes(_murky(48, 64, seed)) * scale for seed, scale in enumerate((1, 0.4))]
    )
    together = run("a batch", batch)
    _require(
        np.array_equal(together, run("a batch", batch)),
        f"{method.label} gives different results each time",
    )
    apart = np.concatenate([run("one of a batch", picture[None]) for picture in batch])
    agree = np.allclose(together, apart, rtol=0, atol=BATCH_TOLERANCE)
    _require(agree, f"{method.label} lets the pictures of a batch affect each other")
    if runner := method.runner():
        planned = PlannedNetwork(method, runner).enlarged(batch[0])
        agree = np.allclose(planned, apart[0], rtol=0, atol=BATCH_TOLERANCE)
        _require(agree, f"{method.label} has a plan that does something else")


def _watched(module: Module) -> Module:
    def run(given: Any) -> Any:
        before = given * 1  # a copy, of a tensor or of an array
        result = module(given)
        if not (given == before).all():
            raise PluginError("it changed its input")
        return result

    return run


def check_metric(metric: str | MetricSpec) -> None:
    """A finite number or None for every picture, a number for an ordinary one, and determinism."""
    spec = registry().metrics[metric] if isinstance(metric, str) else metric
    function = spec.build("cpu")
    for case, picture in {"an ordinary picture": _murky(200, 260), **_pictures()}.items():
        pictures = [picture, picture // 2 + 20][: 1 + spec.needs_reference]
        given, where = [each.copy() for each in pictures], f"{spec.name}, on {case}"
        try:
            first, second = function(*given), function(*given)
            is_finite = first is None or math.isfinite(first)
        except Exception as error:
            raise AssertionError(f"{where}: {type(error).__name__}: {error}") from error
        _require(is_finite, f"{where}: it returned {first}, where None means no score")
        _require(first is not None or case != "an ordinary picture", f"{where}: it gave no score")
        _require(all(map(np.array_equal, given, pictures)), f"{where}: it changed its input")
        _require(first == second, f"{where}: it gives different scores each time")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _murky(height: int, width: int, seed: int = 0) -> np.typing.NDArray[np.uint8]:
    slope = np.linspace(0, 60, width)[:, None]
    return (
        np.random.default_rng(seed).uniform(0, 60, (height, width, 3)) + slope + (10, 90, 110)
    ).astype(np.uint8)


def _pictures() -> dict[str, np.typing.NDArray[np.uint8]]:
    flat = {"black": (0, 0, 0), "white": (255, 255, 255), "flat blue": (0, 80, 160)}
    pictures = {f"a {width}×{height} picture": _murky(height, width) for height, width in SIZES}
    return pictures | {
        f"a {name} picture": np.full((40, 48, 3), rgb, np.uint8) for name, rgb in flat.items()
    }


def _planes(picture: np.typing.NDArray[np.uint8]) -> Floats:
    return np.moveaxis(picture, 2, 0)[None] / np.float32(255)
