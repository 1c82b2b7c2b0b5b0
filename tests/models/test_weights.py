import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import uieplug
from tests.support import WINDOWS, scene
from uieplug.errors import FileError, UsageError
from uieplug.models.plugin import SHIPPED
from uieplug.models.state import save_weights
from uieplug.models.weights import read_record
from uieplug.pipeline.method import Method
from uieplug.plugin import read_state_dict

UTR = SHIPPED / "utr.safetensors"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_shipped_weights_are_small_halves(name):
    path = SHIPPED / f"{name}.safetensors"
    assert path.stat().st_size <= 4_000_000
    assert {t.dtype for t in load_file(path).values() if t.is_floating_point()} == {torch.float16}
    assert not any(
        "test" in where or "kodak" in where for where in read_record(path).training["data"]
    )


def test_the_file_alone_is_enough():
    assert np.array_equal(uieplug.enhance(scene(), weights=UTR), uieplug.enhance(scene(), "utr"))


def test_the_file_overrules_todays_preset(tmp_path):
    record = read_record(UTR)
    changed = replace(record, options=record.options | {"balance_max_gain": 1.5}, working_size=100)
    save_weights(tmp_path / "w", load_file(UTR), changed)
    enhancer = uieplug.load("utr", tmp_path / "w")
    assert (enhancer.network.module.balance.max_gain, enhancer.working_size) == (1.5, 100)


def test_another_methods_weights_are_refused():
    with pytest.raises(UsageError, match=r"holds weights for utr \(compact\)"):
        uieplug.load("mcfr", UTR)


def test_bad_files_are_explained(tmp_path):
    (tmp_path / "cut").write_bytes(UTR.read_bytes()[:100_000])
    save_weights(tmp_path / "short", {"x": torch.zeros(1)}, read_record(UTR))
    save_file({}, tmp_path / "future", {"uieplug": json.dumps({"format": 2})})
    save_file({}, tmp_path / "garbled", {"uieplug": "["})
    causes = {
        "cut": "damaged",
        "short": "do not fit",
        "future": "newer uieplug",
        "garbled": "header",
        "none": "no weight file",
    }
    for name, cause in causes.items():
        with pytest.raises(FileError, match=cause):
            uieplug.load("utr", tmp_path / name)


def test_no_code_runs_from_a_file(tmp_path):
    (tmp_path / "plain.pt").write_bytes(pickle.dumps(Trap(tmp_path / "sprung"), protocol=2))
    torch.save(Trap(tmp_path / "sprung"), tmp_path / "zipped.pt")
    for path in tmp_path.glob("*.pt"):
        with pytest.raises(FileError):
            uieplug.load("mcfr", path)
        with pytest.raises(FileError, match=r"damaged|holds no state dict"):
            read_state_dict(path)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "claim", [{"width": 4096}, {"width": 10**30}, {"layers": 10**9}, {"key_grid": 3000}], ids=str
)
def test_an_absurd_network_is_refused_before_its_memory_is_taken(tmp_path, claim):
    if WINDOWS and "key_grid" in claim:
        pytest.skip("under Wine, torch's profiler crashes when `torch.randn` raises")
    record = read_record(UTR)
    save_weights(tmp_path / "w", load_file(UTR), replace(record, options=record.options | claim))
    ((key, value),) = claim.items()
    with (
        torch.profiler.profile(profile_memory=True) as profile,
        pytest.raises(FileError, match=f"do not fit .*{key}={value}"),
    ):
        uieplug.load(weights=tmp_path / "w")
    assert sum(max(0, event.self_cpu_memory_usage) for event in profile.events()) < 250e6


def test_an_unusual_network_that_its_tensors_fill_is_loaded(tmp_path):
    options = {"width": 32, "layers": 9}
    method = Method.choose("utr", None, None, options, shipped=False)
    state = method.build(untrained_ok=True).state_dict()
    save_weights(tmp_path / "w", state, replace(read_record(UTR), options=method.options))
    assert uieplug.load(weights=tmp_path / "w").network.module.state_dict().keys() == state.keys()


@pytest.mark.parametrize("size", [0, -256, 10**9, 2.5, "256", [256], True])
def test_an_absurd_working_size_is_refused(tmp_path, size):
    save_weights(tmp_path / "w", {}, replace(read_record(UTR), working_size=size))
    with pytest.raises(FileError, match="working size"):
        uieplug.load(weights=tmp_path / "w")
