"""The ConvGRU's gates, which take their convolutions' results before any activation."""

from collections.abc import Callable

import torch
from torch import Tensor

from uieplug.ops.backend import Kernel, is_observed
from uieplug.ops.library import define, expect, expect_map, link_backward
from uieplug.ops.native import channels_last, launch, new_map


def gru_reset(r: Tensor, h: Tensor) -> Tensor:
    """σ(r) ⊙ h"""
    return RESET.run(r, h) if RESET.takes(h) else _reset_twin(r, h)


def gru_blend(z: Tensor, q: Tensor, h: Tensor) -> Tensor:
    """(1 − σ(z)) ⊙ h + σ(z) ⊙ tanh(q)"""
    return BLEND.run(z, q, h) if BLEND.takes(h) else _blend_twin(z, q, h)


def _reset_twin(r: Tensor, h: Tensor) -> Tensor:
    return r.sigmoid() * h


def _blend_twin(z: Tensor, q: Tensor, h: Tensor) -> Tensor:
    return torch.lerp(h, q.tanh(), z.sigmoid())


def _elementwise(name: str, twin: Callable[..., Tensor], *inputs: str) -> Kernel:
    """Registers a kernel whose tensors all have one shape, and its backward kernel."""

    def allocate(first: Tensor, *rest: Tensor) -> Tensor:
        expect_map(f"{name}'s input", first)
        for tensor in rest:
            expect(f"each input of {name}", tensor, first.shape, first)
        return new_map(first, *first.shape)

    def allocate_gradients(*tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(allocate(*tensors) for _ in inputs)

    def forward(*tensors: Tensor) -> Tensor:
        out = allocate(*tensors)
        launch(name, *map(channels_last, tensors), out.numel(), out)
        return out

    def backward(*tensors: Tensor) -> tuple[Tensor, ...]:
        gradients = allocate_gradients(*tensors)
        launch(f"{name}_backward", *map(channels_last, tensors), tensors[0].numel(), *gradients)
        return gradients

    arguments = ", ".join(f"Tensor {input}" for input in inputs)
    results = ", ".join("Tensor" for _ in inputs)
    operator = define(f"{name}({arguments}) -> Tensor", forward, allocate)
    schema = f"{name}_backward(Tensor grad, {arguments}) -> ({results})"
    link_backward(operator, define(schema, backward, allocate_gradients), twin)

    def fused(*tensors: Tensor) -> Tensor:
        return (operator if is_observed(*tensors) else forward)(*tensors)

    return Kernel(name, twin, {"fused": fused}, cpu=(torch.float32, torch.float64))


RESET = _elementwise("gru_reset", _reset_twin, "r", "h")
BLEND = _elementwise("gru_blend", _blend_twin, "z", "q", "h")
