"""`load` and `enhance`: from a method's name to enhanced pixels."""

from uieplug.pipeline.enhancer import Enhancer, enhance, load

__all__ = ["Enhancer", "enhance", "load"]
