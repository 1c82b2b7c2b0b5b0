"""Whether float32 matrix products on a card may round to TF32, as cuDNN's convolutions do."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def tf32_products(allowed: bool) -> Iterator[None]:
    """For the whole process. They are far faster on tensor cores, and keep three digits."""
    matmul = torch.backends.cuda.matmul
    # Torch has two switches. Only the newer can always be read, and only the older sets both.
    if (matmul.fp32_precision == "tf32") == allowed:
        yield
        return
    matmul.allow_tf32 = allowed
    try:
        yield
    finally:
        matmul.allow_tf32 = not allowed
