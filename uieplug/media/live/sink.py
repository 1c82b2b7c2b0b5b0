"""Video with no look-ahead and a keyframe every second, to a stream or a recording."""

import logging
import math
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from fractions import Fraction

import av
from av import VideoFrame, VideoStream
from av.container import OutputContainer
from av.video.frame import PictureType

from uieplug.errors import FileError, UsageError
from uieplug.files import sync
from uieplug.media.live.addresses import Address
from uieplug.media.live.login import Refusals
from uieplug.media.live.reception import cause_of
from uieplug.media.live.rtsp import SECONDS_TO_ANSWER, refuse_redirect
from uieplug.media.live.signals import fatal_signals
from uieplug.media.suffixes import CONTAINERS
from uieplug.media.video.coding import TS_PACKET
from uieplug.media.video.encoders import Encoding, VideoEncoder, choose_encoder, start_encoding
from uieplug.media.video.frames import FrameFormat
from uieplug.output_file import OutputFile, numbered

log = logging.getLogger(__name__)

CLOCK, RATE = Fraction(1, 90_000), Fraction(25)
DATAGRAM = 7 * TS_PACKET  # as many as fit an Ethernet frame
RECORDINGS = CONTAINERS | {".ts": "mpegts"}
# A recording is written in pieces of this length, so that it survives a kill or a power cut.
SECONDS_A_PIECE = 0.5
FRAGMENTS = {
    "movflags": "frag_keyframe+empty_moov",
    "frag_duration": f"{SECONDS_A_PIECE * 1e6:.0f}",
}
AT_ONCE = {"flush_packets": "1"}
MUXER_OPTIONS = {
    "mpegts": AT_ONCE | {"omit_video_pes_length": "0"},
    "rtsp": {"rtsp_transport": "tcp", "timeout": str(SECONDS_TO_ANSWER * 10**6)},
    "mp4": AT_ONCE | FRAGMENTS,
    "mov": AT_ONCE | FRAGMENTS,
    "matroska": AT_ONCE | {"cluster_time_limit": f"{SECONDS_A_PIECE * 1e3:.0f}"},
}


