"""Running a method on the scene alone, and finding the Scene for a method that gives none."""

from dataclasses import replace
from functools import cache

import numpy as np

from uieplug.correction import Preview, Scene, preview_size
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.preview import Mask
from uieplug.media.colour.space import ColourSpace
from uieplug.media.pixels import turned
from uieplug.pipeline.method import Method
from uieplug.pipeline.networks.loading import load_network
from uieplug.pipeline.networks.needs import Network
from uieplug.runtime.backend import takes_kernels

TURNED_BACK = {6: 8, 8: 6}  # every other orientation undoes itself


def see(network: Network, picture: Floats, orientation: int) -> tuple[Floats, Scene]:
    """For a network that `finds_scene`. It has learnt that sand lies below, so it sees the
    (3, h, w) picture upright; its result and its Scene lie as the picture does."""
    result, maps = network.with_maps(_turned(picture, orientation))
    back = TURNED_BACK.get(orientation, orientation)
    return _turned(result, back), Scene.from_maps(_turned(maps, back))


def default_preview(pixels: Pixels, visible: Mask | None, orientation: int) -> Preview:
    """Of the size that the default network works at."""
    method, (height, width, _) = _default_network(takes_kernels()).method, pixels.shape
    size = preview_size(height, width, method.working_size, method.size_multiple)
    return replace(Preview.of(pixels, size, visible), orientation=orientation)


def default_scene(preview: Preview, space: ColourSpace | None = None) -> Scene:
    """What the default network finds in a preview of any size."""
    planes = default_preview(preview.planes.transpose(1, 2, 0), None, 1).planes
    seen = planes.clip(0, 1) if space is None else space.to_srgb(planes)
    return see(_default_network(takes_kernels()), seen, preview.orientation)[1]


@cache
def _default_network(is_native: bool) -> Network:
    """One for each kind of backend."""
    return load_network(Method.choose(None, None, None, {}), "cpu")


def _turned(planes: Floats, orientation: int) -> Floats:
    return np.ascontiguousarray(turned(planes.transpose(1, 2, 0), orientation).transpose(2, 0, 1))
