"""What keeps a GPU busy in training. None of it is done on the CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import torch
from torch import nn
from torch.optim import Adam, AdamW, Optimizer

from uieplug import ops
from uieplug.losses import FeatureLoss
from uieplug.ops.card.tf32 import tf32_products


def lay_out_channels_last(modules: nn.Module) -> None:
    """Or each convolution would copy its weights into its input's layout, at every step.

    Only in our own layers: other code may call `view` on a convolution's result.
    """
    for module in modules.modules():
        if isinstance(module, ops.Conv | ops.SeparableConvGRU | FeatureLoss):
            for tensor in chain(module.parameters(), module.buffers()):
                if tensor.ndim == 4:
                    tensor.data = tensor.data.contiguous(memory_format=torch.channels_last)


def fuse(optimiser: Optimizer) -> None:
    """As `fused=True` would: a few launches a step, and no wait to hear of float16's overflow."""
    groups = optimiser.param_groups
    if type(optimiser) in (Adam, AdamW) and all(
        group["foreach"] is group["fused"] is None
        and all(parameter.is_floating_point() for parameter in group["params"])
        for group in groups
    ):
        for group in groups:
            group["fused"] = True
        vars(optimiser)["_step_supports_amp_scaling"] = True


@contextmanager
def fastest_products() -> Iterator[None]:
    """TF32, and cuDNN's own race of its algorithms, unless the user's code asks for determinism.

    Only for the steps: validation may see every size once, and a race would then be wasted.
    """
    cudnn = torch.backends.cudnn
    previous = cudnn.benchmark
    cudnn.benchmark = not (cudnn.deterministic or torch.are_deterministic_algorithms_enabled())
    try:
        with tf32_products(True):
            yield
    finally:
        cudnn.benchmark = previous
