"""Meeting a method's needs: tiles, padding, and a result of the size that it promised."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from uieplug.correction.operators.arrays import Floats
from uieplug.errors import PluginError, UieplugError
from uieplug.pipeline.devices import is_out_of_memory
from uieplug.pipeline.method import Method
from uieplug.pipeline.networks.tiles import in_tiles
from uieplug.plugin.failures import explained
from uieplug.runtime import threads


class Network(ABC):
    method: Method
    """With all that the network needs."""
    device: str = "cpu"
    backend: str
    """"native", "torch" or "numpy"."""
    finds_scene: bool = False

    def __call__(self, picture: Floats) -> Floats:
        """From float32 (3, h, w) of any size, which it leaves as it is, to the same."""
        result, (_, height, width), scale = self.enlarged(picture), picture.shape, self.method.scale
        return result if scale == 1 else result.reshape(3, height, scale, width, scale).mean((2, 4))

    def enlarged(self, picture: Floats) -> Floats:
        """The network's own result, whose sides are `scale` times the picture's."""
        method = self.method

        def whole(part: Floats) -> Floats:
            return run_padded(self.run, part[None], method)[0]

        with _blaming(method.label):
            if method.tile is None:
                return whole(picture)
            return in_tiles(whole, picture, method.tile, method.size_multiple, method.scale)

    def with_maps(self, picture: Floats) -> tuple[Floats, Floats]:
        """For one that `finds_scene`: the result, and the maps for `Scene.from_maps`."""
        _, height, width = picture.shape
        batch = padded(picture[None], self.method)
        with _blaming(self.method.label):
            result, maps = self.run_with_maps(batch[0])
        rows = -(-height * maps.shape[1] // batch.shape[2])
        columns = -(-width * maps.shape[2] // batch.shape[3])
        return result[:, :height, :width], maps[:, :rows, :columns]

    def run_with_maps(self, picture: Floats) -> tuple[Floats, Floats]:
        """On float32 (3, h, w) of a size that it takes."""
        raise NotImplementedError

    def warm_up(self) -> None:  # noqa: B027 - most have nothing to do
        """Does some of the first call's extra work now, in any thread."""

    @abstractmethod
    def run(self, batch: Floats) -> Floats:
        """On float32 (N, 3, h, w) of a size that it takes."""


class ModuleNetwork(Network):
    """One that runs what the method's factory made."""

    def __init__(self, method: Method, *, untrained_ok: bool = False) -> None:
        self.method, self.module = method.load(untrained_ok=untrained_ok)
        threads.tell_libraries()  # a plugin may have brought OpenCV


def run_padded(run: Callable[[Floats], Floats], batch: Floats, method: Method) -> Floats:
    count, _, height, width = batch.shape
    batch, scale = padded(batch, method), method.scale
    size = batch.shape[2:]
    result = run(batch)
    if result.shape != (count, 3, size[0] * scale, size[1] * scale):
        raise wrong_shape(result.shape, batch.shape, scale)
    return result[..., : height * scale, : width * scale]


def padded(batch: Floats, method: Method) -> Floats:
    below, right = (method.padded(side) - side for side in batch.shape[2:])
    return (
        np.pad(batch, ((0, 0), (0, 0), (0, below), (0, right)), "edge") if below + right else batch
    )


def wrong_shape(returned: tuple[int, ...], given: tuple[int, ...], scale: int) -> PluginError:
    return PluginError(f"it returned shape {returned} for {given}, and its scale is {scale}")


@contextmanager
def _blaming(label: str) -> Iterator[None]:
    try:
        yield
    except PluginError as error:
        raise PluginError(f"{label}: {error}") from error
    except Exception as error:
        if isinstance(error, UieplugError) or is_out_of_memory(error):
            raise
        raise PluginError(f"{label} failed: {explained(error)}") from error
