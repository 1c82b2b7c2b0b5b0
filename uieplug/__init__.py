"""Underwater image enhancement. Importing this package does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uieplug import forks  # noqa: F401 - it acts on import
from uieplug.errors import UieplugError
from uieplug.extras import require as _require

if TYPE_CHECKING:
    from uieplug import losses, ops
    from uieplug.correction import Grade, Scene
    from uieplug.evaluation.run import evaluate
    from uieplug.metrics.scorer import metric
    from uieplug.pipeline import Enhancer, load
    from uieplug.pipeline.applying import EditedCorrection as Correction
    from uieplug.pipeline.one_call import enhance
    from uieplug.pipeline.steady import LiveEnhancer

__version__ = "0.6.0"
__all__ = [
    "Correction",
    "Enhancer",
    "Grade",
    "LiveEnhancer",
    "Scene",
    "UieplugError",
    "enhance",
    "evaluate",
    "load",
    "losses",
    "metric",
    "ops",
]

_HOMES = {
    "Enhancer": "pipeline",
    "Grade": "correction",
    "LiveEnhancer": "pipeline.steady",
    "Scene": "correction",
    "enhance": "pipeline.one_call",
    "evaluate": "evaluation.run",
    "load": "pipeline",
    "metric": "metrics.scorer",
}


def __getattr__(name: str) -> Any:
    if name in ("losses", "ops"):
        _require(f"uieplug.{name}", "torch")
        return import_module(f"uieplug.{name}")
    if name == "Correction":
        return import_module("uieplug.pipeline.applying").EditedCorrection
    if name in _HOMES:
        return getattr(import_module(f"uieplug.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'uieplug' has no attribute {name!r}")
