"""What is done to a picture after its Correction and Grade, and needs neighbouring pixels."""

from uieplug.finishing.denoise import Denoise
from uieplug.finishing.stage import Stage

STAGES: tuple[type[Stage], ...] = (Denoise,)
"""In the order in which they run."""

__all__ = ["STAGES", "Stage"]
