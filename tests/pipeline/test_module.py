"""An enhancer in a researcher's own PyTorch code: as a module, pickled, and in workers."""

import copy
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import uieplug
from tests.support import psnr, run, scene
from uieplug import Grade
from uieplug.errors import FileError, UsageError

pytestmark = pytest.mark.usefixtures("one_thread")

GRADE = Grade(exposure=0.7, contrast=0.4, warmth=0.3, tint=-0.2, saturation=0.5)
OWN = "import torch\ndef Net(): return torch.nn.Conv2d(3, 3, 1)"


def batch_of(*pictures):
    return torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2) / 255


def assert_matches(enhance, *pictures):
    """With the kernels and with the twins that have gradients."""
    module, batch = enhance.to_module(), batch_of(*pictures)
    expected = [enhance(picture / np.float32(255)) for picture in pictures]
    for has_gradients in False, True:
        with torch.set_grad_enabled(has_gradients):
            results = module(batch.clone().requires_grad_()).detach().permute(0, 2, 3, 1)
        for result, wanted in zip(results, expected, strict=True):
            assert result.shape == wanted.shape and psnr(result, wanted, 1) > 60
    if enhance.method.scale == 1:
        assert psnr(expected[0], pictures[0] / 255, 1) < 35  # so that doing nothing fails


@pytest.mark.parametrize("method", ["mcfr", "utr", "balance"])
@pytest.mark.parametrize("size", [(640, 480), (75, 50)], ids=str)
def test_the_module_matches_the_enhancer(method, size):
    assert_matches(uieplug.load(method), scene(*size), scene(*size, "astronaut", "5"))


@pytest.mark.parametrize(
    "settings",
    [
        {"strength": 0.6},
        {"grade": GRADE},
        {"grade": Grade(exposure=-1, saturation=-0.5), "strength": 0.5, "resolution": "native"},
    ],
    ids=["strength", "grade", "native"],
)
def test_strength_and_the_grade(settings):
    assert_matches(uieplug.load("balance", **{"resolution": 64} | settings), scene(211, 130))


@pytest.mark.parametrize("resolution", ["native", 48])
def test_padding_tiles_and_enlarging(resolution):
    network = nn.Sequential(nn.Conv2d(3, 12, 5, padding=2), nn.PixelShuffle(2), nn.Sigmoid())
    needs = {"scale": 2, "tile": 32, "size_multiple": 8, "min_size": 16}
    assert_matches(uieplug.load(network, resolution=resolution, **needs), scene(101, 61))


def test_gradients_are_those_of_the_whole_way():
    network = nn.Sequential(nn.Conv2d(3, 3, 3, padding=1), nn.Sigmoid())
    module = uieplug.load(network, resolution=16, grade=GRADE).to_module().double()
    picture = 0.2 + 0.6 * torch.rand(1, 3, 25, 30, dtype=torch.float64)
    tensors = picture.requires_grad_(), *module.parameters()
    assert torch.autograd.gradcheck(lambda x, *_: module(x), tensors, fast_mode=True)


@pytest.mark.parametrize("method", ["mcfr", "utr", "identity"])
def test_gradients_are_finite_for_flat_and_black_pictures(method):
    module = uieplug.load(method, resolution=32, grade=GRADE).to_module()
    flat = [np.full((64, 96, 3), colour, np.uint8) for colour in (0, 255, (0, 80, 160))]
    batch = batch_of(scene(), *flat).requires_grad_()
    module(batch).square().mean().backward()
    gradients = [t.grad for t in (batch, *module.parameters()) if t.grad is not None]
    assert all(each.isfinite().all() for each in gradients)
    assert batch.grad[0].any() and (method == "identity" or len(gradients) > 50)


def test_training_the_module_leaves_the_enhancer_and_its_norms_alone():
    enhance, batch = uieplug.load("utr", backend="torch"), batch_of(scene())
    before, module = enhance(scene()), enhance.to_module()
    first = module(batch)
    assert torch.equal(nn.Sequential(module).train()(batch), first)
    first.mean().backward()
    torch.optim.SGD(module.parameters(), 0.01).step()
    with torch.no_grad():
        assert module(batch).mean() < first.mean() - 1e-4
    assert np.array_equal(enhance(scene()), before)


@pytest.mark.parametrize("method", ["mcfr", "utr"])
def test_it_compiles_as_one_graph(method):
    module = uieplug.load(method, resolution=32, grade=GRADE).to_module()
    compiled = torch.compile(module, backend="eager", fullgraph=True)
    for size in [(96, 64), (70, 90)][: 1 + (method == "utr")]:
        batch = batch_of(scene(*size))
        torch.testing.assert_close(compiled(batch), module(batch), atol=1e-3, rtol=0)


