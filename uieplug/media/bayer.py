"""A machine-vision camera's Bayer mosaic, which is stored as if it were a grey picture."""

import numpy as np

from uieplug.errors import FileError
from uieplug.media.pixels import Pixels, convert

LINES_SAMPLED, SHORTEST_SIDE = 48, 32
# Of the wave two pixels long: beside the waves nearest to it in length, and beside the mean.
LEAST_PROMINENCE, LEAST_DEPTH = 4, 0.03
FEWEST_LEVELS = 8  # a dithered or drawn picture has fewer


def demosaiced(mosaic: Pixels, pattern: str) -> Pixels:
    """RGB of the same size and type. `pattern` names the first two pixels of the first two rows."""
    import cv2  # slow to import, and few photos are mosaics

    code = getattr(cv2, f"COLOR_Bayer{pattern}2RGB_EA")
    whole = convert(mosaic, np.uint16) if mosaic.dtype.kind == "f" else mosaic
    # OpenCV only repeats the pixels next to the edge. Mirroring keeps the pattern.
    padded = cv2.copyMakeBorder(np.ascontiguousarray(whole), 2, 2, 2, 2, cv2.BORDER_REFLECT_101)
    return convert(np.ascontiguousarray(cv2.demosaicing(padded, code)[2:-2, 2:-2]), mosaic.dtype)


def refuse_mosaic(plane: Pixels) -> None:
    """Raises FileError if its samples alternate both across and down, as no scene's do."""
    if min(plane.shape) < SHORTEST_SIDE or not (_alternates(plane) and _alternates(plane.T)):
        return
    height, width = (side // 2 * 2 for side in plane.shape)
    step = 2 * max(1, height // LINES_SAMPLED // 2)
    first, second, third, fourth = (
        plane[down:height:step, across:width:2].astype(np.float32)
        for down in (0, 1)
        for across in (0, 1)
    )
    if len(np.unique([first, second, third, fourth])) < FEWEST_LEVELS:
        return
    # The two greens are alike, but only the user knows which of the others is red.
    starts_green = abs(np.nanmean(first - fourth)) < abs(np.nanmean(second - third))
    patterns = "GRBG or GBRG" if starts_green else "RGGB or BGGR"
    raise FileError(f"it is a Bayer mosaic; `enhance --bayer` develops it, as {patterns}")


def _alternates(plane: Pixels) -> bool:
    step = max(1, len(plane) // LINES_SAMPLED) | 1  # odd, so that both kinds of line are met
    lines = plane[::step, : plane.shape[1] // 2 * 2].astype(np.float64)
    waves = np.abs(np.fft.rfft(np.where(np.isfinite(lines), lines, 0))).mean(axis=0)
    nearest = np.median(waves[-len(waves) // 4 : -1])
    return bool(waves[-1] > max(LEAST_PROMINENCE * nearest, LEAST_DEPTH * waves[0]))
