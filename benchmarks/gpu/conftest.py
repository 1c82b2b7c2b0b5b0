import pytest
import torch

from tests.gpu.card import card, emulated_kernels  # noqa: F401


@pytest.fixture(autouse=True)
def _let_cudnn_choose():
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True):
        yield
