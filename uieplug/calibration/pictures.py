"""Photos as calibration reads them, and the picture of what it found."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from uieplug.calibration.chart import COLUMNS, PUBLISHED, ROWS, Chart
from uieplug.calibration.fitting import corrected
from uieplug.correction.operators.arrays import Floats, Pixels, bands
from uieplug.correction.uniform import UniformCorrection
from uieplug.media.photo.base import Photo
from uieplug.media.photo.formats import encode_photo, read_photo
from uieplug.media.photo.metadata import orientation
from uieplug.media.pixels import convert, resize, turned
from uieplug.pipeline.photos import own_values

WIDTH, HEIGHT = 720, 480  # of each panel
GREEN, RED = (0, 255, 0), (255, 40, 40)


def read_upright(path: Path) -> Floats:
    """float32 (H, W, 3) in sRGB, as a viewer shows it. Raises FileError."""
    photo = read_photo(path)
    pixels, _, space = own_values(photo)
    pixels = turned(pixels, orientation(photo.metadata.exif))
    picture = np.empty(pixels.shape, np.float32)
    for band in bands(*pixels.shape[:2]):
        values = convert(pixels[band], np.float32)
        picture[band] = values if space is None else space.to_srgb(values.T).T
    return picture


def scaled(picture: Floats, scale: float) -> Floats:
    return resize(picture, *(max(1, round(scale * side)) for side in picture.shape[1::-1]))


def small_copy(picture: Floats) -> tuple[Pixels, float]:
    """To fit a panel, with its scale."""
    height, width, _ = picture.shape
    scale = min(WIDTH / width, HEIGHT / height)
    return convert(scaled(picture, scale), np.uint8), scale


def chart_panels(
    small: Pixels,
    scale: float,
    chart: Chart,
    correction: UniformCorrection,
    doubtful: Sequence[bool],
) -> list[Pixels]:
    """The places read, the corrected photo, and each patch around its published colour."""
    marked = small.copy()
    squares = (chart.squares * scale).round().astype(np.int32)
    for square, is_doubtful in zip(squares, doubtful, strict=True):
        cv2.polylines(marked, [square.copy()], True, RED if is_doubtful else GREEN, 2, cv2.LINE_AA)
    side = WIDTH // COLUMNS
    patches = np.zeros((ROWS, side, COLUMNS, side, 3), np.float32)
    patches[:, 4:-4, :, 4:-4] = corrected(correction, chart.colours).reshape(ROWS, 1, COLUMNS, 1, 3)
    middle = slice(side // 3, -side // 3)
    patches[:, middle, :, middle] = PUBLISHED.reshape(ROWS, 1, COLUMNS, 1, 3)
    return [marked, correction.apply(small), convert(patches.reshape(HEIGHT, WIDTH, 3), np.uint8)]


def sheet(rows: Sequence[Sequence[Pixels]]) -> bytes:
    """A JPEG."""

    def padded(panel: Pixels) -> Pixels:
        return np.pad(panel, ((0, HEIGHT - len(panel)), (0, WIDTH - panel.shape[1]), (0, 0)))

    pixels = np.vstack([np.hstack([padded(panel) for panel in row]) for row in rows])
    return bytes(encode_photo(Photo(pixels), ".jpg"))
