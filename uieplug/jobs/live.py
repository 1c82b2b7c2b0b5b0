"""`uieplug live`: the newest frame, enhanced and sent on."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np

from uieplug.errors import UsageError
from uieplug.media.live.addresses import Address
from uieplug.media.live.sink import LiveSink
from uieplug.media.live.source import LiveSource
from uieplug.media.video.frames import FrameFormat
from uieplug.pipeline import Enhancer
from uieplug.pipeline.frames import FrameEnhancer, sharing_with_encoder
from uieplug.runtime import threads

FRAMES_REMEMBERED = 250


@dataclass
class Figures:
    sent: int = 0
    dropped: int = 0
    lost_packets: int = 0
    recent: deque[tuple[float, float]] = field(
        default_factory=lambda: deque(maxlen=FRAMES_REMEMBERED)
    )
    """When each of the latest frames came in, and when it went out."""

    @property
    def rate(self) -> float:
        return (
            (len(self.recent) - 1) / (self.recent[-1][1] - self.recent[0][1])
            if len(self.recent) > 1
            else 0
        )

    @property
    def p95_delay(self) -> float:
        return float(np.quantile([out - came for came, out in self.recent.copy()] or [0], 0.95))


class Stream:
    def __init__(
        self,
        origin: Address,
        target: Address,
        enhancer: Enhancer,
        *,
        crf: int = 23,
        overwrite: bool = False,
        encoder: str | None = None,
    ) -> None:
        if target.feeds(origin):
            rest = "; choose another port" if target.is_network else ", and is never replaced"
            raise UsageError(f"{target} is the input{rest}")
        self.enhancer, self.figures, self.stop = enhancer, Figures(), threading.Event()
        self.source = LiveSource(origin, self.stop)
        self.sink = LiveSink(target, crf, threads.count(), overwrite, encoder)

    def run(self, report: Callable[[Figures], None]) -> None:
        """Until `stop` is set, or a file has been played."""
        figures, unsent = self.figures, 0
        with ExitStack() as stack:
            stack.enter_context(closing(self.source))
            stack.callback(self.sink.close)
            stack.enter_context(sharing_with_encoder(self.enhancer))
            enhance = None
            for frame, seconds, arrived in self.source:
                if enhance is None:  # if the source changes size, later frames are fitted into this
                    format = FrameFormat.of(frame, most_bits=8)
                    enhance = FrameEnhancer(self.enhancer, format, in_background=True)
                    stack.callback(enhance.close)
                if self.sink.send(enhance(frame, seconds), enhance.result_format, seconds):
                    figures.sent += 1
                    figures.recent.append((arrived, time.monotonic()))
                else:
                    unsent += 1
                figures.dropped = self.source.dropped + unsent
                figures.lost_packets = self.source.reception.lost_packets
                report(figures)
