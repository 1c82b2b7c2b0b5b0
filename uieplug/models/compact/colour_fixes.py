"""Takes out of a target what stretching a photo invents. Each function mends one kind of fault."""

import torch
from torch import Tensor

from uieplug.models.compact.cues import Cues, blur, lightness, luma, quantiles, ramp
from uieplug.ops.balance import remove_purple


def natural_hues(picture: Tensor, cues: Cues) -> Tensor:
    """Without the purple, navy, violet and pink that appear where the water's colour was."""
    red, green, blue = remove_purple(picture, cues.raw).split(1, dim=1)
    filtered = (torch.minimum(red, blue) - green).relu() * cues.pinkish
    red, green = red - 0.4 * filtered, green + 0.3 * filtered
    navy = (blue - green).relu() * cues.greenish  # green water has no blue shadows
    green, blue = green + 0.2 * navy, blue - 0.8 * navy
    violet = (red - green + 0.9 * (blue - green)).relu().minimum(1.5 * (blue - green).relu())
    violet = violet * cues.watery
    violet = violet.minimum(1.5 * cues.around(violet))  # a small violet thing may truly be so
    red, green = red - 0.55 * violet, green + 0.2 * violet
    pink = (0.6 * (red - green) - (green - blue)).relu().minimum((red - green).relu())
    pink = pink * cues.watery
    return torch.cat([red - 0.25 * pink, green + 0.2 * pink, blue - 0.15 * pink], dim=1)


def no_washes(picture: Tensor, cues: Cues) -> Tensor:
    """One gain for all distances turns near rock red and leaves far rock mint.

    Only broad areas are mended: a small red thing is more likely a starfish.
    """
    red, green, _ = picture.split(1, dim=1)
    warmth, usual = red - green, 0.07 * lightness(picture)
    broad = cues.around(warmth)
    rust = (warmth.minimum(1.5 * broad) - usual).relu() * cues.lacks_red
    mint = (-warmth.maximum(broad) - usual).relu() * cues.greenish
    towards_green = picture.new_tensor([-0.6, 0.35, 0.1]).view(3, 1, 1)
    return picture + (rust - 0.4 * mint) * towards_green


def cast_by_distance(picture: Tensor, cues: Cues) -> Tensor:
    """Takes away most of the cast that is left at each distance, from the pixels that have it.

    Things that fade into the water keep more of theirs: grey beside teal would look pink.
    """
    chroma = picture - lightness(picture)
    cast = cues.at_same_distance(chroma)
    red, green, blue = cast.split(1, dim=1)
    coolness = torch.maximum(green, blue) - red
    # Near things turn red or yellow when they share their gains with far ones, pale sand most.
    warm_dose = (0.5 + 0.3 * ramp(lightness(picture), 0.45, 0.7)) * cues.lacks_red
    dose = warm_dose.lerp(warm_dose.new_tensor(0.75), ramp(coolness, 0.02, 0.08))
    dose = dose * (1 - 0.3 * cues.fading)
    has_it = ((chroma * cast).sum(1, keepdim=True) / (_length(cast) ** 2 + 1e-4)).clamp(0, 1)
    return picture - dose * has_it * cast


def pale_things(picture: Tensor, cues: Cues) -> Tensor:
    """Sand and skin are pale, and show what is left of the cast more than anything else does.

    Skin is also redder than what lies around it, even under water, and it should end up warm.
    """
    red, green, blue = picture.split(1, dim=1)
    pale = ramp(lightness(picture), 0.35, 0.7) * cues.lacks_red
    raw_red, raw_green, _ = cues.raw.split(1, dim=1)
    redness = raw_red / (raw_green + 0.05)
    skin = ramp(redness - redness.mean((2, 3), keepdim=True), 0.02, 0.14)
    skin = skin * ramp(lightness(picture), 0.25, 0.45) * cues.lacks_red.mean((2, 3), keepdim=True)
    skin = skin * (1 - ramp(cues.farness, 0.55, 0.85))
    cyan = (torch.minimum(green, blue) - red).relu() * pale * (1 - cues.fading)
    chill = (green + 0.04 - red).clamp(0, 0.2) * skin
    warmer = picture.new_tensor([0.7, -0.2, -0.3]).view(3, 1, 1)
    return picture + torch.maximum(0.3 * cyan, 0.75 * chill) * warmer


def true_greys(picture: Tensor, cues: Cues) -> Tensor:
    """Once teal is gone from them, sand is left lavender and a black suit maroon."""
    red, green, blue = remove_purple(picture, cues.raw).split(1, dim=1)
    _, raw_green, raw_blue = cues.raw.split(1, dim=1)
    was_teal = ramp(raw_green / (raw_blue + 0.01), 0.7, 0.95) * cues.lacks_red
    is_dull = 1 - ramp(_length(picture - lightness(picture)), 0.08, 0.2)
    lavender = (blue - green + 0.5 * (red - green).clamp(-0.1, 0.04)).relu() * was_teal * is_dull
    maroon = (red - green).relu() * (1 - ramp(lightness(picture), 0.12, 0.35)) * cues.lacks_red
    return torch.cat([red - 0.6 * maroon, green + 0.2 * lavender, blue - 0.7 * lavender], dim=1)


def open_shadows(picture: Tensor, cues: Cues) -> Tensor:
    """A toe, as high as keeps a dark subject out of the black. What was black stays so."""
    level, was = luma(picture), luma(cues.raw)
    (darkest,), (had,) = quantiles(level, 0.03), quantiles(was, 0.03)
    toe = ((0.9 * had).clamp(max=0.08) - darkest).clamp(min=0.012)
    fade = (1 - (level - darkest) / 0.3).clamp(0, 1).square()
    return picture + toe * fade * ramp(was, 0, 0.08)


def kept_water(picture: Tensor, cues: Cues) -> Tensor:
    """Open water stays blue or green, goes neither white nor black, and is hardly noisier."""
    raw, new = blur(cues.raw, 2), blur(picture, 2)
    was, now = lightness(raw), lightness(new)
    level = torch.maximum(was.lerp(now, 0.75), 0.75 * was)
    own = raw - was
    colour = _near((new - now).lerp(0.75 * own * (level + 0.03) / (was + 0.03), 0.55), own)
    level = level - 0.85 * (level + colour.amax(1, keepdim=True) - 0.93).relu()  # or it burns
    water = _bluer(level + colour) + 1.1 * (cues.raw - raw)
    return picture.lerp(water, torch.maximum(cues.open_water, 0.5 * cues.fading))


def _bluer(water: Tensor) -> Tensor:
    """Teal leans to blue, as the sea does. Water with little more blue than red stays green."""
    red, green, blue = water.split(1, dim=1)
    teal = ramp((blue - red) / ((green - red).abs() + 0.01), 0.25, 0.75)
    towards_blue = water.new_tensor([0, -0.2, 0.65]).view(3, 1, 1)
    return water + teal * (green - blue).relu() * towards_blue


def _near(colour: Tensor, own: Tensor) -> Tensor:
    """With at least 80% of the water's own chroma, and a hue within about 9° of its own."""
    chroma = _length(own) + 1e-3
    share = (colour * own).sum(1, keepdim=True) / chroma**2
    turn, share = colour - share * own, share.clamp(min=0.8)
    limit = 0.16 * share * chroma
    return share * own + turn * limit / torch.maximum(_length(turn), limit)


def _length(colour: Tensor) -> Tensor:
    return colour.square().sum(1, keepdim=True).sqrt()
