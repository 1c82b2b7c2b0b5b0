"""A method that runs through torch: a plugin, a file without a plan, or anything on a GPU."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug import ops
from uieplug.correction.operators.arrays import Floats
from uieplug.errors import PluginError, UieplugError
from uieplug.pipeline.devices import choose_device, is_out_of_memory
from uieplug.pipeline.method import Method
from uieplug.runtime import threads


class TorchNetwork:
    def __init__(self, method: Method, device: str, *, untrained_ok: bool = False) -> None:
        self.module = method.build(untrained_ok=untrained_ok)
        threads.tell_libraries()  # a plugin may have brought OpenCV
        self.method = method.with_needs_of(self.module)
        self._device = choose_device(device)
        self.device, self.backend = self._device.type, ops.backend_in_use(self._device)
        if isinstance(self.module, nn.Module):
            ops.freeze(self.module.to(self._device))

    def __call__(self, picture: Floats) -> Floats:
        label = self.method.label
        try:
            with torch.no_grad():
                batch = torch.from_numpy(picture.copy())[None]  # a plugin may work in place
                result = run_padded(self.module, batch.to(self._device), self.method.size_multiple)
                return result[0].numpy(force=True)
        except PluginError as error:
            raise PluginError(f"{label}: {error}") from error
        except Exception as error:
            if isinstance(error, UieplugError) or is_out_of_memory(error):
                raise
            raise PluginError(f"{label} failed: {type(error).__name__}: {error}") from error


def run_padded(network: Callable[[Tensor], Tensor], batch: Tensor, multiple: int) -> Tensor:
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
