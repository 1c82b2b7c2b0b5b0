"""The format, codec and header that a clip's result gets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from av import VideoFrame

from uieplug.media.framing import Framing
from uieplug.media.video.cropping import cut_format, cutout_in
from uieplug.media.video.encoders import codec_of
from uieplug.media.video.excerpt import Excerpt
from uieplug.media.video.frames import FrameFormat
from uieplug.media.video.header import ClipHeader
from uieplug.media.video.reader import Item
from uieplug.media.video.settings import CODECS, VideoSettings


class Outgrown(Exception):
    """A frame is larger or richer than the result, which must be begun again with `covering`."""

    def __init__(self, covering: FrameFormat) -> None:
        self.covering = covering


class Target:
    """`covering` holds all of the input's frames that are known; by default, its first.

    `suffix` is the result's.
    """

    def __init__(
        self,
        excerpt: Excerpt,
        covering: FrameFormat | None,
        settings: VideoSettings,
        suffix: str,
        framing: Framing,
    ) -> None:
        self._excerpt, self._first = excerpt, FrameFormat.of(excerpt.first)
        self.covering = covering = covering or self._first
        self.changes_size, self._framing = False, framing
        self._cutout = cutout_in(covering, framing) if framing else None
        kept = cut_format(covering, self._cutout) if self._cutout else covering

        is_shared = settings.for_viewing or settings.is_for_phones(suffix)
        format = kept.no_larger_than(settings.max_size or math.inf, even=is_shared)
        if is_shared:  # lossless coding is a profile that browsers and phones do not play
            settings = replace(settings, crf=max(settings.crf, 1))
        if settings.for_viewing or (is_shared and not covering.is_hdr):
            format = replace(format, bits=8)
        is_hevc = excerpt.clip.video.codec_context.name == "hevc" or format.bits > 8
        keeps_fields = covering.is_interlaced and not is_shared
        codec = settings.codec or ("hevc" if is_hevc and not keeps_fields else "h264")
        if settings.for_viewing:
            codec, encoder = "h264", "auto" if settings.encoder == "auto" else None
        elif (encoder := settings.encoder) and encoder != "auto":
            codec = codec_of(encoder)
        # Only x264 interlaces, and scaling or cropping would mix the fields.
        is_x264 = codec == "h264" and encoder in (None, "auto", CODECS["h264"])
        can_interlace = is_x264 and format == covering and not (is_shared or framing)
        if not (can_interlace and format.is_subsampled and format.height % 4 == 0):
            format = replace(format, is_interlaced=False)
        self.format, self.settings = format, replace(settings, codec=codec, encoder=encoder)
        self.enhanced = format
        """The format in which frames are enhanced, which is before they are cropped."""
        if framing:
            self.enhanced = replace(covering, bits=format.bits, is_interlaced=False)

    def header(self, strip_metadata: bool) -> ClipHeader:
        excerpt, first = self._excerpt, self._first
        header = ClipHeader.read(excerpt.clip.path, excerpt.clip.video, excerpt.first)
        if _size(first) != _size(self.format):  # a crop is in pixels of the old size
            header.video.entry = [box for box in header.video.entry if box.name != b"clap"]
        if self._cutout and not self._cutout.is_whole:
            header.forget_geometry()
        header.lost_private += ["its camera's settings"] * bool(excerpt.tags)
        if excerpt.is_trimmed:
            header.forget_times()
        return header.stripped() if strip_metadata else header

    def notes(self, changes_size: bool) -> list[str]:
        format = self.format
        size = f"{format.width}×{format.height}"
        crop = self._framing.crop
        lost = {
            "the last column or row of its crop, since a clip's sides must be even": (
                crop and (crop.width % 2 or crop.height % 2)
            ),
            f"its changes of size (every frame is now {size})": changes_size,
            "its interlacing (every frame is now progressive)": (
                self.covering.is_interlaced and not format.is_interlaced
            ),
        }
        return [note for note, applies in lost.items() if applies]

    def watching(self, items: Iterable[Item]) -> Iterator[Item]:
        """The same items. Raises Outgrown."""
        seen = set[FrameFormat]()
        for item in items:
            if (
                isinstance(item, VideoFrame)
                and not item.is_corrupt
                and (own := FrameFormat.of_samples(item)) not in seen
            ):
                seen.add(own)
                self.changes_size |= _size(own) != _size(self.covering)
                if (wider := self.covering.covering(own)) != self.covering:
                    raise Outgrown(wider)
            yield item


def _size(format: FrameFormat) -> tuple[int, int]:
    return format.width, format.height