def test_other_devices_and_precisions():
    module, batch = uieplug.load("utr", resolution=32, grade=GRADE).to_module(), batch_of(scene())
    expected = module(batch).detach()
    assert module(batch[0]).shape == batch.shape[1:]
    with torch.autocast("cpu"):
        assert psnr(module(batch).detach(), expected, 1) > 35
    assert module(batch.half()).dtype is torch.float16
    # A device with no data shows that nothing is computed on the CPU, or read back from it.
    assert module.to("meta")(batch.to("meta")).shape == batch.shape


def test_what_it_cannot_do_is_refused():
    for settings, cause in (
        ({"denoise": 0.5}, "cannot do denoise"),
        ({"grade": Grade(water_blue=1)}, "cannot do water_blue"),
        ({"method": "wb"}, "does not run in torch"),
    ):
        with pytest.raises(UsageError, match=cause):
            uieplug.load(**settings).to_module()
    module = uieplug.load("identity").to_module()
    for batch in torch.rand(1, 8, 8, 3), torch.zeros(1, 3, 8, 8, dtype=torch.uint8):
        with pytest.raises(UsageError, match="pictures must be"):
            module(batch)


@pytest.mark.filterwarnings("ignore:.*weight_norm")
def test_a_module_is_copied_and_a_function_is_called():
    network = nn.Sequential(nn.utils.weight_norm(nn.Conv2d(3, 3, 1)), nn.Sigmoid())
    enhance, expected = uieplug.load(network), network(batch_of(scene()))[0].permute(1, 2, 0)
    assert np.abs(enhance(scene()) - 255 * expected.detach().numpy()).max() < 0.51
    assert np.array_equal(uieplug.enhance(scene(), network), before := enhance(scene()))
    assert network.training and network[0].bias.requires_grad
    nn.init.constant_(network[0].bias, 20)
    assert np.array_equal(enhance(scene()), before)
    assert uieplug.enhance(scene(), network).min() == 255

    def reddened(picture):
        return picture + np.array([1, 0, 0])

    reddened.arrays = "numpy"
    assert uieplug.enhance(scene(), reddened)[..., 0].min() == 255
    assert uieplug.enhance(scene(), F.relu, signed=True).min() in (127, 128)


@pytest.mark.parametrize("method", ["mcfr", "identity", "example", "wb", "module", "own.py:Net"])
@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_an_enhancer_can_be_pickled_and_copied(here, method, backend):
    Path("own.py").write_text(OWN), torch.save(nn.Conv2d(3, 3, 1).state_dict(), "w.pt")
    enhance = uieplug.load(
        nn.Conv2d(3, 3, 1) if method == "module" else method,
        "w.pt" if ".py" in method else None,
        backend,
        resolution=40,
        strength=0.7,
        grade=GRADE,
        denoise=0.3,
    )
    expected = enhance(scene())
    for other in pickle.loads(pickle.dumps(enhance)), copy.deepcopy(enhance), copy.copy(enhance):
        assert np.array_equal(other(scene()), expected) and other.backend == enhance.backend


def test_a_pickle_never_turns_into_other_weights(here):
    Path("own.py").write_text(OWN), torch.save(nn.Conv2d(3, 3, 1).state_dict(), "w.pt")
    enhance = uieplug.load("own.py:Net", "w.pt")
    pickled = pickle.dumps(enhance)
    torch.save(nn.Conv2d(3, 3, 1).state_dict(), "new.pt"), Path("new.pt").replace("w.pt")
    for attempt in lambda: pickle.loads(pickled), lambda: pickle.dumps(enhance):
        with pytest.raises(FileError, match="changed since"):
            attempt()


def test_in_a_spawned_data_loader(here):
    Path("own.py").write_text(OWN), torch.save(nn.Conv2d(3, 3, 1).state_dict(), "w.pt")
    np.save("picture.npy", scene(320, 240))
    Path("main.py").write_text("""
import numpy as np, torch, uieplug

class Photos(torch.utils.data.Dataset):
    def __init__(self):
        self.enhancers = [
            uieplug.load("mcfr"), uieplug.load("own.py:Net", "w.pt"),
            uieplug.load(torch.nn.Conv2d(3, 3, 1)),
        ]
        self.module = uieplug.load("utr").to_module().requires_grad_(False)

    def __getitem__(self, _):
        picture = np.load("picture.npy")
        result = self.module(torch.tensor(picture).permute(2, 0, 1) / 255)
        return *(torch.tensor(enhance(picture)) for enhance in self.enhancers), result

if __name__ == "__main__":
    photos = Photos()
    expected = photos[0]
    (found,) = torch.utils.data.DataLoader(
        photos, None, sampler=[0], num_workers=1, multiprocessing_context="spawn"
    )
    print([torch.equal(*pair) for pair in zip(found, expected)])
""")
    assert run(sys.executable, "main.py").stdout.strip() == str([True] * 4)
