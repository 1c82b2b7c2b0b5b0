"""Water-Net: three simple corrections, each refined, then weighted by confidence maps."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from uieplug.plugin import read_state_dict
from uieplug_zoo.common import PerceptualRecipe, bounded, same_conv, with_state


class Stack(nn.Module):
    """Convolutions named conv1, conv2, ..., with ReLU between them."""

    def __init__(self, widths: Sequence[int], sizes: Sequence[int]) -> None:
        super().__init__()
        for number, (pair, size) in enumerate(zip(pairwise(widths), sizes, strict=True), 1):
            self.add_module(f"conv{number}", same_conv(*pair, size))

    def forward(self, *pictures: Tensor) -> Tensor:
        x = torch.cat(pictures, dim=1)
        for index, conv in enumerate(self.children()):
            x = conv(x.relu() if index else x)
        return x


class WaterNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cmg = Stack((12, 128, 128, 128, 64, 64, 64, 64, 3), (7, 5, 3, 1, 7, 5, 3, 3))
        self.wb_refiner, self.ce_refiner, self.gc_refiner = (
            Stack((6, 32, 32, 3), (7, 5, 3)) for _ in range(3)
        )

    def forward(self, picture: Tensor) -> Tensor:
        levels = (255 * picture).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
        derived = torch.from_numpy(np.stack([_corrections(each) for each in levels]))
        corrections = (derived.permute(1, 0, 4, 2, 3).to(picture) / 255).unbind()
        confidence = self.cmg(picture, *corrections).sigmoid()
        refiners = self.wb_refiner, self.ce_refiner, self.gc_refiner
        refined = torch.stack(
            [refine(picture, c).relu() for refine, c in zip(refiners, corrections, strict=True)], 1
        )
        return bounded((refined * confidence[:, :, None]).sum(1), self)


def _corrections(rgb: np.typing.NDArray[np.uint8]) -> np.typing.NDArray[np.uint8]:
    """White balance, contrast enhancement and gamma correction, each in 8 bits."""
    means, channels = rgb.mean((0, 1)), []
    for plane, mean in zip(np.moveaxis(rgb, 2, 0), means, strict=True):
        tail = min(0.005 * means.max() / max(mean, 1e-9), 0.49)
        low, high = np.quantile(plane, [tail, 1 - tail])
        channels.append((plane - low) * 255 / (high - low) if high > low else plane)
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(0.1, (8, 8)).apply(lab[..., 0])
    all_three = np.dstack(channels), cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), 255 * (rgb / 255) ** 0.7
    return np.stack(all_three).clip(0, 255).astype(np.uint8)


def from_checkpoint(path: Path) -> nn.Module:
    return with_state(WaterNet(), read_state_dict(path), path)


class Training(PerceptualRecipe):
    defaults: ClassVar[Mapping[str, Any]] = {
        "steps": 20_000,
        "batch_size": 16,
        "size": 112,
        "rate": 1e-3,
        "flip": True,
    }

    def loss(self, result: Tensor, reference: Tensor) -> Tensor:
        return (result - reference).abs().mean() + 0.05 * self.feature_loss(result, reference)
