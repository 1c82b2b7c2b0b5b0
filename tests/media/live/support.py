"""Streams as FFmpeg's own muxers cut them into datagrams, and a stream that runs beside a test."""

import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import av
import numpy as np

import uieplug
from tests.support import free_port, scene, wait_until
from uieplug.jobs.live import Stream
from uieplug.media.live.addresses import Address

RATE, GROUP = 50, 10
ENCODERS = {
    "h264": ("libx264", "x264-params", "threads=1:sliced-threads=0"),
    "hevc": ("libx265", "x265-params", "log-level=none:pools=none:open-gop=0"),
}


@cache
def clip(codec, frames=20, width=160, more=""):
    """MPEG-TS of a pan, with parameter sets before every keyframe."""
    wide, file = scene(width + frames, 96), io.BytesIO()
    encoder, key, settings = ENCODERS[codec]
    settings += f":keyint={GROUP}:scenecut=0:repeat-headers=1:crf=14{more}"
    with av.open(file, "w", "mpegts") as container:
        options = {"preset": "ultrafast", "tune": "zerolatency", key: settings}
        stream = container.add_stream(encoder, RATE, options, width=width, height=96)
        for left in range(frames):
            picture = np.ascontiguousarray(wide[:, left : left + width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    return file.getvalue()


def decoded(data):
    with av.open(io.BytesIO(data)) as container:
        return [frame.to_ndarray() for frame in container.decode(video=0)]


class Writes(list):
    def write(self, data):
        self.append(bytes(data))


def datagrams(data, muxer="rtp", size=400, **options):
    """Of each frame."""
    writes, frames = Writes(), []
    options = {key: str(value) for key, value in options.items()} | {"flush_packets": "1"}
    with (
        av.open(io.BytesIO(data)) as source,
        av.open(writes, "w", muxer, container_options=options, buffer_size=size) as container,
    ):
        stream = container.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux(video=0) if each.size):
            packet.stream = stream
            container.mux(packet)
            frames.append(writes[:])
            writes.clear()
    return frames


def flat(frames):
    return [datagram for frame in frames for datagram in frame]


@contextmanager
def running(source, sink, password=None):
    origin, target = Address.parse(str(source), password), Address.parse(str(sink))
    stream = Stream(origin, target, uieplug.load("balance"), overwrite=True)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(stream.run, lambda _: None)
        try:
            yield stream
        finally:
            stream.stop.set()
            future.result()


@contextmanager
def listening(caplog, sink, source="udp://127.0.0.1:{}".format):
    """A stream that listens on loopback, and a function that sends to it."""
    port = free_port(socket.SOCK_DGRAM)
    with (
        running(source(port), sink) as stream,
        socket.socket(type=socket.SOCK_DGRAM) as link,
    ):
        wait_until(lambda: "nothing has arrived yet" in caplog.text)
        yield stream, lambda data: link.sendto(data, ("127.0.0.1", port))


@contextmanager
def serving(answer):
    """A server on loopback that calls `answer` with each connection, and its port."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0.02)
        ended = threading.Event()

        def serve():
            while not ended.is_set():
                try:
                    with server.accept()[0] as link, link.makefile("rwb", 0) as file:
                        answer(file)
                except OSError:
                    continue

        threading.Thread(target=serve, daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            ended.set()


def request_from(file):
    return b"".join(iter(lambda: file.readline().strip(b"\r\n") + b"\n", b"\n")).decode()
