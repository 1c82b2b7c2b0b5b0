"""Camera RAW, with the `raw` extra: developed to 16-bit sRGB with the camera's white balance."""

import io
from typing import NamedTuple, Self

import numpy as np
import rawpy

from uieplug.correction import srgb
from uieplug.correction.operators.curve import look_up_samples
from uieplug.errors import FileError
from uieplug.media.photo.base import Photo
from uieplug.media.photo.dng import Area, Dng
from uieplug.media.photo.dng_opcodes import apply_opcodes
from uieplug.media.photo.dng_unpacking import unpacked
from uieplug.media.photo.raw_tags import developed_metadata
from uieplug.media.pixels import Pixels, check_size, convert, nearest

ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, by LibRaw's
SRGB_CURVE, NO_CURVE = (2.4, 12.92), (1, 1)
KNEE = 0.8  # of white, in linear light
FEWEST_BLANK_ROWS, MOST_PADDING = 8, 0.05


def decode(data: bytes, at_least: int | None = None) -> Photo:
    """Nothing in the development depends on what the frame shows."""
    dng = Dng.read(data)
    stops = dng.stops if dng else 0
    try:
        with rawpy.imread(io.BytesIO(unpacked(dng, data) if dng else data)) as raw:
            sizes = raw.sizes
            check_size(sizes.raw_width, sizes.raw_height)
            frame = StatedCrop.of(sizes, dng)
            top, left, bottom, right = frame.crop
            blank = _blank_rows(raw.raw_image_visible[top:bottom, left:right])
            lost = apply_opcodes(dng, raw) if dng else ()
            is_halved = at_least is not None and 2 * at_least <= max(frame.size)
            pixels = raw.postprocess(
                output_bps=16,
                # Without the camera's balance, LibRaw would take the frame's mean for grey.
                use_camera_wb=raw.camera_whitebalance[0] > 0,
                no_auto_bright=True,
                adjust_maximum_thr=0,  # or white would follow the frame's brightest pixel
                gamma=NO_CURVE if stops else SRGB_CURVE,
                user_flip=0,
                half_size=is_halved,
            )
    except rawpy.LibRawIOError as error:  # it reads from memory, so nothing else can have failed
        raise FileError("damaged or unknown camera RAW: it ends too early") from error
    except rawpy.LibRawError as error:
        raise FileError(f"damaged or unknown camera RAW ({type(error).__name__})") from error
    if blank.all():
        raise FileError("damaged camera RAW: its samples are all zero")
    pixels = frame.cut(pixels)
    if stops:
        pixels = look_up_samples(_exposure_table(stops), pixels)
    height, width = pixels.shape[:2]
    return Photo.from_channels(
        pixels,
        metadata=developed_metadata(data, ORIENTATIONS[sizes.flip % 8], width, height),
        coverage=nearest(~blank[:, None], (width, height)) if blank.any() else None,
        lost=lost,
        blank_share=float(blank.mean()) or (0 if dng else _blank_tail(data)),
    )


def size_of(data: bytes) -> tuple[int, int]:
    """The width and height of its frame, without developing it."""
    if dng := Dng.read(data):
        return dng.crop.right - dng.crop.left, dng.crop.bottom - dng.crop.top
    with rawpy.imread(io.BytesIO(data)) as raw:
        return StatedCrop.of(raw.sizes, None).size


class StatedCrop(NamedTuple):
    """The crop that the file states, within the `height` and `width` that LibRaw develops."""

    crop: Area
    height: int
    width: int

    @classmethod
    def of(cls, sizes: rawpy.ImageSizes, dng: Dng | None) -> Self:
        top, left, height, width = (
            sizes.crop_top_margin,
            sizes.crop_left_margin,
            sizes.height,
            sizes.width,
        )
        stated = (
            dng.crop if dng else Area(top, left, top + sizes.crop_height, left + sizes.crop_width)
        )
        inside = np.subtract(stated, [sizes.top_margin, sizes.left_margin] * 2)
        found = cls(Area(*inside.clip(0, [height, width] * 2).tolist()), height, width)
        # Makers' notes may give the size of a smaller JPEG, and Fujifilm's old sensors lie askew.
        least = (0, 0) if dng else (width / 2, height / 2)
        is_upright = height <= sizes.raw_height and width <= sizes.raw_width
        is_sound = is_upright and np.greater(found.size, least).all()
        return found if is_sound else cls(Area(0, 0, height, width), height, width)

    @property
    def size(self) -> tuple[int, int]:
        return self.crop.right - self.crop.left, self.crop.bottom - self.crop.top

    def cut(self, pixels: Pixels) -> Pixels:
        """LibRaw may have halved the picture, or stretched it to square pixels."""
        scale = [pixels.shape[0] / self.height, pixels.shape[1] / self.width] * 2
        top, left, bottom, right = np.multiply(self.crop, scale).round().astype(int)
        return np.ascontiguousarray(pixels[top : max(bottom, top + 1), left : max(right, left + 1)])


def _exposure_table(stops: float) -> Pixels:
    """From linear light to sRGB. Highlights bend towards white, so that the sensor's white stays
    white, and a brighter picture loses none of them.
    """
    gain = 2**stops
    light, knee = np.linspace(0, gain, 2**16), KNEE * min(gain, 1)
    above, most = (light - knee).clip(min=0) / (1 - knee), (gain - knee) / (1 - knee)
    bent = light.clip(max=knee) + (1 - knee) * above / (1 + above * (1 - 1 / most))
    return convert(srgb.from_linear(bent), np.uint16)


def _blank_rows(samples: Pixels) -> Pixels:
    """Where a copy was broken off or a card lost sectors. Unlike darkness, that begins abruptly."""
    rows = samples.reshape(len(samples), -1)
    is_zero, blank = rows.max(axis=1) == 0, np.zeros(len(rows), bool)
    if is_zero.all():
        return is_zero
    edges = np.flatnonzero(np.diff(is_zero, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        # The nearest row on each side may be blank in part.
        beside = [row for row in (start - 2, end + 1) if 0 <= row < len(rows)]
        is_abrupt = any(np.count_nonzero(rows[row]) > rows.shape[1] / 2 for row in beside)
        blank[start:end] = is_abrupt and end - start >= FEWEST_BLANK_ROWS
    return blank


def _blank_tail(data: bytes) -> float:
    """Zeros in compressed data unpack to false colours, so they show only in the file itself."""
    if data[-1:] != b"\0":
        return 0
    share = 1 - len(data.rstrip(b"\0")) / len(data)
    return share if share > MOST_PADDING else 0
