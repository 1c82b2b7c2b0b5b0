import pytest
import torch

from tests.support import scene
from uieplug import ops
from uieplug.losses import l1_ssim
from uieplug.models.mcfr.blocks import RDAM
from uieplug.pipeline.method import Method

pytestmark = pytest.mark.usefixtures("one_thread")

ABLATIONS = [
    *(
        ("mcfr", dict.fromkeys(off, False))
        for off in ([], ["afae"], ["rdam"], ["mffd"], ["afae", "rdam", "mffd"])
    ),
    *(
        ("utr", options)
        for options in (
            {},
            {"transformer": False},
            {"rmsfm": False},
            {"iterations": 1},
            {"iterations": 4},
        )
    ),
]


def untrained(name, preset="paper", **options):
    return Method.choose(name, preset, None, options, shipped=False).build(untrained_ok=True)


def batch(side, **settings):
    return torch.from_numpy(scene(side, side, **settings)).permute(2, 0, 1)[None] / 255


def test_mcfr_has_the_papers_size():
    assert sum(p.numel() for p in untrained("mcfr").parameters()) == pytest.approx(
        20.71e6, rel=0.05
    )


def test_utr_has_the_papers_widths():
    backbone = untrained("utr").backbone
    assert [level.shape[1:3] for level in backbone.encoder(batch(32))] == [
        (64, 32),
        (128, 16),
        (256, 8),
        (512, 4),
    ]
    assert backbone.rmsfm.gru.update.column.out_channels == 128


@pytest.mark.parametrize(("name", "options"), ABLATIONS, ids=str)
def test_every_parameter_gets_a_gradient(name, options):
    network = untrained(name, **options)
    l1_ssim(network(batch(48)), batch(48, water=None)).backward()
    assert [
        key for key, p in network.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


@pytest.mark.parametrize("name", ["mcfr", "utr"])
def test_paper_presets_overfit_one_pair(name):
    network, raw, reference = untrained(name), batch(32), batch(32, water=None)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, (0.8, 0.9), fused=True)
    for _ in range(150):
        optimiser.zero_grad()
        error = (network(raw) - reference).square().mean()
        if -10 * error.log10() > 28:  # the raw picture has 11
            return
        error.backward()
        optimiser.step()
    pytest.fail("it never reached 28 dB")


def test_rdam_follows_equations_5_and_6():
    rdam = RDAM(1, lambda channels: torch.nn.Identity())
    rdam.first.forward, rdam.second.forward = torch.sin, torch.cos
    x = torch.randn(5)
    assert torch.equal(rdam(x), (x.sin() + x).cos() + x.sin())


@pytest.mark.parametrize("name", ["mcfr", "utr"])
@pytest.mark.parametrize("stride", [1, 2, 4])
def test_compact_starts_as_the_balance(name, stride):
    picture = batch(48)
    torch.testing.assert_close(
        untrained(name, "compact", stride=stride).eval()(picture), ops.colour_balance(picture)
    )


@pytest.mark.parametrize("name", ["mcfr", "utr"])
@pytest.mark.parametrize("preset", ["paper", "compact"])
def test_training_gradients_match_the_twins(cpu_kernels, name, preset):
    network, gradients = untrained(name, preset, width=8), []
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    for backend in ("native", "torch"):
        with ops.use_backend(backend):
            loss = (network(batch(128)) - batch(128, water=None)).square().mean()
        # The Scene's last layer has no part in the picture.
        found = torch.autograd.grad(loss, [*network.parameters()], materialize_grads=True)
        gradients.append(torch.cat([g.flatten() for g in found]))
    assert (gradients[0] - gradients[1]).norm() < 0.02 * gradients[1].norm()
