"""The arithmetic on pixels. Each operator calls a kernel, or the NumPy twin in the same file."""

from uieplug.correction.operators.fit import fit_grid
from uieplug.correction.operators.graded import Grading, apply_graded
from uieplug.correction.operators.grid import apply_grid
from uieplug.correction.operators.shrink import shrink, shrink_plane
from uieplug.correction.operators.table import apply_table
from uieplug.correction.operators.window import Window
from uieplug.correction.operators.yuv import YUV, apply_grid_yuv, apply_table_yuv, change_in_rgb

__all__ = [
    "YUV",
    "Grading",
    "Window",
    "apply_graded",
    "apply_grid",
    "apply_grid_yuv",
    "apply_table",
    "apply_table_yuv",
    "change_in_rgb",
    "fit_grid",
    "shrink",
    "shrink_plane",
]
