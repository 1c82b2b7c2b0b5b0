"""Takes out of a target what stretching a photo invents. Each function mends one kind of fault."""

import torch
import torch.nn.functional as F
from torch import Tensor

from uieplug.ops.balance import remove_purple

ANCHORS = 16  # a side: the places whose values are averaged
REACH = 0.25  # of an average, as a share of the picture's side


def lightness(picture: Tensor) -> Tensor:
    return picture.mean(1, keepdim=True)


def ramp(x: Tensor, low: float, high: float) -> Tensor:
    return ((x - low) / (high - low)).clamp(0, 1)


class Scene:
    """What a raw picture tells of each pixel. The maps are (N, 1, H, W), from 0 to 1."""

    def __init__(self, raw: Tensor) -> None:
        self.raw = raw
        red, green, blue = raw.split(1, dim=1)
        truly_purple = ramp(red - green, 0.02, 0.07)  # water never leaves more red than green
        self.watery = ramp(torch.maximum(green, blue) - red, 0, 0.125) * (1 - truly_purple)
        self.greenish = ramp(green - blue, 0, 0.17)
        self.lacks_red = ramp((green - red) / (green + 0.05), 0.1, 0.35)

        spread = lightness(raw.std((2, 3), keepdim=True)) + 0.01
        self._size = raw.shape[2] // 4, raw.shape[3] // 4
        self._colours = F.adaptive_avg_pool2d(raw - raw.mean((2, 3), keepdim=True), self._size)
        self._colours /= spread
        self._loose, self._strict = self._weights(likeness=1.5), self._weights(likeness=0.5)

    def around(self, values: Tensor, *, strict: bool = False) -> Tensor:
        """The average over nearby places of like colour, which leaves no halo round an object."""
        anchors = F.adaptive_avg_pool2d(values, ANCHORS).flatten(2)
        averages = anchors @ (self._strict if strict else self._loose).mT
        return F.interpolate(averages.unflatten(2, self._size), self.raw.shape[2:], mode="bilinear")

    def open_water(self) -> Tensor:
        """Where the water's colour has far less texture than the rest of the picture."""
        fine = _blur(F.adaptive_avg_pool2d(lightness(self.raw), 3 * ANCHORS))
        texture = F.avg_pool2d((fine - _blur(_blur(fine))).abs(), 3)
        busy = texture.flatten(1).quantile(0.8, dim=1).clamp(0.0015, 0.008).view(-1, 1, 1, 1)
        smooth = self.around(1 - ramp(texture / busy, 0.15, 0.5), strict=True)
        return ramp(smooth, 0.3, 0.9) * self.watery

    def _weights(self, likeness: float) -> Tensor:
        axes = ((torch.arange(n, device=self.raw.device) + 0.5) / n / REACH for n in self._size)
        places = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(self.raw), -1, -1, -1)
        points = torch.cat([self._colours / likeness, places], dim=1)
        anchors = F.adaptive_avg_pool2d(points, ANCHORS).flatten(2)
        # The softmax of minus half the squared distance, without the term that cancels in it.
        nearness = points.flatten(2).mT @ anchors - anchors.square().sum(1, keepdim=True) / 2
        return (nearness - nearness.amax(2, keepdim=True)).clamp(min=-30).softmax(2)


def mend(picture: Tensor, scene: Scene) -> Tensor:
    for step in (natural_hues, no_washes, kept_water, kept_shadows):
        picture = step(picture, scene).clamp(0, 1)
    return picture


def natural_hues(picture: Tensor, scene: Scene) -> Tensor:
    """Without the purple, navy, violet and pink that appear where the water's colour was."""
    red, green, blue = remove_purple(picture, scene.raw).split(1, dim=1)
    navy = (blue - green).relu() * scene.greenish  # green water has no blue shadows
    green, blue = green + 0.2 * navy, blue - 0.7 * navy
    violet = (red - green + 0.9 * (blue - green)).relu().minimum(1.5 * (blue - green).relu())
    red, green = red - 0.55 * violet * scene.watery, green + 0.2 * violet * scene.watery
    pink = (0.6 * (red - green) - (green - blue)).relu().minimum((red - green).relu())
    pink = pink * scene.watery
    return torch.cat([red - 0.25 * pink, green + 0.2 * pink, blue - 0.15 * pink], dim=1)


def no_washes(picture: Tensor, scene: Scene) -> Tensor:
    """One gain for all distances turns near rock red and leaves far rock mint.

    Only broad areas are mended: a small red thing is more likely a starfish.
    """
    red, green, _ = picture.split(1, dim=1)
    warmth, usual = red - green, 0.07 * lightness(picture)
    broad = scene.around(warmth)
    rust = (warmth.minimum(1.5 * broad) - usual).relu() * scene.lacks_red
    mint = (-warmth.maximum(broad) - usual).relu() * scene.greenish
    towards_green = picture.new_tensor([-0.6, 0.35, 0.1]).view(3, 1, 1)
    return picture + (rust - 0.4 * mint) * towards_green


def kept_water(picture: Tensor, scene: Scene) -> Tensor:
    """Open water stays blue or green, and goes neither white nor black."""
    level = lightness(scene.raw)
    own = scene.raw.lerp(level, 0.3) * (level.lerp(lightness(picture), 0.5) + 0.03) / (level + 0.03)
    return picture.lerp(own.clamp(0, 1), 0.5 * scene.open_water())


def kept_shadows(picture: Tensor, scene: Scene) -> Tensor:
    """What can just be seen at the edge of a torch's beam is not crushed to black."""
    dark = 1 - ramp(scene.raw.amax(1, keepdim=True), 0.12, 0.35)
    return picture + dark * (0.8 * lightness(scene.raw) - lightness(picture)).relu()


def _blur(x: Tensor) -> Tensor:
    return F.avg_pool2d(F.pad(x, (1, 1, 1, 1), "replicate"), 3, 1)
