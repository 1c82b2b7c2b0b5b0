"""What release 0.4.0 stored about clips. The files are never made again."""

import shutil
from pathlib import Path

import av
import pytest

from tests.media.video.footage import made, number_of, numbers
from tests.support import cli
from uieplug.jobs.unfinished import Unfinished


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "v3", tmp_path / "v3"))


def test_manifest_3():
    said = cli("enhance", "rov", "--method", "identity", "--crf", 40, status=1).output
    assert "glitch.ts: it is damaged at 0." in said and "1 finished before" in said
    assert f"is in {Path('enhanced/cut.incomplete.mp4')}" in said


def test_unfinished_clip():
    kept, source = Path("long.unfinished"), Path("long.mp4")
    decoder = av.CodecContext.create("h264", "r")
    unfinished = Unfinished(kept, source)
    decoder.extradata = unfinished.parameter_sets
    packets = [av.Packet(frame.data) for frame in unfinished.kept()]
    found = [number_of(frame) for packet in [*packets, None] for frame in decoder.decode(packet)]
    assert found == list(range(unfinished.frames)) and unfinished.frames >= 50
    assert unfinished.estimates
    made(source, crf=40, job={"unfinished": kept})
    assert numbers("result.mp4") == list(range(80))
