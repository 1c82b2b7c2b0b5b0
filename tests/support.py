"""Pictures to test with, and ways to run the command line."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from socket import SOCK_STREAM, socket

import numpy as np
from click.testing import CliRunner
from PIL import Image
from skimage import color, data

from uieplug.cli import main
from uieplug.data.water import submerge
from uieplug.media.pixels import resize

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "uieplug"]
WINDOWS = sys.platform == "win32"
PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


@cache
def _scene(name, water):
    clean = getattr(data, name)()
    return submerge(clean, water, np.random.default_rng(3)) if water else clean


def scene(width=96, height=64, name="coffee", water="II"):
    """One of scikit-image's free photos, under simulated water unless `water` is None."""
    return resize(_scene(name, water), width, height)


def save(path, pixels=None, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene() if pixels is None else pixels).save(path, **settings)
    return path


def pixels_of(path):
    return np.array(Image.open(path))


def paired_set(folder, count=4, side=48, raw="raw", reference="reference", first=0):
    for index in range(first, first + count):
        for part, water in ((raw, "II"), (reference, None)):
            wide = scene(side * 4, side * 3, water=water)
            top, left = index // 4 * side, index % 4 * side
            save(folder / part / f"{index}.png", wide[top : top + side, left : left + side])
    return folder


def psnr(a, b, white=255):
    error = np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2)
    return 10 * np.log10(white**2 / max(error, 1e-12))


def delta_e(a, b):
    return color.deltaE_cie76(color.rgb2lab(a), color.rgb2lab(b)).mean()


def cli(*words, status=0):
    """Runs a command in this process. Any traceback fails the test."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run(*words, status=0, env=None, **settings):
    environment = os.environ | (env or {})
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env=environment, **settings
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


@contextmanager
def background(*words, **settings):
    if WINDOWS:  # with a console of its own, for `interrupt`
        settings["creationflags"] = subprocess.CREATE_NO_WINDOW
    with subprocess.Popen(list(map(str, words)), **settings) as process:
        try:
            yield process
        finally:
            process.kill()


def interrupt(process):
    """Ctrl-C, for a process from `background`."""
    if WINDOWS:
        run(sys.executable, "-Sc", PRESS_CTRL_C, process.pid)
    else:
        process.send_signal(signal.SIGINT)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def free_port(kind=SOCK_STREAM):
    with socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def files_in(folder):
    """Less the manifest's folder."""
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if not name.startswith(".uieplug/"))
