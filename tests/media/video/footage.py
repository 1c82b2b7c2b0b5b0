"""Tiny clips whose frames show their numbers and whose sound beeps on each second."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np

from uieplug import load
from uieplug.correction.uniform import UniformCorrection
from uieplug.jobs.clip import ClipJob
from uieplug.media.video.settings import VideoSettings

RATE, BITS = 25, 8
QUICK = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1"},
    "libvpx": {"deadline": "realtime"},
    "mpeg2video": {"bf": "2"},
}


@cache
def numbered(number, width=128, height=96):
    """The number's bits in stripes across the top, and noise below, in which damage shows."""
    picture = np.random.default_rng(number).integers(
        90, 130, (height // 4, width // 4, 3), np.uint8
    )
    picture = picture.repeat(4, 0).repeat(4, 1)
    bits = (number >> np.arange(BITS)) & 1
    picture[: height // 2] = (50 + 150 * bits).repeat(width // BITS)[:, None]
    return picture


def record(
    name, codec="libx264", sound="aac", *, seconds=1, format=None, start=0, size=(128, 96), **muxing
):
    """`start` is its first timestamp, in seconds."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format, container_options=muxing) as file:
        video = file.add_stream(codec, RATE, QUICK.get(codec, {}) | {"g": "10"})
        encoder = video.codec_context
        encoder.width, encoder.height = size
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.bit_rate = 0 if codec.startswith("libx26") else 600_000
        track = sound and file.add_stream(sound, 48000, layout="stereo", bit_rate=96_000)
        for number in range(round(seconds * RATE)):
            frame = av.VideoFrame.from_ndarray(numbered(number, *size), "rgb24")
            frame.pts, frame.time_base = start * RATE + number, Fraction(1, RATE)
            file.mux(video.encode(frame))
            if track:
                file.mux(track.encode(_sound_during(number, start)))
        for stream in file.streams:
            file.mux(stream.encode(None))
    return path


def _sound_during(number, start):
    count = 48000 // RATE
    samples = np.float32(np.sin(np.arange(count) / 8) * 0.5 * (number % RATE == 0))
    sound = av.AudioFrame.from_ndarray(np.stack([samples] * 2), "fltp", "stereo")
    sound.rate, sound.time_base = 48000, Fraction(1, 48000)
    sound.pts = start * 48000 + number * count
    return sound


def number_of(frame):
    picture = frame.to_ndarray(format="gray")
    stripes = picture[frame.height // 4, (2 * np.arange(BITS) + 1) * frame.width // (2 * BITS)]
    return int((stripes > 125) @ (1 << np.arange(BITS)))


def shown(path):
    """Each frame's time and number."""
    with av.open(str(path)) as file:
        return [(frame.time, number_of(frame)) for frame in file.decode(video=0)]


def numbers(path):
    return [number for _, number in shown(path)]


def beeps(path):
    """The times at which they begin."""
    times = []
    with av.open(str(path)) as file:
        plain = av.AudioResampler("fltp")
        for sound in (each for packet in file.demux(audio=0) for each in _decoded(packet)):
            loud = np.flatnonzero(abs(plain.resample(sound)[0].to_ndarray()[0]) > 0.25)
            if len(loud) and (not times or sound.time > times[-1] + 0.3):
                times.append(sound.time + loud[0] / sound.rate)
    return times


def _decoded(packet):
    try:
        return packet.decode()
    except av.FFmpegError:
        return []


def packets(path, kind):
    with av.open(str(path)) as file:
        found = file.demux(**{kind: 0})
        return [(p.pts, p.dts, p.duration, bytes(p)) for p in found if p.size]


def lags(path):
    """How long after its frame each beep comes."""
    frames = [time for time, number in shown(path) if number % RATE == 0]
    return [min((beep - time for time in frames), key=abs) for beep in beeps(path)]


@cache
def enhancer(method="identity"):
    return load(method)


def made(source, target="result.mp4", *, method=None, job=None, progress=None, **settings):
    """Without a method it applies a correction of zeros, which takes a third of the time."""
    job = {"uniform": None if method else UniformCorrection(np.zeros((3, 4)))} | (job or {})
    settings = VideoSettings(**settings)
    job = ClipJob(Path(source), Path(target), enhancer(method or "identity"), settings, **job)
    return job.run(progress or (lambda *_: None))
