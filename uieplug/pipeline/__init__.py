"""`load` and `enhance`: from a method's name to enhanced pixels."""

from uieplug.pipeline.enhancer import Enhancer, enhance, load
from uieplug.pipeline.steady import LiveEnhancer

__all__ = ["Enhancer", "LiveEnhancer", "enhance", "load"]
