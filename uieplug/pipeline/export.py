"""A method's network as an ONNX file that takes any height and width."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from uieplug import ops
from uieplug.errors import PluginError, UsageError
from uieplug.models.onnx import SCALE_KEY, SIZE_MULTIPLE_KEY, TILE_KEY, WORKING_SIZE_KEY
from uieplug.pipeline.method import Method, Module


class _Exportable(TorchFunctionMode):
    """Rewrites two common idioms on which the exporter fails.

    They are `clamp(x, 1e-4, 1)`, with bounds of two types, and pooling by x's own size.
    """

    CLAMPS = torch.clamp, torch.clip, Tensor.clamp, Tensor.clip, Tensor.clamp_, Tensor.clip_
    POOLS: ClassVar[dict[Any, Any]] = {F.avg_pool2d: torch.mean, F.max_pool2d: torch.amax}

    def __torch_function__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if (reduce := self.POOLS.get(func)) and _is_whole(*args[:2]):
            return reduce(args[0], (-2, -1), keepdim=True)
        if func in self.CLAMPS and float in map(type, (*args, *kwargs.values())):
            args = [float(each) if type(each) is int else each for each in args]
            kwargs = {
                key: float(each) if type(each) is int else each for key, each in kwargs.items()
            }
        return func(*args, **kwargs)


def _is_whole(x: Tensor, window: Any = None) -> bool:
    """Compared as expressions, so that the export is not tied to the example's size."""
    return isinstance(window, Sequence) and [*map(str, window)] == [*map(str, x.shape[-2:])]


class _AnySize(nn.Module):
    """Pads and crops inside the graph, so that its users need not know the size multiple."""

    def __init__(self, network: Module, method: Method) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, picture: Tensor) -> Tensor:
        with _Exportable():
            return self._enhance(picture)

    def _enhance(self, picture: Tensor) -> Tensor:
        height, width = picture.shape[2:]
        multiple, least, scale = self.method.size_multiple, self.method.min_size, self.method.scale
        if multiple == least == 1:
            return self.network(picture).clamp(0, 1)

        def lacking(length: Any) -> Any:
            # A maximum in every size slows the export, so it is left out where it changes nothing.
            enough = torch.sym_max(length, least) if least > multiple else length
            return (enough + multiple - 1) // multiple * multiple - length

        below, right = lacking(height), lacking(width)
        padded = F.pad(picture, (0, right, 0, below), mode="replicate")
        return self.network(padded)[..., : height * scale, : width * scale].clamp(0, 1)


def to_onnx(method: Method) -> bytes:
    """From `picture`, RGB float32 (1, 3, H, W) in [0, 1], to `enhanced`."""
    if method.spec.arrays == "numpy":
        raise UsageError(f"{method.label} is no torch network, so it cannot be exported")
    method, network = method.load()
    module = _AnySize(network, method).eval().requires_grad_(False)
    free = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    logging.disable(logging.WARNING)  # the exporter is talkative about its own internals
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad(), ops.use_backend("torch"):
            program = torch.onnx.export(
                module,
                (torch.rand(1, 3, 599, 683),),
                input_names=["picture"],
                output_names=["enhanced"],
                dynamic_shapes=[free],
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        advice = "; --option size=N may help" * (method.options.get("size") == "")
        raise PluginError(
            f"{method.label} cannot be exported: {cause.rstrip(':')}{advice}"
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    # So that the `onnx` method shows it the very previews that the network itself would see.
    needs = {
        SIZE_MULTIPLE_KEY: method.size_multiple,
        WORKING_SIZE_KEY: method.working_size,
        SCALE_KEY: method.scale,
        TILE_KEY: method.tile,
    }
    for key, value in needs.items():
        if value:
            model.metadata_props.add(key=key, value=str(value))
    return model.SerializeToString()
