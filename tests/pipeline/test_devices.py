"""A card that PyTorch sees may still be unable to run anything."""

import pytest
import torch

import uieplug
from tests.support import cli, save
from uieplug.pipeline.devices import card_fault


@pytest.fixture
def _broken_card(monkeypatch):
    """PyTorch reports a card, and whatever is put on it then fails, as on one that is too old."""
    if torch.cuda.is_available():
        pytest.skip("the card here works")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)


@pytest.mark.usefixtures("_broken_card")
def test_auto_takes_the_cpu_when_the_card_fails(tmp_path):
    words = "enhance", save(tmp_path / "in.png"), "--backend", "torch"
    said = cli(*words, "-o", tmp_path / "out.png").output
    assert "using the CPU" in said and (tmp_path / "out.png").exists()
    assert "a trial on it failed" in cli("doctor").output


@pytest.mark.parametrize("method", ["mcfr", "utr", "balance", "identity"])
def test_auto_takes_the_cpu_for_a_plan_without_asking_for_a_card(cpu_kernels, monkeypatch, method):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: 1 / 0)
    assert uieplug.load(method).device == "cpu"
    with pytest.raises(ZeroDivisionError):
        uieplug.load(method, backend="torch")


@pytest.mark.usefixtures("_broken_card")
def test_naming_a_card_that_fails_is_an_error():
    with pytest.raises(uieplug.UieplugError, match="--device cpu"):
        uieplug.load(device="cuda")


def test_the_trial_passes_on_a_device_that_works():
    assert card_fault("cpu") is None
