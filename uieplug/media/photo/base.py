"""A decoded photo, whatever its format was."""

from dataclasses import field, replace
from functools import reduce
from operator import and_, or_
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from uieplug.correction.operators.arrays import as_rgb, bands
from uieplug.errors import FileError
from uieplug.media.pixels import (
    HIGHEST_FLOAT,
    LOWEST_FLOAT,
    Pixels,
    convert,
    interleaved,
    planes_of,
    white,
)
from uieplug.values import frozen

FileBytes = bytes | memoryview
Pieces = list[bytes | bytearray | memoryview]
"""A file's bytes in order. Joining them would copy all of its pixels."""


@frozen()
class Metadata:
    """Kept as bytes: rewriting it field by field damages maker notes."""

    exif: bytes = b""
    """A TIFF structure, from its byte-order mark on."""
    icc: bytes = b""
    xmp: bytes = b""
    photoshop: bytes = b""
    """Photoshop's resource blocks, which hold IPTC."""
    dots_an_inch: tuple[int, int] | None = None
    """From JPEG's or PNG's own header, for a result in another format."""
    jpeg_segments: tuple[tuple[int, bytes], ...] = ()
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()
    pnm_comments: tuple[bytes, ...] = ()
    """These three hold whatever else only a file of the same format can take."""
    insta360: bytes = b""
    """What follows an Insta360 camera's JPEG, without which its halves cannot be stitched."""
    lost: tuple[str, ...] = ()
    """The file's metadata that no result can carry, in words for the user."""


@frozen()
class Photo:
    pixels: Pixels
    """RGB (H, W, 3) of uint8, uint16 or float, in stored order: orientation is only a tag.

    They may be a read-only view, of the file's bytes or of one grey plane.
    """
    alpha: Pixels | None = None
    grey: bool = False
    metadata: Metadata = field(default_factory=Metadata)
    quality: int | None = None
    """What a lossy encoder needs in order to lose no more than the file's own did."""
    chosen_quality: int | None = None
    """The user's own, which outranks that."""
    subsampling: str = "444"
    is_packed: bool = True
    """False for a TIFF that was stored without compression."""
    stored_white: int | None = None
    """White in the file's own numbers, such as 4095. The pixels always span their whole type."""
    no_data: float | None = None
    """The value that marks pixels outside a survey's coverage."""
    colour_codes: tuple[int, int] | None = None
    """Primaries and transfer as in ITU-T H.273, for a file that states them without a profile."""
    format: str = ""
    bands: tuple[Pixels, ...] = ()
    """(H, W) each: a TIFF's further samples, such as near infrared, which are only copied."""
    alpha_at: int = 0
    """How many of those are stored before alpha."""
    coverage: NDArray[np.bool_] | None = None
    """Which pixels hold data, where their values no longer tell."""
    has_holes_beside: bool = False
    """Whether side files mark its holes, and so will mark its result's."""
    lost: tuple[str, ...] = ()
    """What else the file showed, such as a video, that no result can carry."""
    blank_share: float = 0.0
    """Of a RAW file's picture, where it holds only zeros."""

    @classmethod
    def from_channels(cls, channels: Pixels, **rest: Any) -> Self:
        """From grey or RGB, either with or without alpha."""
        channels = np.atleast_3d(channels)
        count = channels.shape[2]
        alpha = channels[..., -1].copy() if count in (2, 4) else None
        colour = channels[..., : 1 if count < 3 else 3]
        colour = colour if colour.flags.c_contiguous else interleaved(planes_of(colour))
        return cls(as_rgb(colour), alpha, grey=count < 3, **rest)

    @property
    def samples(self) -> Pixels:
        """(H, W, 1) grey or (H, W, 3) RGB."""
        return self.pixels[..., 1:2] if self.grey else self.pixels

    def channels(self, *types: type) -> Pixels:
        """With any alpha, in the photo's own type if that is in `types` and else in the last."""
        joined = self.samples
        if self.alpha is not None:
            joined = interleaved([*planes_of(joined), self.alpha])
        joined = joined if joined.dtype in types else convert(joined, types[-1])
        # NumPy takes a view of grey for contiguous as it is, but imagecodecs refuses its strides.
        return joined.ravel().reshape(joined.shape)

    def opaque(self, format: str) -> Self:
        """For a format that has no alpha."""
        if self.alpha is not None and self.alpha.min() < white(self.alpha.dtype):
            raise FileError(f"{format} cannot hold its transparency; use PNG, TIFF or WebP")
        return replace(self, alpha=None)

    def in_colour(self) -> Self:
        """For a format that has no grey, and so cannot take a grey profile."""
        if not self.grey:
            return self
        pixels = interleaved(3 * planes_of(self.samples))
        return replace(self, pixels=pixels, grey=False, metadata=replace(self.metadata, icc=b""))

    def visible(self) -> NDArray[np.bool_] | None:
        """Which pixels belong to the picture; None if all do."""
        masks: list[Any] = [] if self.alpha is None else [self.alpha > 0]
        if self.coverage is not None:
            masks.append(self.coverage)
        if self.no_data is not None:  # NumPy's own `any` is slow along an axis of three
            masks.append(reduce(or_, planes_of(self.samples != self.no_data)))
        # NaN fails these comparisons, as it does the next ones.
        if self.pixels.dtype.kind == "f" and not all(
            LOWEST_FLOAT < (part := self.samples[band]).min() <= part.max() < HIGHEST_FLOAT
            for band in bands(*self.pixels.shape[:2])  # so that the second pass is in the cache
        ):
            is_light = (self.samples > LOWEST_FLOAT) & (self.samples < HIGHEST_FLOAT)
            masks.append(reduce(and_, planes_of(is_light)))
        mask = np.logical_and.reduce(masks)
        return None if mask.all() else mask
