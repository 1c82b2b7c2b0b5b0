import json
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support import run, save, scene


class FFmpeg:
    """The system's own, which shares no build with the library that the product uses."""

    def __init__(self, program):
        self.ffmpeg, self.ffprobe = program("ffmpeg"), program("ffprobe")

    def __call__(self, *words):
        run(self.ffmpeg, "-v", "error", "-y", *words)
        return Path(words[-1])

    def clip(self, path, *options, size=(160, 96), seconds=1, sound=True):
        """A slow pan across a murky scene."""
        still = save(path.parent / ".still.png", scene(size[0] + 100, size[1]))
        inputs = ["-loop", 1, "-i", still, *["-f", "lavfi", "-i", "sine"] * sound]
        pan = "-filter_complex", f"[0]crop={size[0]}:{size[1]}:mod(n\\,100):0"
        return self(*inputs, *pan, "-t", seconds, "-pix_fmt", "yuv420p", *options, path)

    def ask(self, *words):
        return run(self.ffprobe, "-v", "error", *words).stdout

    def probe(self, path):
        shown = "-show_streams", "-show_format", "-show_packets", "-show_data_hash", "crc32"
        return json.loads(run(self.ffprobe, "-v", "error", "-of", "json", *shown, path).stdout)


@pytest.fixture
def ffmpeg(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return FFmpeg(program)


def write_frames(path, frames, rate=25):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate, {"crf": "0"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode(None))
    return path


def read_frames(path, format="gbrp16le"):
    """Floats in levels of 255. Through rgb24 they would come out a level too dark."""
    with av.open(str(path)) as file:
        return np.stack([frame.to_ndarray(format=format) / 257 for frame in file.decode(video=0)])


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
