"""What a review reads from the files themselves: thumbnails, and measures that are missing."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from uieplug.correction.grade import LIMITS
from uieplug.media.photo import jpeg_codec
from uieplug.media.photo.base import Photo
from uieplug.media.photo.display import on_screen
from uieplug.media.photo.formats import read_photo
from uieplug.media.photo.resizing import shrunk
from uieplug.media.suffixes import VIDEO_SUFFIXES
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
    before = scene = None
    # A trimmed clip's middle is not its original's.
    if not result.is_clip and (original := original_of(result)):
        with suppress(Exception):  # the measures that need it stay empty
            photo = _read(original, bayer=result.entry.made_with.get("bayer"))
            before = sampled(photo)
            # With a Grade, the colour of the water is the user's choice.
            scene = None if LIMITS.keys() & result.entry.made_with else scene_of(photo)
    try:
        after = _read(out / result.entry.result)
        return result._replace(measures=measure_photo(before, after, scene))
    except Exception as error:  # one odd file must not end a survey's review
        return result._replace(problem=str(error) or type(error).__name__)


def thumbnail(path: Path | None, bayer: str | None = None) -> bytes | None:
    """A JPEG, with no metadata."""
    if path:
        with suppress(Exception):
            pixels = on_screen(shrunk(_read(path, THUMBNAIL_SIDE, bayer), THUMBNAIL_SIDE))
            return jpeg_codec.encode(np.ascontiguousarray(pixels), QUALITY, "420")
    return None


def _read(path: Path, at_least: int | None = None, bayer: str | None = None) -> Photo:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return read_photo(path, at_least, bayer)
    from uieplug.media.video.still import frame_as_photo  # PyAV takes a moment to import

    return frame_as_photo(path, None, bayer)[0]
