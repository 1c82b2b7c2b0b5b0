"""Finding a time in a clip. Times are in seconds, as a player counts them."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import av
from av import VideoFrame

from uieplug.errors import FileError
from uieplug.media.subtitles import Gap
from uieplug.media.video.clocks import ROUNDING
from uieplug.media.video.demuxer import Demuxer
from uieplug.media.video.opening import BROADCAST, opened
from uieplug.media.video.reader import PACKETS_BETWEEN_CHECKS, ClipReader, undecodable
from uieplug.media.video.settings import SAMPLE_SECONDS, VideoSettings

Check = Callable[[], None]
"""Is called now and then during a long search, and may stop it by raising."""

MOST_SCANS = 1000
SHORT_OF_THE_END = 1  # second: the sound may outlast the picture


class Scan(NamedTuple):
    """What only reading all packets tells."""

    seconds: float
    between_keyframes: float | None
    """The longest time; None if the file's own timestamps are no guide."""
    gaps: tuple[Gap, ...]


_scans: dict[tuple[Path, int, int], Scan] = {}  # whoever scrubs through a clip asks often


def duration_of(path: Path, check: Check = lambda: None) -> float:
    with opened(path) as clip:
        # An MPEG stream's is a guess from its two ends, and its clock may jump between them.
        stated = None if clip.kind in BROADCAST else clip.stated_seconds
    return stated or _scan(path, check).seconds


def gaps_in(path: Path) -> tuple[Gap, ...]:
    """The long ones, which its result does not keep."""
    with opened(path) as clip:
        can_have_any = clip.kind in BROADCAST
    return _scan(path, lambda: None).gaps if can_have_any else ()


def seconds_present(path: Path) -> float:
    """Less than `duration_of` for a clip that is cut off, whose header may state the whole."""
    stated = duration_of(path)
    with opened(path) as clip, suppress(av.FFmpegError):
        end = (clip.zero + stated - SHORT_OF_THE_END) / clip.tick
        clip.container.seek(max(0, round(end)), stream=clip.video)
        if any((packet.pts or 0) >= end for packet in clip.container.demux(clip.video)):
            return stated
    return min(stated, _scan(path, lambda: None).seconds or stated)


def span_of(
    path: Path, settings: VideoSettings, check: Check = lambda: None
) -> tuple[float, float]:
    """The start and end of what is wanted. The end may be infinite."""
    start, end = settings.start or 0.0, settings.end or math.inf
    if settings.sample:
        spare = min(end, duration_of(path, check)) - start - SAMPLE_SECONDS
        if spare > 0:
            return start + spare / 2, start + spare / 2 + SAMPLE_SECONDS
    return start, end


@contextmanager
def reading(
    path: Path, threads: int, check: Check, *, will_skip: bool, bayer: str | None = None
) -> Iterator[ClipReader]:
    with opened(path) as clip:
        is_scanned = will_skip and clip.kind in BROADCAST
        gap = _scan(path, check).between_keyframes if is_scanned else None
        yield ClipReader(clip, threads, check, between_keyframes=gap, bayer=bayer)


def frame_at(path: Path, seconds: float, bayer: str | None = None) -> VideoFrame:
    """The one that is shown then; before the first or after the last, that one."""
    (frame,) = frames_at(path, [seconds], bayer=bayer)
    return frame


def frames_at(
    path: Path,
    times: Iterable[float],
    threads: int = 0,
    check: Check = lambda: None,
    bayer: str | None = None,
) -> Iterator[VideoFrame]:
    """`times` must rise. A frame that is shown at several of them comes once."""
    if not (times := list(times)):
        return
    if times[-1] > 0:
        length = duration_of(path, check)
        times = [min(seconds, length) for seconds in times]
    with reading(path, threads, check, will_skip=times[-1] > 0, bayer=bayer) as reader:
        frames = (item for item in reader if isinstance(item, VideoFrame))
        frame = given = None
        for seconds in times:
            if frame and reader.reached > seconds + ROUNDING:
                continue
            reader.skip_to(seconds)
            for frame in frames:  # noqa: B007 (the last one is wanted)
                check()
                if reader.reached > seconds + ROUNDING:
                    break
            if frame is None:
                raise FileError(f"it has no frame at {seconds:.1f} s") if seconds else undecodable()
            if frame is not given:
                yield (given := frame)


def _scan(path: Path, check: Check) -> Scan:
    key = path.absolute(), path.stat().st_size, path.stat().st_mtime_ns
    if known := _scans.get(key):
        return known
    with opened(path) as clip:
        demuxer, keyframe, longest = Demuxer(clip), 0.0, 0.0
        for count, packet in enumerate(demuxer):
            if count % PACKETS_BETWEEN_CHECKS == 0:
                check()
            if packet.stream is clip.video:
                longest = max(longest, demuxer.seconds - keyframe)
                keyframe = demuxer.seconds if packet.is_keyframe else keyframe
        gaps = tuple(jump for jump in demuxer.jumps if jump.seconds > 0)
        scan = Scan(demuxer.seconds, None if demuxer.jumps else longest, gaps)
    if len(_scans) >= MOST_SCANS:
        _scans.clear()
    _scans[key] = scan
    return scan
