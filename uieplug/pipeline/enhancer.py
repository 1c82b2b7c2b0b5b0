"""A loaded method, ready for pictures of any size."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uieplug.correction import Correction, PhotoCorrection, Preview, Scene, preview_size
from uieplug.correction.operators.arrays import Floats, Pixels
from uieplug.correction.preview import Mask
from uieplug.errors import FileError, PluginError, UsageError
from uieplug.extras import require
from uieplug.files import states_of
from uieplug.media.colour.space import ColourSpace
from uieplug.media.pixels import checked_image, enlarged
from uieplug.pipeline.applying import EditedCorrection
from uieplug.pipeline.devices import Machine, explaining_memory
from uieplug.pipeline.edit import CONTROLS, Edit, MethodChoice
from uieplug.pipeline.method import Method
from uieplug.pipeline.networks.loading import load_network
from uieplug.pipeline.networks.seeing import default_scene, see
from uieplug.pipeline.own_file import Asked
from uieplug.plugin.options import Options, unknown
from uieplug.runtime.backend import use_backend
from uieplug.runtime.threads import use as use_threads

if TYPE_CHECKING:
    from uieplug.pipeline.module import EnhancerModule

CHANGED = "the files of {} have changed since it was loaded; load it again"


def load(
    method: Asked | None = None,
    weights: str | PathLike[str] | None = None,
    backend: str = "auto",
    *,
    preset: str | None = None,
    options: Options | None = None,
    resolution: int | str = "auto",
    device: str = "auto",
    threads: int | None = None,
    **settings: Any,
) -> "Enhancer":
    """Loads a method once, for many pictures.

    `method` is a name, a torch module or a function of batches. It defaults to the one that
    `weights` were trained for, or else to "mcfr". Further keywords are the Edit's controls, such as
    `strength`, `grade` and `denoise`, or the method's own options, which can also go in `options`.
    `threads` is for the whole process.
    """
    controls = {name: settings.pop(name) for name in CONTROLS if name in settings}
    path = None if weights is None else Path(weights)
    choice = MethodChoice(method, preset, path, {**(options or {}), **settings}, resolution)
    return Enhancer.of(Edit(choice).adjusted(**controls), Machine(device, backend, threads))


class Enhancer:
    """Call it on an RGB (H, W, 3) array, from any thread, for one of the same shape and type."""

    def __init__(
        self,
        method: Method,
        device: str = "auto",
        backend: str = "auto",
        resolution: int | str = "auto",
        strength: float = 1.0,
        *,
        untrained_ok: bool = False,
    ) -> None:
        choice = MethodChoice(method.spec.name, method.preset, method.weights, method.options)
        self.edit, self._backend = Edit(replace(choice, resolution=resolution), strength), backend
        with use_backend(backend):
            self.network = network = load_network(method, device, untrained_ok=untrained_ok)
        self.method, self.device, self.backend = network.method, network.device, network.backend
        self.working_size = _working_size(resolution, self.method.working_size)
        self._asked_device, self._file_states = device, states_of(self.method.files)

    def __copy__(self, *_: object) -> Self:
        """A network never changes, so even a deep copy can share it."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    __deepcopy__ = __copy__

    def __getstate__(self) -> tuple[Method, Edit, Machine, object]:
        """A pickle holds no network. Whoever unpickles it loads one, from the same files."""
        self._require_same_files()
        edit = replace(self.edit, method=replace(self.edit.method, name=self.method.spec.name))
        machine = Machine(self._asked_device, self._backend)
        return self.method, edit, machine, self.method.describe()

    def __setstate__(self, state: tuple[Method, Edit, Machine, object]) -> None:
        method, edit, machine, description = state
        loaded = Enhancer(method, machine.device, machine.backend, edit.method.resolution)
        if loaded.method.describe() != description:
            raise FileError(CHANGED.format(method.label))
        vars(self).update(vars(loaded), edit=edit)

    def to_module(self) -> "EnhancerModule":
        """A torch module that does the same to batches, on any device and with gradients."""
        require("to_module()", "torch")
        from uieplug.pipeline.module import EnhancerModule

        self._require_same_files()
        return EnhancerModule(self.network, self.working_size, self.edit)

    def _require_same_files(self) -> None:
        if states_of(self.method.files) != self._file_states:
            raise FileError(CHANGED.format(self.method.label))

    @classmethod
    def of(cls, edit: Edit, machine: Machine) -> Self:
        use_threads(machine.threads)
        choice = edit.method
        method = Method.choose(choice.name, choice.preset, choice.weights, choice.options)
        return cls(method, machine.device, machine.backend, choice.resolution).with_edit(edit)

    def __call__(self, image: ArrayLike, strength: float | None = None) -> Pixels:
        pixels = checked_image(image)
        with self.running():
            return self._estimate(pixels).apply_to_array(pixels, strength)

    def estimate(self, image: ArrayLike) -> EditedCorrection:
        """What the method does to this picture, to be applied to it at any size and strength."""
        return self._estimate(checked_image(image))

    def _estimate(self, pixels: Pixels) -> EditedCorrection:
        preview, scale = self.preview(pixels), self.method.scale
        if scale == 1:
            correction = self.estimate_from(preview)
        else:
            correction = self.estimate_enlarged(preview, enlarged(pixels, scale))
        return replace(self.edited(correction), scale=scale, picture=pixels.shape[:2])

    def edited(self, correction: Correction) -> EditedCorrection:
        return EditedCorrection(correction, self.edit, self._backend)

    def with_edit(self, edit: Edit) -> Self:
        """A copy that shares the network, for an Edit with the same method."""
        other = copy(self)
        other.edit = edit
        return other

    def adjusted(self, **controls: Any) -> Self:
        """The same, with some of `load`'s controls. What is not given stays as it is."""
        if strays := controls.keys() - CONTROLS:
            raise unknown("control", min(strays), dict.fromkeys(CONTROLS))
        return self.with_edit(self.edit.adjusted(**controls))

    def describe(self) -> dict[str, Any]:
        """All that decides the results, for manifests and reports."""
        return {**self.method.describe(), "working_size": self.working_size, **self.edit.describe()}

    @property
    def sees_preview(self) -> bool:
        """Otherwise the method sees every picture whole: that takes all cores and much memory,
        its result holds detail, and a clip's frames each need a run of their own."""
        return self.working_size is not None

    def preview_size(self, height: int, width: int) -> tuple[int, int]:
        return preview_size(height, width, self.working_size, self.method.size_multiple)

    def preview(self, pixels: Pixels, visible: Mask | None = None, orientation: int = 1) -> Preview:
        """Only the `visible` pixels count."""
        with self.running():
            preview = Preview.of(pixels, self.preview_size(*pixels.shape[:2]), visible)
        return replace(preview, orientation=orientation)

    def estimate_from(self, preview: Preview, space: ColourSpace | None = None) -> PhotoCorrection:
        """Whatever `space` is, the method sees sRGB in [0, 1]. Here it never enlarges."""
        scene: Scene | None = None
        overlaid: Mask | None = None
        # Previews of another size than it has learnt from would mislead it about the Scene.
        trusted = self.network.finds_scene and self.working_size == self.method.working_size

        def enhance(picture: Floats) -> Floats:
            nonlocal scene
            if not self.network.finds_scene:
                return self._checked(self.network(picture))
            result, own = see(self.network, picture, preview.orientation)
            scene = scene or (own if trusted else None)
            return self._checked(result)

        def enhance_scene(picture: Floats) -> Floats:
            nonlocal scene, overlaid
            result = enhance(picture)
            if not self.sees_preview or np.array_equal(result, picture):
                return result
            scene = scene or default_scene(replace(preview, planes=picture))
            if (overlaid := scene.overlaid(*picture.shape[1:])) is None:
                return result
            from uieplug.correction.overlays import enhanced_without  # most pictures have none

            return enhanced_without(enhance, picture, result, overlaid)

        change = self._change(enhance_scene, preview, space)
        found = scene or partial(default_scene, preview, space)
        return PhotoCorrection(preview, change, found, overlaid, space=space)

    def estimate_enlarged(
        self,
        preview: Preview,
        large: Pixels,
        visible: Mask | None = None,
        space: ColourSpace | None = None,
    ) -> PhotoCorrection:
        """For a method with a scale: from `large`, a plain enlargement, to the method's own."""
        (_, height, width), scale = preview.planes.shape, self.method.scale
        seen = preview.planes.clip(0, 1) if space is None else space.to_srgb(preview.planes)
        with self.running():
            plain = Preview.of(large, (height * scale, width * scale), visible)
        change = self._change(lambda _: self._checked(self.network.enlarged(seen)), plain, space)
        return PhotoCorrection(plain, change, partial(default_scene, preview, space), space=space)

    def _change(
        self, enhance: Callable[[Floats], Floats], preview: Preview, space: ColourSpace | None
    ) -> Floats:
        """What `enhance`, which takes sRGB, adds to the preview's own values."""
        with self.running():
            if space is not None:
                return space.change_through_srgb(preview.planes, enhance)
            # For a method that sees the picture itself, each copy is hundreds of megabytes.
            seen = preview.planes
            seen = seen if seen.min() >= 0 and seen.max() <= 1 else seen.clip(0, 1)
            change = enhance(seen)
            change -= seen
            return change

    @contextmanager
    def running(self) -> Iterator[None]:
        advice = "try a lower --resolution, such as --resolution 512"
        with use_backend(self._backend), explaining_memory(advice):
            yield

    def _checked(self, result: Floats) -> Floats:
        if not np.isfinite(result).all():
            raise PluginError(f"{self.method.label}: it returned NaN or infinity")
        return result.clip(0, 1)


def _working_size(resolution: int | str, declared: int | None) -> int | None:
    if resolution in ("auto", "native"):
        return declared if resolution == "auto" else None
    if not re.fullmatch("[0-9]{1,9}", str(resolution)) or int(resolution) < 16:
        raise UsageError(
            f"resolution must be auto, native or a number from 16 up, not {resolution}"
        )
    return int(resolution)
