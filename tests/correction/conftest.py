import numpy as np
import pytest

from uieplug.runtime import native
from uieplug.runtime.backend import use_backend

SETS = list(native.INSTRUCTION_SETS) or ["base"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=SETS)
def kernel(request, cpu_kernels):
    """On each instruction set that this processor has."""
    with native.use_instruction_set(request.param), use_backend("native"):
        yield


@pytest.fixture(params=[*SETS, "twin"])
def kernel_or_twin(request):
    if request.param == "twin":
        with use_backend("torch"):
            yield
    else:
        request.getfixturevalue("cpu_kernels")
        with native.use_instruction_set(request.param), use_backend("native"):
            yield
