"""Takes out of a target what stretching a photo invents. Each function mends one kind of fault."""

import torch
from torch import Tensor

from uieplug.models.compact.scene import Scene, blur, lightness, ramp
from uieplug.ops.balance import remove_purple


def natural_hues(picture: Tensor, scene: Scene) -> Tensor:
    """Without the purple, navy, violet and pink that appear where the water's colour was."""
    red, green, blue = remove_purple(picture, scene.raw).split(1, dim=1)
    filtered = (torch.minimum(red, blue) - green).relu() * scene.pinkish
    red, green = red - 0.4 * filtered, green + 0.3 * filtered
    navy = (blue - green).relu() * scene.greenish  # green water has no blue shadows
    green, blue = green + 0.2 * navy, blue - 0.8 * navy
    violet = (red - green + 0.9 * (blue - green)).relu().minimum(1.5 * (blue - green).relu())
    violet = violet * scene.watery
    violet = violet.minimum(1.5 * scene.around(violet))  # a small violet thing may truly be so
    red, green = red - 0.55 * violet, green + 0.2 * violet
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


def pale_things(picture: Tensor, scene: Scene) -> Tensor:
    """Sand and skin are pale, and show what is left of the cast more than anything else does."""
    red, green, blue = picture.split(1, dim=1)
    pale = ramp(lightness(picture), 0.35, 0.7) * scene.lacks_red
    cyan = (torch.minimum(green, blue) - red).relu() * pale
    return picture + 0.4 * cyan * picture.new_tensor([0.7, -0.2, -0.3]).view(3, 1, 1)


def kept_water(picture: Tensor, scene: Scene) -> Tensor:
    """Open water stays blue or green, goes neither white nor black, and is hardly noisier."""
    raw, new = blur(scene.raw, 2), blur(picture, 2)
    was, now = lightness(raw), lightness(new)
    level = torch.maximum(was.lerp(now, 0.75), 0.7 * was)
    own = raw - was
    colour = _near((new - now).lerp(0.75 * own * (level + 0.03) / (was + 0.03), 0.55), own)
    level = level - 0.85 * (level + colour.amax(1, keepdim=True) - 0.93).relu()  # or it burns
    return picture.lerp(level + colour + 1.1 * (scene.raw - raw), scene.open_water)


def _near(colour: Tensor, own: Tensor) -> Tensor:
    """With at least 65% of the water's own chroma, and a hue within about 9° of its own."""
    chroma = _length(own) + 1e-3
    share = (colour * own).sum(1, keepdim=True) / chroma**2
    turn, share = colour - share * own, share.clamp(min=0.65)
    limit = 0.16 * share * chroma
    return share * own + turn * limit / torch.maximum(_length(turn), limit)


def _length(colour: Tensor) -> Tensor:
    return colour.square().sum(1, keepdim=True).sqrt()
