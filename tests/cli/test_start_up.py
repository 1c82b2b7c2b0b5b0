"""What a run does without. Each is a process in which importing those modules raises."""

import io
import json
import os
import subprocess
import sys

import av
import numpy as np
import pytest

import uieplug
from tests.support import COMMAND, background, pixels_of, psnr, run, save, scene

pytestmark = pytest.mark.usefixtures("cpu_kernels")

PLUGINS = "uieplug_classic", "uieplug_zoo", "uieplug_example"
UNUSED = "uieplug.correction.uniform", "uieplug.correction.grade.outlines", "uieplug.finishing"
NOT_FOR_A_JPEG = (
    "torch",
    "cv2",
    "av",
    "rich",
    "psutil",
    "tifffile",
    "numpy.random",
    *UNUSED,
    *PLUGINS,
)
GUARD = """
import sys

class Guard:
    def find_spec(self, name, *_):
        if name in {!r}:
            raise KeyboardInterrupt(name)  # which no handler of errors hides

sys.meta_path.insert(0, Guard())
"""
MAIN = "from uieplug.cli import program; program()"


def without(modules, code, *words, **settings):
    return run(sys.executable, "-c", GUARD.format(modules) + code, *words, **settings)


def frames_of(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.fixture
def clip(tmp_path):
    with av.open(tmp_path / "dive.mp4", "w") as container:
        video = container.add_stream("libx264", 25, {"crf": "12"}, width=480, height=320)
        for _ in range(12):
            container.mux(video.encode(av.VideoFrame.from_ndarray(scene(480, 320), "rgb24")))
        container.mux(video.encode())
    return tmp_path / "dive.mp4"


def assert_is_enhanced(result, raw):
    expected = uieplug.enhance(raw)
    assert psnr(result, expected) > psnr(raw, expected) + 5


def test_a_jpeg(tmp_path):
    photo = save(tmp_path / "a.jpg", scene(600, 400), quality=95)
    without(NOT_FOR_A_JPEG, MAIN, "enhance", photo, "-o", tmp_path / "b.jpg")
    assert_is_enhanced(pixels_of(tmp_path / "b.jpg"), pixels_of(photo))


COUNTING = """
from uieplug.jobs import reading
decode = reading.decode_photo
def counted(*arguments, **settings):
    print("decoded", flush=True)
    return decode(*arguments, **settings)
reading.decode_photo = counted
"""


@pytest.mark.parametrize("out", ["b.jpg", "folder"])
def test_a_jpeg_that_is_read_ahead_is_decoded_once_and_not_when_finished(here, out):
    save(here / "a.jpg")
    said = [without([], COUNTING + MAIN, "enhance", "a.jpg", "-o", out).stdout for _ in range(2)]
    assert said == ["decoded\n", ""]


def test_a_quick_exit_loses_no_output(here):
    words = *COMMAND, "enhance", save(here / "a.jpg"), "--save-grade", "-", "--exposure", "0.1"
    assert json.loads(run(*words).stdout)["exposure"] == 0.1
    piped = subprocess.run([*words[:-4], "-o", "-"], capture_output=True, check=True).stdout
    assert pixels_of(io.BytesIO(piped)).shape == scene().shape


def test_a_plugins_open_file_is_still_flushed(here):
    plugin = """
from uieplug.plugin import EnhancerSpec, hookimpl
from uieplug.plugin.registry import registry
log = open("log", "w")
log.write("kept")
class Plugin:
    @hookimpl
    def uieplug_enhancers(self):
        return [EnhancerSpec("own", "", lambda: abs, arrays="numpy")]
registry().register(Plugin(), "own")
import atexit; atexit.register(log.close)
"""
    without([], plugin + MAIN, "enhance", save(here / "a.jpg"), "--method", "own")
    assert (here / "log").read_text() == "kept"


def test_the_guard_does_stop_torch(tmp_path):
    words = "enhance", save(tmp_path / "a.jpg"), "-o", tmp_path / "b.jpg", "--backend", "torch"
    without(["torch"], MAIN, *words, status=130)


@pytest.mark.parametrize("more", [(), ("--consistent",)])
def test_a_clip_and_a_photo(clip, tmp_path, more):
    photo, out = save(tmp_path / "a.png", scene(480, 320)), tmp_path / "out"
    without(["torch", "rich", *PLUGINS], MAIN, "enhance", clip, photo, "-o", out, *more)
    assert_is_enhanced(frames_of(out / clip.name)[-1], scene(480, 320))
    assert_is_enhanced(pixels_of(out / photo.name), scene(480, 320))


def test_live(clip, tmp_path):
    without(["torch", *PLUGINS], MAIN, "live", clip, "-o", tmp_path / "live.mkv")
    assert_is_enhanced(frames_of(tmp_path / "live.mkv")[-1], scene(480, 320))


PROGRAM = """
import numpy as np, uieplug
image = np.load("in.npy")
results = {name: uieplug.enhance(image, name) for name in ("mcfr", "utr", "balance", "identity")}
with uieplug.LiveEnhancer() as enhance:
    np.savez("out", live=enhance(image), **results)
"""


def test_from_python(tmp_path):
    np.save(tmp_path / "in.npy", image := scene(500, 300))
    without([*set(NOT_FOR_A_JPEG) - set(UNUSED), "click", "PIL"], PROGRAM, cwd=tmp_path)
    with np.load(tmp_path / "out.npz") as results:
        assert_is_enhanced(results["live"], image)
        for name in ("mcfr", "utr", "balance", "identity"):
            assert psnr(results[name], uieplug.enhance(image, name, backend="torch")) > 52


BARS = """
import sys, time
from uieplug.cli import shell
from uieplug.cli.terminal import bars
with bars.progress_bar() as bar:
    list(bar.track(range(3), "quick"))
assert "rich" not in sys.modules
bars.SECONDS_UNSEEN, real = 0.1, sys.stderr
with bars.progress_bar() as bar:
    task = bar.add_task("slow", total=7)
    bar.update(task, completed=2)
    while sys.stderr is real:  # rich takes it over
        time.sleep(0.01)
    shell.say("[red]" + "word " * 40 + "end")
    list(bar.track(range(5), "later"))
"""


@pytest.mark.posix("a pseudo-terminal")
def test_bars_appear_on_a_terminal_only_for_long_work():
    ours, theirs = os.openpty()
    terminal = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with background(sys.executable, "-c", BARS, stderr=theirs, env=terminal) as process:
        assert process.wait(60) == 0
    os.set_blocking(ours, False)
    with os.fdopen(ours, "rb") as screen, os.fdopen(theirs, "wb"):
        shown = screen.read().decode()
    assert "quick" not in shown and "2/7" in shown and "5/5" in shown
    assert "[red]" + "word " * 40 + "end" in shown
