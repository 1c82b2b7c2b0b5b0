"""The teacher of the Scene, which only training uses: a linear probe on DINOv2's patch features.

The features hold both what is water and how far away things are. `tools/fit_teacher.py` fits the
probe that reads them out.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from uieplug.errors import FileError
from uieplug.losses.features import IMAGENET_DEVIATION, IMAGENET_MEAN, from_hub
from uieplug.models.plugin import SHIPPED
from uieplug.ops import colour_balance

REPOSITORY = "facebook/dinov2-small"
PROBE = SHIPPED / "teacher.safetensors"
PATCH, PATCHES, HEADS = 14, 20, 6
SIDE = PATCH * PATCHES
TAPS = 6, 9, 12  # the blocks whose features the probe reads
MAP_SIDE = 80
COLOUR_REACH, PLACE_REACH = 0.35, 0.05  # of the picture's spread, and of its side


class Teacher:
    def __init__(self, device: torch.device, weights: Path | None = None) -> None:
        path = weights or from_hub(
            REPOSITORY, "name a copy of its model.safetensors with --weights"
        )
        try:
            self.device, self.weights = device, load_file(path, str(device))
            first, rest = self.weights["embeddings.position_embeddings"].split([1, 37 * 37], dim=1)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise FileError(f"{path} does not hold the weights of {REPOSITORY}") from error
        rest = F.interpolate(rest.mT.unflatten(2, (37, 37)), PATCHES, mode="bicubic")
        self.positions = torch.cat([first, rest.flatten(2).mT], dim=1)

    @torch.no_grad()
    def __call__(self, pictures: Tensor) -> Tensor:
        """From (N, 3, SIDE, SIDE) in [0, 1] to water and distance, (N, 2, MAP_SIDE, MAP_SIDE)."""
        probe, pictures = load_file(PROBE, str(self.device)), pictures.to(self.device)
        water, distance = F.linear(self.features(pictures), probe["weight"], probe["bias"]).unbind(
            2
        )
        maps = torch.stack([water, distance - distance.mean(1, keepdim=True)], dim=1)
        water, distance = _along_edges(maps, colour_balance(pictures)).unbind(1)
        # A regression is shy of 0 and 1.
        return torch.stack([(2.5 * water - 0.75).clamp(0, 1), distance], dim=1)

    @torch.no_grad()
    def features(self, pictures: Tensor) -> Tensor:
        """(N, patches, 1152). DINOv2 learned from photos in air, so it sees the balanced ones."""
        mean, deviation = pictures.new_tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])[..., None, None]
        patches = F.unfold((colour_balance(pictures) - mean) / deviation, PATCH, stride=PATCH).mT
        first = self.weights["embeddings.cls_token"].expand(len(pictures), -1, -1)
        x = self._linear(patches, "embeddings.patch_embeddings.projection")
        x, tapped = torch.cat([first, x], dim=1) + self.positions, []
        # Where the processor has bfloat16, that is faster, and precise enough for a probe.
        with torch.autocast(self.device.type, torch.bfloat16, _has_bfloat16(self.device)):
            for number in range(1, TAPS[-1] + 1):
                x = self._block(x, f"encoder.layer.{number - 1}")
                tapped += [F.layer_norm(x[:, 1:], x.shape[2:])] * (number in TAPS)
        return torch.cat(tapped, dim=2).float()

    def _block(self, x: Tensor, name: str) -> Tensor:
        normed = self._norm(x, f"{name}.norm1")
        query, key, value = (
            self._linear(normed, f"{name}.attention.attention.{part}")
            .unflatten(2, (HEADS, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        x = x + self.weights[f"{name}.layer_scale1.lambda1"] * attended
        hidden = F.gelu(self._linear(self._norm(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
        scale = self.weights[f"{name}.layer_scale2.lambda1"]
        return x + scale * self._linear(hidden, f"{name}.mlp.fc2")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"].flatten(1), self.weights[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(x, x.shape[2:], scale, shift, 1e-6)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _along_edges(maps: Tensor, pictures: Tensor) -> Tensor:
    """Enlarges (N, C, patches) maps: a pixel takes after the nearby patches of like colour."""
    colours = pictures / pictures.std((2, 3), keepdim=True).mean(1, keepdim=True).clamp(min=0.02)
    axis = torch.linspace(0, 1, SIDE, device=maps.device)
    places = torch.stack(torch.meshgrid(axis, axis, indexing="ij")).expand(len(maps), -1, -1, -1)
    points = torch.cat([colours / COLOUR_REACH, places / PLACE_REACH], dim=1)
    pixels, patches = (F.adaptive_avg_pool2d(points, n).flatten(2).mT for n in (MAP_SIDE, PATCHES))
    nearness = pixels @ patches.mT - patches.square().sum(2)[:, None] / 2
    weights = (nearness - nearness.amax(2, keepdim=True)).clamp(min=-30).softmax(2)
    return (maps @ weights.mT).unflatten(2, (MAP_SIDE, MAP_SIDE))
