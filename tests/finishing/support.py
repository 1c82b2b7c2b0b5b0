import numpy as np

from uieplug.correction import Scene
from uieplug.finishing import finished_pixels
from uieplug.finishing.picture import WholePicture
from uieplug.finishing.samples import Samples

WATER = np.array([0.1, 0.42, 0.6], np.float32)
CELLS = 24, 32


def with_scene(pixels, stage, water, distance=0, overlay=0):
    """A stage's result, with maps that are numbers or arrays of CELLS."""
    maps = (np.broadcast_to(each, CELLS).astype(np.float32) for each in (water, distance, overlay))
    return finished_pixels(WholePicture(Samples([pixels]), scene=Scene(*maps)), [stage], None)
