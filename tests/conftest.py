import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from uieplug.ops import native

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
pytest.register_assert_rewrite("tests.support")


def absent(what, switch):
    """Skips the test, or fails it where the switch promises that nothing is missing."""
    (pytest.fail if os.environ.get(switch) == "1" else pytest.skip)(f"needs {what}")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not (
        torch.cuda.is_available() and "cuda" in native.kernels
    ):
        absent("a CUDA device and the CUDA kernels", "UIEPLUG_REQUIRE_GPU")


@pytest.fixture(autouse=True)
def _steady_torch():
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("UIEPLUG_DATA"):
        pytest.skip("needs the real photos and videos that UIEPLUG_DATA points to")
    return Path(os.environ["UIEPLUG_DATA"])


@pytest.fixture(scope="session")
def program():
    def find(name):
        return shutil.which(name) or absent(f"the program {name}", "UIEPLUG_REQUIRE_PROGRAMS")

    return find


@pytest.fixture(scope="session")
def cpu_kernels():
    if not native.INSTRUCTION_SETS:
        absent("the CPU kernels, which were not built", "UIEPLUG_REQUIRE_NATIVE")
