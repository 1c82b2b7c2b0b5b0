"""The perceptual loss: the distance between an ImageNet classifier's features."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.errors import FileError
from uieplug.extras import require
from uieplug.plugin.checkpoints import read_state_dict
from uieplug.plugin.options import unknown

Weights = Mapping[str, Tensor]
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _vgg19(weights: Weights, x: Tensor, depth: int, activated: bool) -> Tensor:
    """Up to convolution number `depth` of the sixteen; with any batch norms in the weights."""
    has_norms, index = "features.1.running_mean" in weights, 0
    for number in range(1, depth + 1):
        if number in (3, 5, 9, 13):
            x, index = F.max_pool2d(x, 2), index + 1
        x = F.conv2d(
            x, weights[f"features.{index}.weight"], weights[f"features.{index}.bias"], padding=1
        )
        if number < depth or activated:
            x = (_batch_norm(weights, x, f"features.{index + 1}") if has_norms else x).relu()
        index += 2 + has_norms
    return x


def _batch_norm(weights: Weights, x: Tensor, name: str) -> Tensor:
    parts = ("running_mean", "running_var", "weight", "bias")
    mean, variance, scale, shift = (weights[f"{name}.{part}"] for part in parts)
    return F.batch_norm(x, mean, variance, scale, shift)


def _resnet18(weights: Weights, x: Tensor, *_: object) -> Tensor:
    """Always up to the end of layer2."""

    def unit(x: Tensor, conv: str, norm: str, stride: int) -> Tensor:
        weight = weights[f"{conv}.weight"]
        x = F.conv2d(x, weight, stride=stride, padding=weight.shape[-1] // 2)
        return _batch_norm(weights, x, norm)

    x = F.max_pool2d(unit(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block, stride in {"layer1.0": 1, "layer1.1": 1, "layer2.0": 2, "layer2.1": 1}.items():
        inner = unit(x, f"{block}.conv1", f"{block}.bn1", stride).relu()
        if stride > 1:
            x = unit(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = (x + unit(inner, f"{block}.conv2", f"{block}.bn2", 1)).relu()
    return x


class Classifier(NamedTuple):
    repository: str
    features: Callable[[Weights, Tensor, int, bool], Tensor]
    prefixes: tuple[str, ...]


CLASSIFIERS = {
    "vgg19": Classifier("timm/vgg19.tv_in1k", _vgg19, ("features.",)),
    "vgg19_bn": Classifier("timm/vgg19_bn.tv_in1k", _vgg19, ("features.",)),
    "resnet18": Classifier(
        "timm/resnet18.a1_in1k", _resnet18, ("conv1", "bn1", "layer1", "layer2")
    ),
}


class FeatureLoss(nn.Module):
    """Takes its weights from `file`, in timm's or torchvision's layout, or from the hub.

    By default it compares VGG-19's relu5_4, after ImageNet's normalisation, by mean squared error.
    """

    def __init__(
        self,
        network: str = "vgg19",
        file: str = "",
        *,
        depth: int = 16,
        activated: bool = True,
        normalise: bool = True,
        distance: Callable[[Tensor, Tensor], Tensor] = F.mse_loss,
    ) -> None:
        super().__init__()
        self.tap, self.normalise, self.distance = (depth, activated), normalise, distance
        if network not in CLASSIFIERS:
            raise unknown("feature network", network, CLASSIFIERS)
        self.classifier = CLASSIFIERS[network]
        advice = "use --setting feature_weights=FILE"
        path = Path(file) if file else from_hub(self.classifier.repository, advice)
        state = read_state_dict(path)
        self._keys = [key for key in state if key.startswith(self.classifier.prefixes)]
        for index, key in enumerate(self._keys):  # buffers, but not ones for the checkpoints
            self.register_buffer(f"weight{index}", state[key].float(), persistent=False)
        # Made anew in each call, these would have it wait for a card.
        imagenet = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])
        self.register_buffer("imagenet", imagenet, persistent=False)
        try:
            self.features(torch.zeros(1, 3, 32, 32))
        except (KeyError, RuntimeError) as error:
            raise FileError(f"{path} does not hold {network}'s weights: {error}") from error

    def features(self, picture: Tensor) -> Tensor:
        *tensors, imagenet = self.buffers()
        mean, deviation = imagenet[..., None, None]
        weights = dict(zip(self._keys, tensors, strict=True))
        return self.classifier.features(
            weights, (picture - mean) / deviation if self.normalise else picture, *self.tap
        )

    def forward(self, result: Tensor, reference: Tensor) -> Tensor:
        return self.distance(self.features(result), self.features(reference.detach()))


def from_hub(repository: str, advice: str) -> Path:
    require(f"downloading {repository}", "huggingface_hub")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # the hub client raises many unrelated types
        cause = str(error).strip().partition("\n")[0]
        raise FileError(
            f"cannot get the network {repository} ({cause}). Downloading needs "
            f"access to huggingface.co; or {advice}"
        ) from error
