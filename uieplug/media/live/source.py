"""A live source, read on threads of its own so that frames are dropped and never queued."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import av
from av import VideoFrame

from uieplug.errors import FileError, UsageError
from uieplug.media.live import mjpeg, udp
from uieplug.media.live.addresses import UDP_SCHEMES, Address, Denied
from uieplug.media.live.cameras import CAMERA_FORMATS, camera
from uieplug.media.live.clock import StreamClock
from uieplug.media.live.coded import QUICK_START, Backlog, Coded, demux
from uieplug.media.live.login import Refusals
from uieplug.media.live.reception import SECONDS_OF_SILENCE, Reception, cause_of
from uieplug.media.live.rtsp import SECONDS_TO_ANSWER, refuse_redirect
from uieplug.media.live.sdp import read_sdp
from uieplug.media.video.opening import ANY_TAGS, opened
from uieplug.media.video.reader import ClipReader, undecodable

SECONDS_BETWEEN_TRIES = 0.5
SECONDS_TO_CLOSE = 0.2  # a thread that waits for a silent server is left to end by itself
RTSP_OPTIONS = {
    "rtsp_transport": "tcp",
    "protocol_whitelist": "tcp",
    "allowed_media_types": "video",
}


class Arrival(NamedTuple):
    frame: VideoFrame
    seconds: float
    """On a clock that starts at 0 and keeps rising through reconnections."""
    arrived: float
    """By `time.monotonic`."""


class LiveSource:
    def __init__(self, address: Address, stop: threading.Event) -> None:
        if address.scheme == "stdout" or (
            address.scheme == "camera" and sys.platform not in CAMERA_FORMATS
        ):
            raise UsageError(f"cannot read a live stream from {address} on this system")
        if address.scheme == "file" and not address.path.is_file():
            raise FileError(f"there is no file {address}")
        self.address, self.reception, self._stop = address, Reception(address), stop
        self._port = udp.Port.at(address) if address.scheme in UDP_SCHEMES else None
        if address.scheme == "file" and address.path.suffix.lower() == ".sdp":
            try:
                self._port = read_sdp(address.path)
            except FileError as error:
                raise FileError(f"{address}: {error}") from None
        self._backlog, self._overtaken = Backlog(), 0
        self._changed = threading.Condition()
        self._newest: Arrival | None = None
        self._ended = False
        self._error: Exception | None = None
        self._clock = StreamClock()
        is_clip = address.scheme == "file" and not self._port
        self._threads = [
            threading.Thread(target=self._run, args=[work], daemon=True)
            for work in ([self._play_file] if is_clip else [self._receive, self._decode])
        ]

    @property
    def dropped(self) -> int:
        return self._overtaken + self._backlog.skipped

    def __iter__(self) -> Iterator[Arrival]:
        """The newest frame each time, until a file ends or `stop` is set."""
        for thread in self._threads:
            thread.start()
        while not self._stop.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._ended, timeout=0.1)
                arrival, self._newest, ended = self._newest, None, self._ended
            if arrival:
                yield arrival
            elif self._error:
                raise self._error
            elif ended:
                return

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(SECONDS_TO_CLOSE)

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._error = (
                FileError(f"{self.address}: {error}") if self.address.scheme == "file" else error
            )
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _play_file(self) -> None:
        with opened(self.address.path) as clip:
            reader, start = ClipReader(clip, 1), None
            for frame in (item for item in reader if isinstance(item, VideoFrame)):
                start = time.monotonic() - frame.time if start is None else start
                if self._stop.wait(start + frame.time - time.monotonic()):
                    return
                self._offer(frame, time.monotonic())
            if start is None:
                raise undecodable()
            if reader.is_cut_off:
                raise FileError(f"it is cut off at {reader.reached:.1f} s")

    def _receive(self) -> None:
        refusals = Refusals(self.address)
        while not self._stop.is_set():
            cause, pause = "it ended", SECONDS_BETWEEN_TRIES
            try:
                with closing(self._connect()) as frames:
                    for coded in frames:
                        if self._stop.is_set():
                            return
                        refusals.forget()
                        self._backlog.put(coded)
            except (Denied, av.HTTPUnauthorizedError, av.HTTPForbiddenError):
                cause, pause = "it refuses the login", refusals.pause()
            except (av.FFmpegError, OSError) as error:
                cause = cause_of(error)
            if not self._stop.is_set():
                self.reception.wait(cause)
            self._stop.wait(pause)

    def _connect(self) -> Generator[Coded, None, None]:
        if self._port:
            yield from udp.listen(self._port, self.reception, self._stop)
        elif self.address.scheme in ("http", "https"):
            yield from mjpeg.fetch(self.address, self.reception)
        elif self.address.scheme == "rtsp":
            refuse_redirect(self.address, self.address.login)
            yield from self._open(self.address.secret, "rtsp", RTSP_OPTIONS)
        else:
            yield from self._open(*camera(self.address.secret), {})

    def _open(self, name: str, format: str, options: dict[str, str]) -> Iterator[Coded]:
        options, timeouts = QUICK_START | options, (SECONDS_TO_ANSWER, SECONDS_OF_SILENCE)
        with av.open(
            name, "r", format, container_options=options, timeout=timeouts, **ANY_TAGS
        ) as container:
            if not any(video.codec_context for video in container.streams.video):
                self.reception.hear("it has no video that can be decoded")
            for coded in demux(container):
                self.reception.hear("it has had no keyframe that can be decoded")
                yield coded

    def _decode(self) -> None:
        while not self._stop.is_set():
            if coded := self._backlog.get(timeout=0.05):
                for frame in coded.decode():
                    self.reception.see()
                    self._offer(frame, coded.arrived)

    def _offer(self, frame: VideoFrame, arrived: float) -> None:
        seconds = self._clock(None if frame.pts is None else frame.time, arrived)
        with self._changed:
            self._overtaken += self._newest is not None
            self._newest = Arrival(frame, seconds, arrived)
            self._changed.notify()
