"""A loaded method, ready for pictures of any size."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from uieplug import ops
from uieplug.correction import Correction, Preview, preview_size
from uieplug.errors import PluginError, UieplugError, UsageError
from uieplug.media.colour import ColourSpace
from uieplug.media.photo import Pixels
from uieplug.ops.grid import WHITE
from uieplug.pipeline.devices import choose_device, explaining_memory, is_out_of_memory, use_threads
from uieplug.pipeline.method import Method, Network
from uieplug.plugin.options import Options

FLOAT_OVERSHOOT = 0.5  # resampling overshoots [0, 1] a little; more means another scale


def load(
    method: str | None = None,
    weights: str | PathLike[str] | None = None,
    backend: str = "auto",
    *,
    preset: str | None = None,
    options: Options | None = None,
    strength: float = 1.0,
    resolution: int | str = "auto",
    device: str = "auto",
    threads: int | None = None,
    **more_options: Any,
) -> "Enhancer":
    """Loads a method once, for many pictures.

    `method` defaults to the one that `weights` were trained for, or else to "mcfr". The method's
    own options go in `options`, or as further keywords. `threads` sets torch's thread count.
    """
    use_threads(threads)
    path = None if weights is None else Path(weights)
    chosen = Method.choose(method, preset, path, {**(options or {}), **more_options})
    return Enhancer(chosen, chosen.build(), choose_device(device), backend, resolution, strength)


def enhance(
    image: ArrayLike, method: str | None = None, strength: float = 1.0, **settings: Any
) -> Pixels:
    """Enhances one RGB (H, W, 3) array of uint8, uint16 or floats in [0, 1]; see `load`."""
    return load(method, strength=strength, **settings)(image)


class Enhancer:
    """Call it on an RGB (H, W, 3) array, from any thread, for one of the same shape and type."""

    def __init__(
        self,
        method: Method,
        network: Network,
        device: torch.device,
        backend: str = "auto",
        resolution: int | str = "auto",
        strength: float = 1.0,
    ) -> None:
        files = tuple(map(Path, getattr(network, "weight_files", ())))
        self.method = replace(method, weight_files=files)
        self.network, self.device = network, device
        self.strength = _checked_strength(strength)
        self.working_size = _working_size(
            resolution, getattr(network, "working_size", method.working_size)
        )
        self._backend = backend
        with self.running():
            self.backend = ops.backend_in_use(device)
        if isinstance(network, nn.Module):
            ops.freeze(network.to(device))

    def __call__(self, image: ArrayLike, strength: float | None = None) -> Pixels:
        array = checked_image(image)
        strength = self.strength if strength is None else _checked_strength(strength)
        if array.dtype.kind != "f" or array.dtype == np.float32:
            return self.enhance_pixels(array, strength)
        single = array.astype(np.float32)  # only the change is rounded to it, not the picture
        result = array + (self.enhance_pixels(single, strength) - single)
        return result.clip(np.minimum(array, 0), np.maximum(array, 1)).astype(array.dtype)

    def describe(self) -> dict[str, Any]:
        """All that decides the results, for manifests and reports."""
        return {
            **self.method.describe(),
            "working_size": self.working_size,
            "strength": self.strength,
        }

    def enhance_pixels(
        self,
        array: Pixels,
        strength: float,
        visible: NDArray[np.bool_] | None = None,
        space: ColourSpace | None = None,
    ) -> Pixels:
        """For uint8, uint16 or float32 pixels, in `space`; only the `visible` ones count."""
        with self.running():
            pixels = self.upload(array)
            preview = self.preview(pixels, None if visible is None else self.upload(visible))
            change = self.change(preview.planes, space)
            if preview.planes.shape[1:] == pixels.shape[:2]:
                return blend(pixels, change, strength).cpu().numpy()
            return Correction.fit(preview, change).apply(pixels, strength).cpu().numpy()

    @contextmanager
    def running(self) -> Iterator[None]:
        """The context that the steps below need."""
        advice = "try a lower --resolution, such as --resolution 512"
        with torch.no_grad(), ops.use_backend(self._backend), explaining_memory(advice):
            yield

    def upload(self, array: Pixels) -> Tensor:
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self.device)

    def preview_size(self, height: int, width: int) -> tuple[int, int]:
        multiple = getattr(self.network, "size_multiple", self.method.spec.size_multiple)
        return preview_size(height, width, self.working_size, multiple)

    def preview(self, pixels: Tensor, visible: Tensor | None = None) -> Preview:
        return Preview.of(pixels, self.preview_size(*pixels.shape[:2]), visible)

    def change(self, planes: Tensor, space: ColourSpace | None = None) -> Tensor:
        """What the method adds to a (3, h, w) picture. It is shown ordinary sRGB in [0, 1]."""
        if space is None:
            seen = planes.clamp(0, 1)
            return self.run_network(seen.clone()[None])[0] - seen  # it may work in place

        def enhance(seen: Pixels) -> Pixels:
            return self.run_network(self.upload(seen.copy())[None])[0].cpu().numpy()

        return self.upload(space.change_through_srgb(planes.cpu().numpy(), enhance))

    def run_network(self, batch: Tensor) -> Tensor:
        """Holds the plugin to its contract."""
        label = self.method.label
        try:
            result = run_padded(self.network, batch, self.method.spec.size_multiple)
        except PluginError as error:
            raise PluginError(f"{label}: {error}") from error
        except Exception as error:
            if isinstance(error, UieplugError) or is_out_of_memory(error):
                raise
            raise PluginError(f"{label} failed: {type(error).__name__}: {error}") from error
        if not result.sum().isfinite():
            raise PluginError(f"{label}: it returned NaN or infinity")
        return result.clamp(0, 1)


def run_padded(network: Network, batch: Tensor, multiple: int) -> Tensor:
    height, width = batch.shape[2:]
    if height % multiple or width % multiple:
        batch = F.pad(batch, (0, -width % multiple, 0, -height % multiple), mode="replicate")
    result = network(batch.contiguous())
    if not (isinstance(result, Tensor) and result.is_floating_point()):
        kind = getattr(result, "dtype", type(result).__name__)
        raise PluginError(f"it returned {kind}, not a float tensor")
    if result.shape != batch.shape:
        raise PluginError(f"it returned shape {tuple(result.shape)} for {tuple(batch.shape)}")
    return result[..., :height, :width].to(batch)


def blend(pixels: Tensor, change: Tensor, strength: float) -> Tensor:
    """For a picture that the network saw whole."""
    white = WHITE.get(pixels.dtype, 1)
    before = pixels.float()
    result = before.add(change.permute(1, 2, 0), alpha=strength * white).contiguous()
    if white == 1:
        return result.clamp_(before.clamp(max=0), before.clamp(min=1))
    return result.round_().clamp_(0, white).to(pixels.dtype)


def checked_image(image: ArrayLike) -> Pixels:
    array = np.asarray(image)
    if array.ndim != 3 or array.shape[2] != 3 or array.size == 0:
        raise UsageError(
            f"the image must be an RGB (H, W, 3) array, not one of shape {array.shape}"
        )
    if array.dtype.kind == "f":
        low, high = array.min(), array.max()
        if not -FLOAT_OVERSHOOT <= low <= high <= 1 + FLOAT_OVERSHOOT:
            raise UsageError(f"a float image must lie in [0, 1], not run from {low} to {high}")
    elif array.dtype not in (np.uint8, np.uint16):
        raise UsageError(f"the image must be uint8, uint16 or float, not {array.dtype}")
    return array


def _checked_strength(strength: float) -> float:
    if not (isinstance(strength, Real) and 0 <= float(strength) <= 1):
        raise UsageError(f"strength must be a number from 0 to 1, not {strength!r}")
    return float(strength)


def _working_size(resolution: int | str, declared: int | None) -> int | None:
    if resolution in ("auto", "native"):
        return declared if resolution == "auto" else None
    if not re.fullmatch("[0-9]{1,9}", str(resolution)) or int(resolution) < 16:
        raise UsageError(
            f"resolution must be auto, native or a number from 16 up, not {resolution}"
        )
    return int(resolution)
