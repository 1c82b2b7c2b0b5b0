import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from uieplug.errors import UsageError
from uieplug.media.gopro import chapters_of
from uieplug.media.suffixes import CONTAINERS
from uieplug.values import frozen

CODECS = {"h264": "libx264", "hevc": "libx265"}
SPEEDS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow")
SAMPLE_SECONDS = 4.0


@frozen()
class VideoSettings:
    codec: str | None = None
    """By default HEVC for HEVC and 10-bit input that is not interlaced, and otherwise H.264."""
    crf: int = 18
    speed: str = "veryfast"
    start: float | None = None
    """In seconds, as a player counts them. Frames from `start` until before `end` are kept."""
    end: float | None = None
    max_size: int | None = None
    """Of the longer side. No clip is enlarged."""
    sample: bool = False
    """Keeps only SAMPLE_SECONDS, from the middle of what `start` and `end` leave."""
    for_viewing: bool = False
    """What any browser plays: progressive 8-bit 4:2:0 H.264, AAC sound, and no other track."""
    recodes_sound: bool = False
    """For a clip whose sound has turned out to change its codec."""
    encoder: str | None = None
    """By default x264 or x265. It may be "auto", or one of FFmpeg's, which decides the codec."""

    def __post_init__(self) -> None:
        for name, seconds in (("--start", self.start), ("--end", self.end)):
            if seconds is not None and not 0 <= seconds < math.inf:
                raise UsageError(f"{name} must be a number of seconds from 0 up, not {seconds}")
        if self.end is not None and self.end <= (self.start or 0):
            raise UsageError(f"--end {self.end:g} must come after --start {self.start or 0:g}")
        if self.max_size is not None and self.max_size < 1:
            raise UsageError(f"--max-size must be at least 1, not {self.max_size}")

    def recording_of(self, source: Path) -> list[Path]:
        """The files that get one correction under --consistent. A trimmed part stands alone."""
        return [source] if self.start or self.end else chapters_of(source)

    def is_for_phones(self, suffix: str) -> bool:
        """A clip that is made smaller is to be shared, unless as Matroska, which iPhones lack."""
        return self.max_size is not None and CONTAINERS[suffix.lower()] != "matroska"

    def facts(self) -> dict[str, Any]:
        """For a manifest. What is not in use is left out, as it is in older manifests."""
        always = "codec", "crf", "speed"
        return {key: value for key, value in asdict(self).items() if value or key in always}
