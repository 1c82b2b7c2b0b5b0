"""Checkpoints as training scripts really save them."""

import argparse
import os
import pickle
import random
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import torch
import torch.utils.serialization
from safetensors.torch import save_file
from torch import nn

from uieplug.errors import FileError
from uieplug.plugin import load_checkpoint, read_state_dict


class Net(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, width, 3), nn.BatchNorm2d(width))
        self.again, self.gain = self.body[0], nn.Parameter(torch.rand(2, 5).half().T[1:])
        self.register_buffer("scratch", torch.ones(1), persistent=False)
        self.around = [self]


class Command:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def is_same(state, network):
    wanted = network.state_dict()
    return state.keys() == wanted.keys() and all(state[k].equal(wanted[k]) for k in wanted)


def trained(network):
    optimiser = torch.optim.Adam(network.body.parameters())
    network.body.eval()(torch.rand(2, 3, 8, 8)).sum().backward()
    optimiser.step()
    return {"optimizer": optimiser.state_dict(), "loss": torch.tensor(1.0), "best": np.float64(2)}


LAYOUTS = {
    "flat": lambda n: n.state_dict(),
    "params": lambda n: {"params": n.state_dict()},
    "ema": lambda n: {"params": Net().state_dict(), "params_ema": n.state_dict()},
    "parallel": lambda n: {"state_dict": nn.DataParallel(n).state_dict(), "epoch": 3},
    "namespace": lambda n: {**trained(n), "model": n.state_dict(), "opt": argparse.Namespace(a=1)},
    "any name": lambda n: {**trained(n), "netG": n.state_dict()},
    "module": lambda n: n,
    "wrapped module": lambda n: {"model": nn.DataParallel(n), "history": [0.5, {1, 2}]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "how", [{}, {"_use_new_zipfile_serialization": False}, {"pickle_protocol": 5}], ids=str
)
def test_every_layout_gives_the_networks_tensors(tmp_path, layout, how):
    network, fresh = Net(), Net()
    torch.save(LAYOUTS[layout](network), tmp_path / "w", **how)
    assert is_same(read_state_dict(tmp_path / "w"), network)
    load_checkpoint(fresh, tmp_path / "w")
    assert is_same(fresh.state_dict(), network)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_torchscript_archive(tmp_path):
    network = nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3))
    torch.jit.trace(network.eval(), torch.rand(1, 3, 2, 2)).save(tmp_path / "w.pt")
    assert is_same(read_state_dict(tmp_path / "w.pt"), network)


def test_a_path_may_be_a_string(tmp_path):
    network, fresh, path = Net(), Net(), str(tmp_path / "w.pth")
    torch.save(network.state_dict(), path)
    load_checkpoint(fresh, path)
    assert is_same(read_state_dict(path), network) and is_same(fresh.state_dict(), network)
    with pytest.raises(FileError, match="cannot read"):
        read_state_dict(f"{path}.missing")


def test_checksums_are_checked_only_where_there_are_some(tmp_path):
    state = {"a": torch.full((8,), 7, dtype=torch.uint8)}
    torch.save(state, checked := tmp_path / "checked")
    checked.write_bytes(checked.read_bytes().replace(b"\7" * 8, b"\6" * 8))
    with pytest.raises(FileError, match="damaged"):
        read_state_dict(checked)
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        torch.save(state, tmp_path / "unchecked")
    assert read_state_dict(tmp_path / "unchecked")["a"].equal(state["a"])


@pytest.mark.filterwarnings("ignore:.*(quantize|TypedStorage)")
def test_rare_types_are_not_damage(tmp_path):
    state = {str(t): torch.arange(4.0).to(t) for t in (torch.float8_e4m3fn, torch.uint16)}
    quantised = torch.quantize_per_tensor(torch.ones(3), 0.1, 0, torch.qint8)
    torch.save({"model": state, "small": quantised}, tmp_path / "w")
    found = read_state_dict(tmp_path / "w")
    assert {str(t.dtype): t.float().tolist() for t in found.values()} == {
        key: [0, 1, 2, 3] for key in state
    }


