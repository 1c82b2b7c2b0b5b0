"""What an enhancer did to previews, as colour matrices that any size of picture can take."""

from uieplug.correction.base import Correction
from uieplug.correction.grade import Grade
from uieplug.correction.local import FrameCorrection, PhotoCorrection
from uieplug.correction.preview import Preview, preview_size
from uieplug.correction.scene import Scene

__all__ = [
    "Correction",
    "FrameCorrection",
    "Grade",
    "PhotoCorrection",
    "Preview",
    "Scene",
    "preview_size",
]
