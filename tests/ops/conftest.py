import pytest

from uieplug.ops import native

SETS = list(native.INSTRUCTION_SETS) or ["base"]


@pytest.fixture(params=SETS)
def isa(request, cpu_kernels):
    """Each instruction set that this processor has."""
    with native.use_instruction_set(request.param):
        yield


@pytest.fixture(params=[*SETS, pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, cpu_kernels):
    """The same, and the GPU."""
    if request.param == "cuda":
        yield request.getfixturevalue("exact_card")
    else:
        with native.use_instruction_set(request.param):
            yield "cpu"
