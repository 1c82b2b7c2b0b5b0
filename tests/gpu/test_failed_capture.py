"""`make test-gpu` runs this in its own process, since a failed capture may leave torch unwell."""

import torch

from uieplug.ops.card.graphs import Replayer


def test_a_function_that_cannot_be_captured_goes_on_running(card, caplog):
    replayer = Replayer()
    with torch.no_grad():
        for x in torch.randn(6, 4, device=card):
            assert torch.equal(replayer(reading_back, x), reading_back(x))
    assert caplog.text.count("running without CUDA graphs") == 1 and not replayer.captured
    assert card == "cpu" or torch.cuda.current_stream() == torch.cuda.default_stream()


def reading_back(x):
    return x * x.max().item()
