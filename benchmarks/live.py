"""Delay through `uieplug live` at 720p and 25 frames a second: python -m benchmarks.live

Each frame carries its number as black and white bars, so the player can tell when it was sent.
Sender and player run on the same cores as the enhancer.
"""

import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from uieplug.profiling.profile import murky_picture

RATE, SECONDS, BITS, BAR = 25, 20, 10, 64


def free_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"udp://127.0.0.1:{probe.getsockname()[1]}"


def encode_beforehand():
    wide, codec = murky_picture(1280 + RATE * SECONDS, 720), av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.framerate = 1280, 720, "yuv420p", RATE
    codec.options = {"preset": "superfast", "tune": "zerolatency", "g": str(RATE)}
    for number in range(RATE * SECONDS):
        picture = wide[:, number : number + 1280].copy()
        picture[:BAR, : BITS * BAR] = (255 * (number >> np.arange(BITS) & 1)).repeat(BAR)[:, None]
        yield b"".join(map(bytes, codec.encode(av.VideoFrame.from_ndarray(picture, "rgb24"))))


def send(frames, address, sent):
    options = {"flush_packets": "1", "omit_video_pes_length": "0"}
    with av.open(f"{address}?pkt_size=1316", "w", "mpegts", container_options=options) as file:
        stream, start = file.add_mux_stream("h264", RATE, width=1280, height=720), time.monotonic()
        for number, data in enumerate(frames):
            time.sleep(max(0, start + number / RATE - time.monotonic()))
            packet = av.Packet(data)
            packet.stream, packet.time_base = stream, Fraction(1, RATE)
            packet.pts = packet.dts = number
            sent[number] = time.monotonic()
            file.mux(packet)


def measure(frames, *options):
    source, sink, sent, delays = free_address(), free_address(), {}, []
    command = [sys.executable, "-m", "uieplug", "live", source, "-o", sink, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as live:
        live.stderr.readline()  # it is waiting for the source
        threading.Thread(target=send, args=(frames, source, sent)).start()
        quick = {"analyzeduration": "200000", "buffer_size": str(4 << 20)}
        with (
            suppress(av.ExitError),
            av.open(sink, container_options=quick, timeout=(10, 2)) as player,
        ):
            for frame in player.decode(video=0):
                bars = frame.to_ndarray()[BAR // 2, BAR // 2 : BITS * BAR : BAR] > 128
                delays.append(time.monotonic() - sent[int(bars @ 2 ** np.arange(BITS))])
        live.send_signal(signal.SIGINT)
        own = live.communicate()[1].splitlines()[-1]
    first, second = (1000 * np.median(half) for half in np.array_split(delays, 2))
    return f"{own}; median from sender to player {first:.0f} ms, then {second:.0f} ms"


if __name__ == "__main__":
    frames = list(encode_beforehand())
    for resolution in ("auto", "native"):
        print(f"--resolution {resolution}: {measure(frames, '--resolution', resolution)}")
