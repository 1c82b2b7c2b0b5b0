"""In a process of its own, so that a hang cannot take the test run with it."""

import sys

import pytest

from tests.models.graphs import save_gain
from tests.support import run

PROGRAM = """
import os, signal, sys
import cv2, numpy as np, torch
import uieplug

image = np.random.default_rng(0).integers(0, 200, (600, 600, 3), np.uint8)
methods = {
    "kernels": {},
    "twins": {"backend": "torch"},
    "onnx": {"method": "onnx", "weights": sys.argv[1]},
}
loaded = {name: uieplug.load(threads=2, **words) for name, words in methods.items()}
expected = {name: enhance(image).astype(int) for name, enhance in loaded.items()}
cv2.GaussianBlur(image, (31, 31), 5)

def check(name, enhance):
    assert np.abs(enhance(image) - expected[name]).max() <= 1, name

def use_the_loaded_ones():
    for name, enhance in loaded.items():
        check(name, enhance)
    assert torch.get_num_threads() == cv2.getNumThreads() == 2

def load_afresh():
    loaded.clear()
    for threads, (name, words) in zip((1, 3, 2), methods.items()):
        check(name, uieplug.load(threads=threads, **words))

for work in (use_the_loaded_ones, load_afresh):
    if not (child := os.fork()):
        signal.alarm(60)
        sys.exit(work())
    assert os.waitpid(child, 0)[1] == 0, work

def enhance_in_worker(names):
    return [check(name, loaded[name]) for name in names]

workers = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 60}
loader = torch.utils.data.DataLoader(list(loaded), collate_fn=enhance_in_worker, **workers)
assert len(list(loader)) == len(loaded)
use_the_loaded_ones()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_enhancers_work_in_forked_children_and_go_on_in_the_parent(tmp_path):
    run(sys.executable, "-c", PROGRAM, save_gain(tmp_path / "net.onnx", 0.5), timeout=240)
