"""What an enhancer did to a preview, as colour matrices that any size of picture can take."""

from uieplug.correction.local import Correction
from uieplug.correction.preview import Preview, preview_size

__all__ = ["Correction", "Preview", "preview_size"]
