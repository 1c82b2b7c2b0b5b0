"""Registers a kernel and its backward kernel as PyTorch operators."""

from collections.abc import Callable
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


def link_backward(forward: Any, backward: Any) -> None:
    """For a `backward` that takes the result's gradient and then `forward`'s own arguments."""

    def save_inputs(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    torch.library.register_autograd(
        forward, lambda ctx, grad: backward(grad, *ctx.saved_tensors), setup_context=save_inputs
    )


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
