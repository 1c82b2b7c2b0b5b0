"""Deep SESR: nine residual dense blocks, then a head for the picture's own size or for twice it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from uieplug.errors import FileError
from uieplug.losses import ssim
from uieplug.plugin import Batch, Needs, Recipe, Update
from uieplug_zoo import SESR_TILE
from uieplug_zoo.common import same_conv

WIDTH, BLOCKS = 64, 9


class DenseBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(
                same_conv(seen * WIDTH, WIDTH),
                nn.BatchNorm2d(WIDTH, eps=1e-3, momentum=0.5),
                nn.ReLU(inplace=True),
            )
            for seen in (1, 2, 3)
        )
        self.fuse = same_conv(4 * WIDTH, WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        seen = x
        for layer in self.layers:
            seen = torch.cat([seen, layer(seen)], dim=1)
        return x + self.fuse(seen)


class DeepSESR(nn.Module):
    """The graph that the authors publish, less its saliency map, on which no picture depends."""

    replayable = True

    def __init__(self, enlarge: bool = True) -> None:
        super().__init__()
        self.needs = Needs(scale=1 + enlarge, tile=SESR_TILE)
        self.first, self.second = same_conv(3, WIDTH), same_conv(WIDTH, WIDTH)
        self.blocks = nn.ModuleList(DenseBlock() for _ in range(BLOCKS))
        self.fuse = nn.Sequential(same_conv(BLOCKS * WIDTH, WIDTH, 1), same_conv(WIDTH, WIDTH, 1))
        doubling = (
            same_conv(128, WIDTH, 1),
            nn.Upsample(scale_factor=2),
            same_conv(WIDTH, 256),
            nn.ReLU(inplace=True),
            same_conv(256, 3),
        )
        self.head = nn.Sequential(
            same_conv(WIDTH, 128, 1), *(doubling if enlarge else [same_conv(128, 3)])
        )

    def forward(self, picture: Tensor) -> Tensor:
        shallow = self.first(2 * picture - 1)
        return (self.head(shallow + self._deep(shallow)).tanh() + 1) / 2

    def _deep(self, shallow: Tensor) -> Tensor:
        levels = [self.second(shallow)]
        for block in self.blocks:
            levels.append(block(levels[-1]))
        return self.fuse(torch.cat(levels[1:], dim=1))


def from_checkpoint(path: Path, enlarge: bool) -> nn.Module:
    """From the authors' Keras file, whose layers are numbered in the order of ours."""
    import h5py

    network, state = DeepSESR(enlarge), {}
    convs, norms = (
        [name for name, module in network.named_modules() if isinstance(module, kind)]
        for kind in (nn.Conv2d, nn.BatchNorm2d)
    )
    numbers = [*range(1, 42), *((43, 44, 45) if enlarge else (42,))]
    parts = {
        "weight": "gamma",
        "bias": "beta",
        "running_mean": "moving_mean",
        "running_var": "moving_variance",
    }
    try:
        with h5py.File(path) as file:
            layers = file.get("model_weights", file)

            def stored(layer: str, part: str) -> Tensor:
                (inner,) = layers[layer].values()  # its name may have gained a number
                return torch.from_numpy(inner[f"{part}:0"][()])

            for name, number in zip(convs, numbers, strict=True):
                state[f"{name}.weight"] = stored(f"conv2d_{number}", "kernel").permute(3, 2, 0, 1)
                state[f"{name}.bias"] = stored(f"conv2d_{number}", "bias")
            for number, name in enumerate(norms, 1):
                for ours, theirs in parts.items():
                    state[f"{name}.{ours}"] = stored(f"batch_normalization_{number}", theirs)
        network.load_state_dict(state)
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise FileError(f"{path} is not Deep SESR's Keras weight file: {error}") from error
    return network


class Training(Recipe):
    """The authors' loss needs saliency maps, so this one is our own."""

    defaults: ClassVar[Mapping[str, Any]] = {"steps": 26_000, "batch_size": 2, "rate": 1e-4}

    def __init__(self, network: DeepSESR, settings: Mapping[str, Any]) -> None:
        super().__init__(network, settings)
        self.scale = network.needs.scale

    def step(self, batch: Batch, update: Update) -> dict[str, Tensor]:
        result = self.network(F.avg_pool2d(batch.raw, self.scale))
        loss = F.l1_loss(result, batch.reference) + 0.1 * (1 - ssim(result, batch.reference))
        update(loss, self.optimisers[0])
        return {"loss": loss}
