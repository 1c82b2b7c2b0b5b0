"""These tests import only what a bare machine has: see tools/gpu-requirements.txt."""

import pytest

from uieplug.pipeline.method import Method


@pytest.fixture
def paper(card):
    """Chooses a `paper` preset. The emulation gets a narrow one."""
    narrow = {} if card == "cuda" else {"width": 8}
    return lambda name: Method.choose(name, "paper", None, narrow, untrained_ok=True)
