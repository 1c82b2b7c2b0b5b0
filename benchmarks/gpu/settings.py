"""What is timed. A rehearsal takes the same steps on tiny sizes, and its figures mean nothing."""

import torch

from tests.gpu.card import IS_REAL
from uieplug.pipeline.method import Method

TYPES = {"float32": torch.float32, "float16": torch.float16}
SIDE = 256 if IS_REAL else 32


def paper(name):
    return Method.choose(name, "paper", None, {} if IS_REAL else {"width": 4}, untrained_ok=True)


def compiled(function, **options):
    torch.compiler.reset()
    how = {"options": options} if IS_REAL else {"backend": "eager"}
    return torch.compile(function, dynamic=False, **how)
