"""A stand-in for a GPU: CPU tensors take a card's paths, into the real CUDA sources run as fibers.

PyTorch's own operators stay the CPU's, and a graph is a recording of operators and launches.
"""

import os
import shlex
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from uieplug.ops import native
from uieplug.ops.card import driver

CUDA = Path(__file__).parents[3] / "csrc/cuda"
SOURCES = [*sorted(CUDA.glob("*.cu")), CUDA / "module.cpp"]
COMPILER = shlex.split(os.environ.get("CXX") or "c++")

aten = torch.ops.aten
# On a card, each of these reads from it or copies to it, and so waits.
WAITS = aten._local_scalar_dense.default, aten.nonzero.default, aten.lift_fresh.default


def compile_source(source, folder, *flags):
    target, include = folder / f"{source.stem}.o", Path(__file__).parent / "include"
    words = "-std=c++17", "-O1", "-fPIC", "-fno-strict-aliasing", f"-I{include}", f"-I{CUDA}"
    subprocess.run([*COMPILER, *words, *flags, "-xc++", "-c", source, "-o", target], check=True)
    return target


def compile_sources(folder, *flags):
    with ThreadPoolExecutor() as pool:
        return [*pool.map(lambda source: compile_source(source, folder, *flags), SOURCES)]


def link(objects, library, *flags):
    subprocess.run([*COMPILER, "-shared", *flags, *objects, "-o", library], check=True)
    return library


def load(library):
    return module_from_spec(spec_from_file_location("emulated._cuda", library))


class Recording(TorchDispatchMode):
    """Of PyTorch's operators, and of our launches. Like a graph, it replays on the same memory."""

    current = threading.local()

    def __init__(self):
        super().__init__()
        self.steps, self.operators = [], []

    def __enter__(self):
        torch._C._push_on_torch_dispatch_stack(self)  # so that the code under test cannot tell
        self.current.steps = self.steps
        return self

    def __exit__(self, *_):
        torch._C._pop_torch_dispatch_stack(None)
        self.current.steps = None

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        run = partial(operator, *arguments, **keywords or {})
        result = run()
        self.operators.append(operator)
        if not (operator.is_view or "empty" in operator.__name__):
            self.steps.append(lambda: _copy_all(run(), result))
        return result

    @property
    def waits(self):
        return [operator for operator in self.operators if operator in WAITS]

    def replay(self):
        for step in self.steps:
            step()


def _copy_all(fresh, kept):
    for source, target in zip(tree_leaves(fresh), tree_leaves(kept), strict=True):
        target.copy_(source)


def _is_capturing():
    return getattr(Recording.current, "steps", None) is not None


def _capture(run, device, beside=None):
    run()
    with Recording() as graph:
        result = run()
    if graph.waits:
        raise RuntimeError(f"{graph.waits[0]} is not permitted when a stream is capturing")
    for tensor in tree_leaves(result):  # on a card nothing has run yet
        tensor.fill_(torch.nan)
    return graph, result


def _seconds(run, device):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


@contextmanager
def emulated_card(library):
    fibers = threading.Lock()  # there is one set of them

    def launch(kernel, *arguments):
        if _is_capturing():
            Recording.current.steps.append(partial(launch, kernel, *arguments))
        with fibers:
            kernel(*arguments)

    kernels = {name: partial(launch, f) for name, f in vars(library).items() if callable(f)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(native.kernels, "cuda", SimpleNamespace(**kernels))
        patch.setattr(native, "device_type", lambda x: "cuda")
        patch.setattr(native, "_stream", lambda x: (0, 0))
        patch.setattr(driver, "seconds", _seconds)
        patch.setattr(driver, "finish", lambda device: None)
        patch.setattr(driver, "is_capturing", _is_capturing)
        patch.setattr(driver, "capture", _capture)
        yield
