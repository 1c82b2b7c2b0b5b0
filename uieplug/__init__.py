"""Underwater image enhancement. Importing this package does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from uieplug import forks  # noqa: F401 - it acts on import
from uieplug.errors import UieplugError

if TYPE_CHECKING:
    from uieplug import ops
    from uieplug.pipeline import Enhancer, LiveEnhancer, enhance, load

__version__ = "0.2.0"
__all__ = ["Enhancer", "LiveEnhancer", "UieplugError", "enhance", "load", "ops"]


def __getattr__(name: str) -> Any:
    if name == "ops":
        return import_module("uieplug.ops")
    if name in __all__:
        return getattr(import_module("uieplug.pipeline"), name)
    raise AttributeError(f"module 'uieplug' has no attribute {name!r}")
