"""However a stream is ended, it ends at once and its recording is kept."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import av
import numpy as np
import pytest

from tests.media.live.support import request_from, serving
from tests.media.video.conftest import read_frames, write_frames
from tests.support import COMMAND, background, interrupt, scene
from uieplug.errors import FileError
from uieplug.media.live.addresses import Address
from uieplug.media.live.sink import RECORDINGS, LiveSink
from uieplug.media.video.frames import FrameFormat

PATIENCE = 20  # each of these would otherwise wait for ever
SLOW_METHOD = """
import sys, time
from uieplug.cli import main
from uieplug.pipeline.frames import FrameEnhancer

quick = FrameEnhancer.__call__

def slow(self, frame, seconds):
    if seconds > 0.2:
        print(flush=True)
        time.sleep(1000)
    return quick(self, frame, seconds)

FrameEnhancer.__call__ = slow
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("live") / "a.mp4", [scene()] * 250, rate=10)


@contextmanager
def live(source, sink, command=COMMAND, **settings):
    words = "live", source, "-o", sink, "--method", "identity"
    with background(*command, *words, stderr=subprocess.PIPE, text=True, **settings) as process:
        yield process


def record(path, count):
    sink = LiveSink(Address.parse(str(path)), 40, 1, overwrite=True)
    for number in range(count):
        frame = av.VideoFrame.from_ndarray(scene(), "rgb24").reformat(format="yuv420p")
        assert sink.send(frame, FrameFormat.of(frame), number / 25)
    return sink


@pytest.mark.parametrize("suffix", RECORDINGS)
@pytest.mark.parametrize("count", [30, 74, 112])
def test_a_recording_that_is_never_closed_lacks_less_than_a_second(tmp_path, suffix, count):
    sink = record(tmp_path / f"a{suffix}", count)
    assert len(read_frames(tmp_path / f"a{suffix}")) > count - 25
    assert sink.close() and len(read_frames(tmp_path / f"a{suffix}")) == count


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("suffix", RECORDINGS)
def test_a_full_disk_is_an_error(tmp_path, suffix):
    (tmp_path / f"a{suffix}").symlink_to("/dev/full")
    with pytest.raises(FileError, match="No space left"):
        record(tmp_path / f"a{suffix}", 2).close()


@pytest.mark.posix("SIGTERM")
def test_sigterm_with_a_reader_that_has_stopped_reading(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1, 720, 1280, 3), np.uint8)
    source = write_frames(tmp_path / "a.mp4", noise)  # far more than a pipe holds
    with live(source, "-", stdout=subprocess.PIPE) as process:
        os.read(process.stdout.fileno(), 1)
        process.terminate()
        assert process.wait(PATIENCE) == 1
        assert "no frame was sent" in process.stderr.read()


def test_ctrl_c_in_a_slow_frame_closes_the_recording(source, tmp_path):
    command = sys.executable, "-c", SLOW_METHOD
    with live(source, tmp_path / "a.mkv", command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        interrupt(process)
        assert process.wait(PATIENCE) == 0
        sent = int(process.stderr.read().split()[0])
    with av.open(tmp_path / "a.mkv") as file:
        assert file.duration and len(list(file.decode())) == sent


@pytest.mark.posix("SIGTERM")
def test_sigterm_while_a_server_leaves_the_header_unanswered(source):
    stalled, ended = threading.Event(), threading.Event()

    def answer(file):
        while (request := request_from(file)).startswith(("OPTIONS", "DESCRIBE")):
            file.write(b"RTSP/1.0 200 OK\r\nCSeq: 1\r\n\r\n")
        while request and not ended.wait(0.2):  # a byte at a time, so that no timeout helps
            stalled.set()
            file.write(b"R")

    with serving(answer) as port, live(source, f"rtsp://127.0.0.1:{port}/a") as process:
        assert stalled.wait(90)
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGTERM
        ended.set()
