"""Between our contract and other people's networks: range, channel order, size and outputs."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.errors import PluginError, UsageError

log = logging.getLogger(__name__)

Size = tuple[int, int]

FAR_OUTSIDE, STRAY_SHARE = 0.25, 0.1  # of [0, 1], and of a result's values


class Adapted(nn.Module):
    """`signed` networks work in [-1, 1]. One of fixed size gets the picture resized to it."""

    size_advice = ""

    def __init__(
        self,
        network: Callable[[Tensor], Any],
        *,
        signed: bool,
        bgr: bool,
        fixed_size: Size | None,
        scale: int,
        output: str = "",
        stretch: bool = False,
    ) -> None:
        super().__init__()
        self.network, self.signed, self.bgr, self.fixed_size = network, signed, bgr, fixed_size
        self.scale, self.output, self.stretch = scale, output, stretch
        self.working_size = fixed_size and math.isqrt(math.prod(fixed_size) - 1) + 1  # rounded up
        self.checks_range = not stretch
        self.replayable = getattr(network, "replayable", False)

    def forward(self, picture: Tensor) -> Tensor:
        height, width = picture.shape[2:]
        if self.fixed_size is None:
            return self._run(picture)
        # Only the change is carried back, so the picture keeps its detail.
        small, size = _resized(picture, self.fixed_size), (height * self.scale, width * self.scale)
        result = self._run(small)
        change = result - _resized(small, (result.shape[2], result.shape[3]))
        return self._clamped(_resized(picture, size) + _resized(change, size))

    def call(self, x: Tensor) -> Any:
        return self.network(x)

    def _run(self, picture: Tensor) -> Tensor:
        x = picture.flip(1) if self.bgr else picture
        shape = (*x.shape[:2], x.shape[2] * self.scale, x.shape[3] * self.scale)
        returned = self.call(2 * x - 1 if self.signed else x)
        chosen = self._chosen(returned, shape)
        y = (chosen + 1) / 2 if self.signed else chosen
        if self.checks_range and not torch.compiler.is_compiling():
            self.checks_range = False  # so that only the first call pays for it
            if ((y - 0.5).abs() > 0.5 + FAR_OUTSIDE).float().mean() > STRAY_SHARE:
                self._warn_of_range(*map(float, chosen.detach().aminmax()))
        if self.stretch:
            low, high = y.amin((1, 2, 3), keepdim=True), y.amax((1, 2, 3), keepdim=True)
            y = (y - low) / (high - low).clamp(min=1e-5)
        return self._clamped(y.flip(1) if self.bgr else y)

    def _clamped(self, result: Tensor) -> Tensor:
        """Not in training, where a value outside the range must be able to come back."""
        return result if self.training and result.requires_grad else result.clamp(0, 1)

    def _warn_of_range(self, low: float, high: float) -> None:
        advice = "; one that works in [-1, 1] needs --option signed=true"
        log.warning(
            "The network's first result runs from %.3g to %.3g, so much of it is clipped%s",
            low,
            high,
            advice if low < -FAR_OUTSIDE and not self.signed else "",
        )

    def _chosen(self, returned: Any, shape: tuple[int, ...]) -> Tensor:
        """The output that was asked for or, if none was, the only one that is a whole picture."""
        outputs = dict(_named(returned))
        if isinstance(returned, list | tuple) and self.output.startswith("-"):
            outputs |= {str(i - len(returned)): each for i, each in enumerate(returned)}
        if not outputs:
            raise PluginError(f"it returned {type(returned).__name__}, not a float tensor")
        if isinstance(returned, Tensor) and self.output == "0":
            outputs = {"0": returned}
        fitting = [name for name, each in outputs.items() if each.shape == shape]
        if self.output in fitting or (not self.output and len(fitting) == 1):
            return outputs[self.output or fitting[0]]
        listed = ", ".join(f"{name} {tuple(t.shape)}".strip() for name, t in _named(returned))
        if not fitting:
            raise PluginError(
                f"it returned {listed}, not {shape}; its scale is {self.scale}{self.size_advice}"
            )
        raise UsageError(f"the network returns {listed}; choose with --option output={fitting[0]}")


def _named(returned: Any, name: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(returned, Tensor):
        yield name, returned
    elif isinstance(returned, Mapping | list | tuple):
        for key, part in returned.items() if isinstance(returned, Mapping) else enumerate(returned):
            yield from _named(part, f"{name}.{key}".lstrip("."))


def _resized(picture: Tensor, size: Size) -> Tensor:
    return F.interpolate(picture, size, mode="bilinear", antialias=True)
