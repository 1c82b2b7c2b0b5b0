"""From a method's name to a Correction, and to enhanced pixels."""

from uieplug.pipeline.enhancer import Enhancer, load

__all__ = ["Enhancer", "load"]