def test_safetensors_under_any_name(tmp_path):
    network = nn.Conv2d(3, 3, 1)
    save_file({f"module.{k}": v for k, v in network.state_dict().items()}, tmp_path / "w.pth")
    assert is_same(read_state_dict(tmp_path / "w.pth"), network)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_that_would_run_a_command_does_not(tmp_path, monkeypatch, zipped):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "named_only.py").write_text("def setting(): pass")
    network, path = Net(), tmp_path / "w.pth"
    traps = [Command(os.system, "echo > sprung"), Command(__import__("named_only").setting)]
    saved = {"model": network.state_dict(), "config": traps}
    torch.save(saved, path, _use_new_zipfile_serialization=zipped)
    del sys.modules["named_only"]

    assert is_same(read_state_dict(path), network)
    assert not (tmp_path / "sprung").exists() and "named_only" not in sys.modules
    torch.load(path, weights_only=False)  # the trap is real
    assert (tmp_path / "sprung").exists() and sys.modules.pop("named_only")


def test_two_copies_of_a_network_are_not_guessed_between(tmp_path):
    first, second, fresh = Net(), Net(), Net()
    torch.save({"G_A": first.state_dict(), "G_B": second.state_dict()}, tmp_path / "w")
    for read in (read_state_dict, lambda path: load_checkpoint(fresh, path)):
        with pytest.raises(FileError, match="'G_A', 'G_B'"):
            read(tmp_path / "w")
    load_checkpoint(fresh, tmp_path / "w", "G_B")
    assert is_same(fresh.state_dict(), second)


def test_tensors_that_do_not_fit_are_named(tmp_path):
    network, path = Net(), tmp_path / "w"
    torch.save({**network.state_dict(), "tail.bias": torch.ones(1)}, path)
    with pytest.raises(FileError, match=r"has no tail\.bias"):
        load_checkpoint(Net(), path)
    with pytest.raises(FileError, match=r"is \(4, 3, 3, 3\), not \(5, 3, 3, 3\)"):
        load_checkpoint(Net(5), path, strict=False)
    load_checkpoint(fresh := Net(), path, strict=False)
    assert is_same(fresh.state_dict(), network)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "damaged"),
        (b"<html>Quota exceeded</html>", "damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (pickle.dumps({"a": 1}), "damaged"),
        (b"\x80\x02Nr\xff\xff\xff\x7f.", "damaged"),
    ],
)
def test_what_is_no_checkpoint(tmp_path, data, cause):
    (tmp_path / "w").write_bytes(data)
    with pytest.raises(FileError, match=cause):
        read_state_dict(tmp_path / "w")


def test_endless_and_short_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("uieplug.plugin.checkpoints.MOST_PARTS", 1000)
    nest = torch.ones(1)
    for _ in range(60):
        nest = [nest, nest]
    torch.save(nest, tmp_path / "nest")
    with pytest.raises(FileError, match="over 1,000 parts"):
        read_state_dict(tmp_path / "nest")

    torch.save({"a": torch.ones(100)}, tmp_path / "w")
    with zipfile.ZipFile(tmp_path / "w") as whole, zipfile.ZipFile(tmp_path / "s", "w") as short:
        for name in whole.namelist():
            short.writestr(name, whole.read(name)[: 40 if "/data/" in name else None])
    with pytest.raises(FileError, match="damaged"):
        read_state_dict(tmp_path / "s")


def test_damage_gives_only_file_errors(tmp_path):
    torch.save(Net(), path := tmp_path / "w", _use_new_zipfile_serialization=False)
    whole, draws = path.read_bytes(), random.Random(0)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[draws.randrange(len(whole))] = draws.randrange(256)
        path.write_bytes(damaged)
        with suppress(FileError):
            assert all(isinstance(t, torch.Tensor) for t in read_state_dict(path).values())