class LiveSink:
    def __init__(
        self, address: Address, crf: int, threads: int, overwrite: bool, encoder: str | None = None
    ) -> None:
        if address.scheme not in ("udp", "rtsp", "stdout", "file") or (
            address.scheme == "file" and address.path.suffix.lower() not in RECORDINGS
        ):
            raise UsageError(
                f"-o must be udp://, rtsp://, - or a file ending in {', '.join(RECORDINGS)}"
            )
        if address.scheme == "file":
            OutputFile(address.path, overwrite).check()
        self.address, self._crf, self._threads, self._overwrite = address, crf, threads, overwrite
        self._wanted = encoder
        self._output: tuple[OutputContainer, VideoStream, VideoEncoder] | None = None
        self._keyframe_at = self._tried_at = -math.inf
        self._is_waiting, self._refusals = False, Refusals(address)
        self._in_use, self._closed = threading.Lock(), threading.Event()

    def send(self, frame: VideoFrame, format: FrameFormat, seconds: float) -> bool:
        """False if the frame was dropped because the other end is away."""
        with self._in_use:
            return not self._closed.is_set() and self._send(frame, format, seconds)

    def close(self, timeout: float = -1) -> bool:
        """From any thread. False if a frame is still being sent after `timeout` seconds."""
        self._closed.set()
        if not self._in_use.acquire(timeout=timeout):
            return False
        try:
            self._finish()
        except (av.FFmpegError, OSError) as error:
            if self.address.scheme == "file":
                raise FileError(f"cannot write to {self.address}: {cause_of(error)}") from None
        finally:
            self._in_use.release()
        return True

    def _send(self, frame: VideoFrame, format: FrameFormat, seconds: float) -> bool:
        try:
            if self._output is None:
                if seconds - self._tried_at < 1:
                    return False
                self._tried_at, self._keyframe_at = seconds, -math.inf
                self._output = self._open(format)
            container, stream, encoder = self._output
            frame = encoder.converted(format.between_bars(frame))
            frame.pts, frame.time_base, frame.duration = round(seconds / CLOCK), CLOCK, 0
            if seconds - self._keyframe_at > 0.99:
                frame.pict_type, self._keyframe_at = PictureType.I, seconds
            container.mux(stream.encode(frame))
        except (av.FFmpegError, OSError) as error:
            cause = cause_of(error)
            with suppress(av.FFmpegError, OSError):
                self._finish()
            if isinstance(error, av.HTTPUnauthorizedError):
                self._tried_at = seconds + self._refusals.pause()
            if isinstance(error, BrokenPipeError) and self.address.scheme == "stdout":
                raise BrokenPipeError from None
            if not self.address.is_network:
                raise FileError(f"cannot write to {self.address}: {cause}") from None
            if not self._is_waiting:
                log.warning("waiting for %s: %s", self.address, cause)
            self._is_waiting = True
            return False
        self._is_waiting = False
        self._refusals.forget()
        return True

    def _finish(self) -> None:
        if self._output:
            (container, stream, _), self._output = self._output, None
            with self._waiting_for_peer(), container:
                container.mux(stream.encode(None))

    def _waiting_for_peer(self) -> AbstractContextManager[None]:
        """PyAV holds the GIL while it writes a header or a trailer."""
        is_pipe = self.address.scheme == "file" and self.address.path.is_fifo()
        return fatal_signals() if is_pipe or self.address.scheme == "rtsp" else nullcontext()

    def _keep_on_disk(self) -> None:
        """On a thread of its own, since a memory card can take seconds over it."""
        with suppress(OSError):  # writing reports a failing disk
            while not self._closed.wait(SECONDS_A_PIECE):
                sync(self.address.path)

    def _claim_file(self) -> None:
        """The source may have been long in coming. A dive cannot be repeated, so it goes on."""
        wanted = self.address.path
        wanted.parent.mkdir(parents=True, exist_ok=True)
        if self._overwrite or OutputFile(wanted).is_stream:
            return
        for path in numbered(wanted):
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
        if path != wanted:
            log.warning("%s has appeared meanwhile, so this recording is %s", wanted, path)
            self.address = Address(str(path), "file")

    def _open(self, format: FrameFormat) -> tuple[OutputContainer, VideoStream, VideoEncoder]:
        name, kind = self.address.secret, "rtsp" if self.address.scheme == "rtsp" else "mpegts"
        if self.address.scheme == "file":
            kind = RECORDINGS[self.address.path.suffix.lower()]
        # RTSP is no file that a trial could be read from. MPEG-TS carries much the same.
        tried_as = "mpegts" if kind == "rtsp" else kind
        encoding = Encoding(format, tried_as, RATE, CLOCK, self._crf, "superfast", is_live=True)
        encoder = choose_encoder(self._wanted, "h264", encoding)
        if self.address.scheme == "file":
            self._claim_file()
            name = f"file:{self.address.secret}"
        elif self.address.scheme == "stdout":
            name = "pipe:1"
        elif self.address.scheme == "rtsp":
            refuse_redirect(self.address)
        elif "pkt_size" not in name:
            name += f"{'&' if '?' in name else '?'}pkt_size={DATAGRAM}"
        container = av.open(name, "w", kind, container_options=MUXER_OPTIONS.get(kind, {}))
        stream = encoder.add_to(container)
        stream.codec_context.thread_type, stream.codec_context.thread_count = "SLICE", self._threads
        with self._waiting_for_peer():
            start_encoding(container)
        if self.address.scheme == "file" and self.address.path.is_file():
            threading.Thread(target=self._keep_on_disk, daemon=True).start()
        return container, stream, encoder
