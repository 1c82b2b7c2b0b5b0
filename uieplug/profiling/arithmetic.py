"""Counts the multiply-accumulates (MACs) of convolutions, matrix products and attention."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from uieplug import ops
from uieplug.profiling.meters import FLOPS_A_MAC

Shape = Sequence[int]


def _attention(query: Shape, key: Shape, value: Shape, *_: Any, **__: Any) -> int:
    return FLOPS_A_MAC * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def _depthwise_pair(x: Shape, *_: Any, **__: Any) -> int:
    return FLOPS_A_MAC * math.prod(x) * (3 * 3 + 5 * 5)


def _conv3x3(x: Shape, weight: Shape, *_: Any, **__: Any) -> int:
    return FLOPS_A_MAC * math.prod(x) * weight[0] * 3 * 3


@contextmanager
def counting_macs() -> Iterator[Callable[[], int]]:
    """Yields a reading of the count so far. Fused operators count as their twins' arithmetic."""
    formulas = {  # torch counts zero for these
        torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention,
        torch.ops.uieplug.depthwise_pair: _depthwise_pair,
        torch.ops.uieplug.conv3x3: _conv3x3,
    }
    fused_attention = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # and for this
    try:
        with (
            ops.use_backend("torch"),
            FlopCounterMode(display=False, custom_mapping=formulas) as counter,
        ):
            yield lambda: counter.get_total_flops() // FLOPS_A_MAC
    finally:
        torch.backends.mha.set_fastpath_enabled(fused_attention)
