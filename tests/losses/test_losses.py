import pytest
import torch
from skimage.metrics import structural_similarity

from tests.support import scene
from uieplug.errors import FileError
from uieplug.losses import FeatureLoss, added_purple, l1_ssim

RAW, CLEAN = (torch.from_numpy(scene(water=w)).permute(2, 0, 1)[None] / 255 for w in ("II", None))


def test_mcfr_loss_is_equation_10():
    settings = {
        "gaussian_weights": True,
        "use_sample_covariance": False,
        "data_range": 1,
        "channel_axis": 0,
    }
    similarity = structural_similarity(RAW[0].numpy(), CLEAN[0].numpy(), **settings)
    expected = 0.8 * (RAW - CLEAN).abs().mean().item() + 0.2 * (1 - similarity)
    assert l1_ssim(RAW, CLEAN).item() == pytest.approx(expected, abs=1e-5)


def test_only_new_purple_is_penalised():
    purple, grey = torch.tensor([[0.6, 0.4, 0.7], [0.5, 0.5, 0.5]]).view(2, 1, 3, 1, 1)
    assert [
        added_purple(a, b).item() for a, b in ((purple, grey), (purple, purple), (grey, purple))
    ] == pytest.approx([0.2, 0, 0])


@pytest.mark.parametrize("norms", [False, True])
def test_vgg19_reads_torchvisions_layout(tmp_path, norms):
    layers, inputs = [], 3
    for width, count in ((4, 2), (5, 2), (6, 4), (7, 4), (8, 4)):
        for _ in range(count):
            layers += [
                torch.nn.Conv2d(inputs, width, 3, padding=1),
                *[torch.nn.BatchNorm2d(width)] * norms,
                torch.nn.ReLU(),
            ]
            inputs = width
        layers.append(torch.nn.MaxPool2d(2))
    vgg = torch.nn.ModuleDict({"features": torch.nn.Sequential(*layers)}).eval()
    torch.save(vgg.state_dict(), tmp_path / "vgg.pth")
    features = FeatureLoss("vgg19", str(tmp_path / "vgg.pth"), normalise=False).features(RAW)
    torch.testing.assert_close(features, vgg.features[:-1](RAW))
    with pytest.raises(FileError, match="does not hold resnet18's weights"):
        FeatureLoss("resnet18", str(tmp_path / "vgg.pth"))


def test_features_from_the_hub_rank_likeness(hub):
    loss, slightly_off = FeatureLoss("resnet18"), CLEAN.lerp(RAW, 0.2).requires_grad_()
    assert loss(CLEAN, CLEAN) == 0 < loss(slightly_off, CLEAN) < loss(RAW, CLEAN) / 4
    assert torch.autograd.grad(loss(slightly_off, CLEAN), slightly_off)[0].any()
