"""A clip's subtitle files, made true of its result. Vehicles keep their telemetry in them."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

SUFFIXES = ".srt", ".vtt", ".ass"
TIME = r"((?:\d{1,6}:)?\d\d?:\d\d?[.,]\d{1,6})"
# A cue of SubRip or WebVTT with the line that names it, and one of SubStation Alpha.
CUE = re.compile(
    rf"^(?:[^\r\n]+\r?\n)??[ \t]*{TIME}[ \t]*-->[ \t]*{TIME}.*\n?(?:.*\S.*\n?)*(?:[ \t]*\r?\n)*",
    re.M,
)
EVENT = re.compile(rf"^(?:Dialogue|Comment):[^,\n]*, *{TIME}, *{TIME}.*\n?", re.M)
BYTE_ORDER_MARKS = {b"\xef\xbb\xbf": "latin-1", b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class Gap(NamedTuple):
    """A jump of a stream's clock, which its result closes."""

    at: float
    """On the result's clock."""
    seconds: float


def retimed_subtitles(
    name: str, data: bytes, start: float, end: float, gaps: Sequence[Gap] = ()
) -> bytes | None:
    """With the gaps closed, `start` as their 0, and without what is shown outside.

    None if they cannot be read, or if it is unsure whether their clock ran on through a gap.
    """
    if not name.lower().endswith(SUFFIXES) or (start, end, *gaps) == (0, math.inf):
        return data
    mark = next((mark for mark in BYTE_ORDER_MARKS if data.startswith(mark)), b"")
    encoding = BYTE_ORDER_MARKS.get(mark, "latin-1")  # which keeps any other's bytes as they are
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeError:
        return None
    pattern = EVENT if name.lower().endswith(".ass") else CUE
    last = max((_seconds(cue[1]) for cue in pattern.finditer(text)), default=None)
    if last is None or any(_closed(last, gaps) == gap.at < last for gap in gaps):
        return None

    def moved(cue: re.Match[str]) -> str:
        times = (_closed(_seconds(cue[group]), gaps) for group in (1, 2))
        first, last = (min(max(seconds, start), end) - start for seconds in times)
        if last <= first:
            return ""
        at = cue.span(1) + cue.span(2)
        parts = text[cue.start() : at[0]], text[at[1] : at[2]], text[at[3] : cue.end()]
        return parts[0] + _written(first, cue[1]) + parts[1] + _written(last, cue[2]) + parts[2]

    return mark + pattern.sub(moved, text).encode(encoding)


def _closed(seconds: float, gaps: Sequence[Gap]) -> float:
    for gap in gaps:
        seconds = seconds if seconds <= gap.at else max(gap.at, seconds - gap.seconds)
    return seconds


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))


def _written(seconds: float, like: str) -> str:
    *hour, _, _, fraction = re.split("[:.,]", like)
    whole, rest = divmod(round(seconds * 10 ** len(fraction)), 10 ** len(fraction))
    hours = f"{whole // 3600:0{len(hour[0])}}:" if hour else ""
    point = like[-len(fraction) - 1]
    return f"{hours}{whole // 60 % 60:02}:{whole % 60:02}{point}{rest:0{len(fraction)}}"
