"""What a review reads from the files themselves: thumbnails, and measures that are missing."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from uieplug.correction.grade import LIMITS
from uieplug.media.framing import Framing
from uieplug.media.photo import jpeg_codec
from uieplug.media.photo.base import Photo
from uieplug.media.photo.cropping import cropped, cutout_of
from uieplug.media.photo.display import on_screen
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.resizing import shrunk
from uieplug.media.suffixes import VIDEO_SUFFIXES
from uieplug.pipeline.edit import Edit
from uieplug.pipeline.photos import scene_of
from uieplug.review.findings import Result
from uieplug.review.measures import measure_photo, sampled

THUMBNAIL_SIDE, QUALITY = 360, 80


def original_of(result: Result) -> Path | None:
    """If it is still where the manifest says, and as it was."""
    entry = result.entry
    with suppress(OSError):
        is_there = entry.input and os.path.isfile(entry.input)  # noqa: PTH113 (it never raises)
        if is_there and entry.input_stamp.matches(original := Path(entry.input or "")):
            return original
    return None


def measured(out: Path, result: Result) -> Result:
    """For a result of an earlier release, or one that was edited since. Of a clip, the middle."""
    before = scene = cutout = None
    # A trimmed clip's middle is not its original's.
    if not result.is_clip and (original := original_of(result)):
        with suppress(Exception):  # the measures that need it stay empty
            photo = _read(original, bayer=result.entry.made_with.get("bayer"))
            cutout = cutout_of(photo, framing) if (framing := _framing(result)) else None
            before = sampled(photo, cutout)
            # With a Grade, the colour of the water is the user's choice.
            scene = None if LIMITS.keys() & result.entry.made_with else scene_of(photo)
    try:
        after = _read(out / result.entry.result)
        return result._replace(measures=measure_photo(before, after, scene, cutout))
    except Exception as error:  # one odd file must not end a survey's review
        return result._replace(problem=str(error) or type(error).__name__)


def thumbnails(out: Path, result: Result) -> tuple[bytes | None, bytes | None]:
    """Of what the result shows of its original, and of the result."""
    before = after = None
    if original := original_of(result):
        with suppress(Exception):
            framing, bayer = _framing(result), result.entry.made_with.get("bayer")
            photo = _read(original, None if framing else THUMBNAIL_SIDE, bayer)
            before = _thumbnail(cropped(photo, cutout_of(photo, framing)))
    with suppress(Exception):
        after = _thumbnail(_read(out / result.entry.result, THUMBNAIL_SIDE))
    return before, after


def _thumbnail(photo: Photo) -> bytes:
    """A JPEG, with no metadata."""
    pixels = on_screen(shrunk(photo, THUMBNAIL_SIDE))
    return jpeg_codec.encode(np.ascontiguousarray(pixels), QUALITY, "420")


def _framing(result: Result) -> Framing:
    made_with = result.entry.made_with
    return Edit(crop=made_with.get("crop"), straighten=made_with.get("straighten", 0)).framing


def _read(path: Path, at_least: int | None = None, bayer: str | None = None) -> Photo:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return read_photo(path, at_least, bayer)
    from uieplug.media.video.still import frame_as_photo  # PyAV takes a moment to import

    return frame_as_photo(path, None, bayer)[0]
