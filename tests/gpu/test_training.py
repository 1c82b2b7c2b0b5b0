"""What training does on a card alone."""

import copy

import pytest
import torch

from tests.gpu.learners import learner_of, random_batch, random_vgg
from tests.ops import twins
from tests.ops.emulation.card import Recording
from uieplug import ops
from uieplug.losses import pixels
from uieplug.models.tracing import trace
from uieplug.ops import native
from uieplug.pipeline.method import Method
from uieplug.plugin import Recipe
from uieplug.training.distributed import ProcessGroup
from uieplug.training.learner import DivergedError, Learner

pytestmark = pytest.mark.filterwarnings("error:not using")
each_network = pytest.mark.parametrize("name", ["mcfr", "utr"])


@pytest.fixture(scope="module")
def vgg(tmp_path_factory):
    return random_vgg(tmp_path_factory.mktemp("vgg") / "vgg.safetensors", width=4)


def small_learner(device):
    torch.manual_seed(0)
    network = torch.nn.Sequential(ops.Conv(3, 4), ops.Conv(4, 3)).to(device)
    group = ProcessGroup(torch.device(device))
    return Learner(Recipe(network, Recipe.all_defaults()), group, "float32", ema=0)


@each_network
def test_the_gradients_are_pytorchs(exact_card, paper, name):
    network = paper(name).build(untrained_ok=True).to(exact_card)
    batch = random_batch(2, 128 if exact_card == "cuda" else 32, exact_card)

    def gradient(backend):
        with ops.use_backend(backend):
            loss = (network(batch.raw) - batch.reference).square().mean()
            return torch.cat([g.flatten() for g in torch.autograd.grad(loss, network.parameters())])

    expected = gradient("plain")
    assert (gradient("native") - expected).norm() < 0.02 * expected.norm()


@pytest.mark.parametrize(("name", "precision"), [("mcfr", "float32"), ("utr", "float16")])
def test_a_step_neither_waits_nor_changes_a_weights_layout(card, paper, vgg, name, precision):
    learner, batch = learner_of(paper(name), card, precision, vgg), random_batch(2, 32, card)
    if card == "cuda":
        assert_a_real_card_never_waits(learner, batch)
    else:
        with ops.use_backend("native"), Recording() as step:  # which has no races in training
            learner.learn(batch, 0)
        assert step.waits == [] and torch.ops.aten.convolution_backward.default in step.operators
    tensors = *learner.modules.named_parameters(), *learner.modules.named_buffers()
    weights = [tensor for name, tensor in tensors if tensor.ndim == 4 and "weight" in name]
    assert all(weight.is_contiguous(memory_format=torch.channels_last) for weight in weights)


def assert_a_real_card_never_waits(learner, batch):
    learner.learn(batch, 0)  # the races do
    torch.cuda.set_sync_debug_mode("error")
    try:
        learner.learn(batch, 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.gpu
@each_network
def test_nor_does_a_compact_networks(card, vgg, name):
    learner = learner_of(Method.choose(name, None, None, {}), card, "bfloat16", vgg)
    assert_a_real_card_never_waits(learner, random_batch(8, 128, card))


def test_on_the_cpu_each_loss_is_looked_at():
    learner = small_learner("cpu")
    with Recording() as step:
        learner.learn(random_batch(1, 8, "cpu"), 0)
    assert step.waits and all(p.is_contiguous() for p in learner.network.parameters())


def test_a_loss_that_is_not_finite_is_found_later_with_its_step_and_never_saved(card):
    learner, batch = small_learner(card), random_batch(1, 8, card)
    for step in range(5):
        learner.learn(batch._replace(raw=batch.raw * (torch.nan if step == 2 else 1)), step)
    with pytest.raises(DivergedError, match="the loss is not finite") as caught:
        learner.state_dict()
    assert caught.value.step == 2


def test_tf32_and_autotuning_hold_for_the_step_but_not_its_optimiser(card):
    def switches(*_):
        seen.append((torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.benchmark))

    seen, learner = [], small_learner(card)
    learner.network.register_forward_hook(switches)
    learner.recipe.optimisers[0].register_step_pre_hook(switches)
    learner.learn(random_batch(1, 8, card), 0)
    switches()
    assert seen == [(True, True), (False, True), (False, False)]


@pytest.mark.parametrize("starts_on_card", [False, True])
def test_a_run_moves_between_a_card_and_the_cpu(exact_card, monkeypatch, starts_on_card):
    def make(on_card):
        with monkeypatch.context() as patch:
            if not on_card:
                patch.setattr(native, "device_type", lambda x: "cpu")
            return small_learner(exact_card if on_card else "cpu")

    def learn(learner, steps):
        for step in steps:
            learner.learn(type(batch)(*(x.to(learner.group.device) for x in batch)), step)

    first, moved, batch = make(starts_on_card), make(not starts_on_card), random_batch(2, 8, "cpu")
    learn(first, range(3))
    moved.load_state_dict(copy.deepcopy(first.state_dict()))
    learn(first, range(3, 6)), learn(moved, range(3, 6))
    assert bool(moved.recipe.optimisers[0].param_groups[0]["fused"]) != starts_on_card
    for pair in zip(moved.network.parameters(), first.network.parameters(), strict=True):
        twins.assert_near(pair[0], pair[1].cpu(), 2e-5)  # a step is 2e-4


def test_what_a_card_trained_still_gets_a_plan(card, vgg, cpu_kernels):
    learner = learner_of(Method.choose("utr", None, None, {}), card, "float32", vgg)
    assert trace(learner.network) is not None


@pytest.mark.parametrize(("size", "stride"), [((20, 31), 1), ((33, 7), 4)])
def test_a_cards_ssim_has_the_cpus_window(size, stride):
    planes = [*torch.rand(2, 2, 3, *size)]
    torch.testing.assert_close(
        pixels._means_by_sums(planes, stride), pixels._means_by_products(planes, stride)
    )
