import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

from tests.gpu.card import IS_REAL, IS_REHEARSAL, card, emulated_kernels, exact_card  # noqa: F401
from uieplug.errors import FileError
from uieplug.losses import FeatureLoss
from uieplug.ops import native
from uieplug.plugin import EnhancerSpec, MetricSpec, hookimpl
from uieplug.plugin.registry import registry

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
pytest.register_assert_rewrite("tests.support")


def absent(what, switch):
    """Skips the test, or fails it where the switch promises that nothing is missing."""
    (pytest.fail if os.environ.get(switch) == "1" else pytest.skip)(f"needs {what}")


def pytest_runtest_setup(item):
    if (marker := item.get_closest_marker("posix")) and os.name != "posix":
        pytest.skip(f"needs POSIX: {marker.args[0]}")
    is_rehearsed = IS_REHEARSAL and "device" in item.fixturenames  # too slow to emulate each day
    if item.get_closest_marker("gpu") and not (IS_REAL or is_rehearsed):
        absent("a CUDA device and the CUDA kernels", "UIEPLUG_REQUIRE_GPU")


@pytest.fixture(autouse=True)
def _steady_torch():
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def one_thread(monkeypatch):
    """Beside other tests, torch's small operators spend longer waiting for threads than working."""
    torch.set_num_threads(1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _own_records(tmp_path_factory, monkeypatch):
    """A single clip's record would go to the user's cache folder."""
    records = tmp_path_factory.getbasetemp() / "records"
    monkeypatch.setattr("uieplug.outputs.folder.cache_file", records.joinpath)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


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


@pytest.fixture
def add_plugin():
    """Registers specs through the real hooks, for one test."""

    def add(*specs, package="throwaway"):
        plugin = SimpleNamespace(
            uieplug_enhancers=hookimpl(lambda: [s for s in specs if isinstance(s, EnhancerSpec)]),
            uieplug_metrics=hookimpl(lambda: [s for s in specs if isinstance(s, MetricSpec)]),
        )
        registry().register(plugin, package)

    yield add
    registry.cache_clear()


@pytest.fixture(scope="session")
def hub():
    try:
        FeatureLoss("resnet18")
    except FileError:
        pytest.skip("needs timm/resnet18.a1_in1k from huggingface.co")
