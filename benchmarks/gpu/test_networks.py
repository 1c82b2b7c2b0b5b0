"""Both papers' networks on one picture."""

from functools import partial

import pytest
import torch

from benchmarks.contenders import agreeing, running_as
from benchmarks.gpu.settings import SIDE, TYPES, compiled, paper
from uieplug.ops.card.graphs import CALLS_BEFORE_CAPTURE, Replayer

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", ["mcfr", "utr"])
@pytest.mark.parametrize("kind", TYPES)
def test_paper_network(race, card, name, kind):
    """torch.compile gets CUDA graphs too. It needs a minute or two, so it has only float32."""
    network = paper(name).build(untrained_ok=True).to(card, TYPES[kind])
    picture = torch.rand(1, 3, SIDE, SIDE, device=card, dtype=TYPES[kind])
    names = ["native", "eager channels-last", *["torch.compile"] * (kind == "float32")]
    compiler = partial(compiled, **{"freezing": True, "triton.cudagraphs": True})
    contenders = agreeing(names, network, [picture], picture=True, compiler=compiler)

    direct, replayer = contenders["native"], Replayer()
    replayed = partial(replayer, direct.func, picture)
    with running_as("native"):
        for _ in range(CALLS_BEFORE_CAPTURE + 1):
            torch.testing.assert_close(replayed(), direct(), atol=0.01, rtol=0)
    assert replayer.captured
    contenders |= {"native": replayed, "native, without a graph": direct}
    race(f"{name} (paper) at 256², {kind}", contenders)
