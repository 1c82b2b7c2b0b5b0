"""Registers a kernel and its backward kernel as PyTorch operators."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor


def define(schema: str, run: Callable[..., Any], allocate: Callable[..., Any]) -> Any:
    """`allocate` takes the operator's arguments and returns its results, unwritten.

    The `torch.library.custom_op` decorator would be shorter, but adds seconds to the first call.
    """
    name, signature = schema.split("(", 1)
    torch.library.define(f"uieplug::{name}", f"({signature}")
    torch.library.impl(f"uieplug::{name}", ("cpu", "cuda"), run)
    torch.library.register_fake(f"uieplug::{name}", allocate)
    return getattr(torch.ops.uieplug, name).default


def link_backward(
    forward: Any, backward: Callable[..., Any], twin: Callable[..., Tensor], extras: int = 0
) -> None:
    """`backward` takes the result's gradient, `forward`'s arguments, and its `extras` results.

    A backward kernel has no gradient of its own. So where autograd asks for one that can be
    differentiated again, as a gradient penalty does, the twin's is given.
    """

    def save(ctx: Any, inputs: tuple[Tensor, ...], output: Any) -> None:
        further = output[1:] if extras else ()
        ctx.mark_non_differentiable(*further)
        ctx.save_for_backward(*inputs, *further)

    def differentiate(ctx: Any, grad: Tensor, *_: Tensor) -> Any:
        saved = ctx.saved_tensors
        if torch.is_grad_enabled():
            return twin_gradients(twin, saved[: len(saved) - extras], grad)
        return backward(grad, *saved)

    torch.library.register_autograd(forward, differentiate, setup_context=save)


def twin_gradients(
    twin: Callable[..., Tensor], inputs: Sequence[Tensor], grad: Tensor
) -> tuple[Tensor | None, ...]:
    """Each input's gradient, with a graph of its own."""
    # Views, or an input that was computed from another would add its gradient to that one's.
    views = [tensor.view_as(tensor) for tensor in inputs]
    wanted = [view for view in views if view.requires_grad]
    with torch.autocast(grad.device.type, enabled=False):
        found = iter(torch.autograd.grad(twin(*views), wanted, grad, create_graph=True))
    return tuple(next(found) if view.requires_grad else None for view in views)


def expect(name: str, tensor: Tensor, shape: tuple[int, ...], like: Tensor) -> None:
    """Kernels see bare pointers, so nothing reaches them unchecked."""
    if tensor.shape != shape:
        raise ValueError(f"{name} must have shape {tuple(shape)}, not {tuple(tensor.shape)}")
    if tensor.dtype is not like.dtype or tensor.device != like.device:
        raise ValueError(
            f"{name} must be {like.dtype} on {like.device}, not {tensor.dtype} on {tensor.device}"
        )


def expect_map(name: str, x: Tensor, channels: int | None = None) -> None:
    if x.ndim != 4 or channels not in (None, x.shape[1]):
        raise ValueError(f"{name} must be (N, {channels or 'C'}, H, W), not {tuple(x.shape)}")
