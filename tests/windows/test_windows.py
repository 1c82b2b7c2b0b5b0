"""What Windows does otherwise. `make test-windows` runs those that need it."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import av
import pytest

from tests.jobs.support import enhance, save_clip
from tests.support import (
    COMMAND,
    WINDOWS,
    background,
    cli,
    files_in,
    interrupt,
    paired_set,
    run,
    save,
    scene,
    wait_until,
)
from uieplug.media.live.cameras import direct_show_name
from uieplug.pipeline.devices import is_out_of_memory

pytestmark = pytest.mark.usefixtures("here")
windows_only = pytest.mark.skipif(not WINDOWS, reason="needs Windows")


def test_an_input_that_is_changed_and_given_its_old_date_is_not_finished():
    before = save(Path("dive/a.bmp")).stat()
    enhance("dive")
    time.sleep(0.02)  # Windows's clock ticks 64 times a second
    save(Path("dive/a.bmp"), scene(water="III"))
    os.utime("dive/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has since changed" in enhance("dive", status=1)


def test_finished_results_are_known_without_reading_anything(monkeypatch):
    save(Path("dive/a.png"))
    enhance("dive")
    monkeypatch.setattr("uieplug.outputs.manifest.Stamp.of", None)
    assert "1 finished before" in enhance("dive")


def test_on_a_drive_that_numbers_no_files_they_are_still_told_apart(monkeypatch):
    class Unnumbered:
        st_ino = 0

        def __init__(self, status):
            self.status = status

        def __getattr__(self, name):
            return getattr(self.status, name)

    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda *a, **k: Unnumbered(stat(*a, **k)))
    save(Path("dive/a.png")), save(Path("dive/b.png"))
    assert "2 written" in enhance("dive")
    assert "2 written" in enhance("dive", "--overwrite", "--strength", 0.5)
    said = enhance("dive/a.png", "-o", "dive/../dive/a.png", "--overwrite", status=1)
    assert "is an input" in said


@pytest.mark.parametrize("is_blind", [True, False])
def test_names_that_differ_only_in_case(monkeypatch, is_blind):
    if not is_blind and sys.platform != "linux":
        pytest.skip("needs a disk that tells case apart")
    monkeypatch.setattr("uieplug.files.IS_CASE_BLIND", is_blind)
    inputs = save(Path("one/a.png")), save(Path("two/A.png"))
    said = enhance(*inputs, status=2 if is_blind else 0)
    assert ("would both become" if is_blind else "2 written") in said


@windows_only
def test_an_input_that_is_typed_in_another_case_is_finished():
    save(Path("dive/Reef.PNG"))
    enhance("dive")
    assert "1 finished before" in enhance("DIVE/reef.png", "dive/REEF.png", "-o", "enhanced")
    assert "1 written" in enhance("dive/reef.png", "--strength", 0.5, "--overwrite")
    assert len(files_in(Path("enhanced"))) == 1


@windows_only
@pytest.mark.parametrize("name", ["a.png", "a.mp4"])
def test_a_result_that_a_viewer_holds_open_is_named_and_kept(name):
    (save if name.endswith("png") else save_clip)(Path("dive", name))
    enhance("dive")
    again, first = ("dive", "--strength", 0.5, "--overwrite"), Path("enhanced", name).read_bytes()
    with Path("enhanced", name).open("rb") as viewer:
        assert f"enhanced\\{name} is open in another program" in enhance(*again, status=1)
        assert viewer.read() == first
    assert "1 finished before" in enhance("dive")
    assert "1 written" in enhance(*again)


@windows_only
def test_a_file_that_is_held_for_a_moment_is_waited_for(monkeypatch):
    save(Path("dive/a.png"))
    enhance("dive")
    replace = Path.replace

    def scanned(self, target):
        monkeypatch.setattr(Path, "replace", replace)
        threading.Timer(0.3, self.open("rb").close).start()
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", scanned)
    assert "1 written" in enhance("dive", "--strength", 0.5, "--overwrite")


@windows_only
def test_a_table_that_a_spreadsheet_holds_open_is_kept_under_another_name():
    words = "evaluate", paired_set(Path("set"), 1), "--method", "identity", "--metric", "psnr"
    cli(*words, "--csv", "a.csv")
    with Path("a.csv").open():
        said = cli(*words, "--csv", "a.csv", status=1).output
    assert "open in another program" in said and "a-2.csv" in said
    assert Path("a-2.csv").read_bytes() == Path("a.csv").read_bytes()


@windows_only
@pytest.mark.parametrize(
    "out", ["con.png", "NUL.png", "aux/b.png", "com1", "ab:c.png", "what?.png", "day./b.png"]
)
def test_a_name_that_windows_would_misread_is_refused(out):
    assert "Windows" in enhance(save(Path("a.png")), "-o", out, status=1)
    assert files_in(Path()) == ["a.png"]


def test_names_that_only_look_reserved_are_written():
    enhance(save(Path("a.png")), "-o", "conch/../com10 aux.nul.png")
    assert Path("com10 aux.nul.png").exists()


@windows_only
def test_long_paths():
    """Wine has no limit, so there this shows only that the flag is set and harms nothing."""
    deep = Path(*["a long name for a day's dives"] * 10)
    save("dive" / deep / "a.png"), save_clip("dive" / deep / "b.mp4")
    assert "2 written" in run(*COMMAND, "enhance", "dive").stderr
    assert len(files_in(Path("enhanced"))) == 2


@windows_only
def test_wildcards_are_expanded_and_nothing_else():
    for name in ("day [1]/a.png", "day [1]/b.png", "day 1/c.png", "$OS 100%%.png"):
        save(Path(name))
    run(*COMMAND, "enhance", "day [1]\\*.png", "$OS 100%%.png", "--method", "identity")
    assert files_in(Path("enhanced")) == ["$OS 100%%.png", "a.png", "b.png"]


def test_a_pattern_for_references_is_left_to_its_option():
    for name in ("raw/a.png", "raw/b.png", "theirs/a_real.png", "theirs/b_real.png"):
        save(Path(name))
    words = "--reference", "theirs/*_real.png", "--method", "identity", "--metric", "psnr"
    assert "100" in cli("evaluate", "raw", *words).output


def test_any_letters_reach_a_pipe():
    save_clip(Path("海 é/サメ.mp4")), Path("海 é/Ж.png").write_text("no picture")
    done = subprocess.run([*COMMAND, "enhance", "海 é", "-o", "結果"], capture_output=True)
    assert "Ж.png" in done.stderr.decode("utf-8") and files_in(Path("結果")) == ["サメ.mp4"]


def test_ctrl_c_stops_a_clip():
    with av.open("a.mkv", "w") as file:
        stream = file.add_stream("libx264", 25, width=640, height=480)
        (packet,) = stream.encode(av.VideoFrame.from_ndarray(scene(640, 480))) + stream.encode()
        for number in range(5000):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.pts, copy.dts = (
                stream,
                packet.time_base,
                *[number] * 2,
            )
            file.mux(copy)
    words = "enhance", "a.mkv", "--method", "identity"
    with background(*COMMAND, *words, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: any(Path().glob("enhanced/.uieplug/unfinished/*")))
        interrupt(process)
        assert "Stopped." in process.communicate(timeout=60)[1] and process.returncode == 130
    assert files_in(Path("enhanced")) == []


def test_cameras_are_numbered_without_the_microphones():
    kinds = {"Microphone": ["audio"], "Webcam": ["video"], "Capture card": ["video", "audio"]}
    devices = [
        SimpleNamespace(name=f"@{name}", description=name, media_types=types)
        for name, types in kinds.items()
    ]
    assert direct_show_name(1, devices) == "video=@Capture card"
    with pytest.raises(OSError, match="0 is Webcam, 1 is Capture card"):
        direct_show_name(2, devices)


@windows_only
@pytest.mark.parametrize("camera", ["99", "video=No such camera"])
def test_a_camera_that_is_not_there_is_waited_for(camera):
    words = "live", camera, "-o", "a.mkv", "--method", "identity"
    with background(*COMMAND, *words, stderr=subprocess.PIPE, text=True) as process:
        assert f"waiting for camera {camera}" in process.stderr.readline()
        interrupt(process)
        assert "no frame was sent" in process.communicate(timeout=60)[1]


def test_torchs_words_for_a_lack_of_memory_on_windows():
    assert is_out_of_memory(RuntimeError("DefaultCPUAllocator: not enough memory: you tried to"))
