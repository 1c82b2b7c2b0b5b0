"""Random sequences of runs, kills and a user's changes, on one output folder."""

import os
import random
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

from tests.support import save, scene
from uieplug.cli import main
from uieplug.cli.enhance import _Report
from uieplug.outputs.events import Finished
from uieplug.outputs.tasks import list_tasks

PLACE = "Secret Reef"
IN, OUT = Path(PLACE), Path("out")
SEEDS, STEPS = int(os.environ.get("UIEPLUG_TEST_SEEDS", "3")), 16
USUAL = "--method", "balance", "--encoder-speed", "ultrafast", "--threads", "1"


def write_photo(path, water="II"):
    exif = Image.Exif()
    exif[0x010E] = PLACE
    os.utime(save(path, scene(24, 16, water=water), exif=exif.tobytes()), (10**9, 10**9))


def write_clip(path, is_whole=True):
    with av.open(str(path), "w", options={"fflags": "bitexact"}) as file:
        file.metadata["location"] = PLACE
        stream = file.add_stream("mjpeg", 25, width=32, height=32, pix_fmt="yuvj420p")
        for _ in range(8):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(scene(32, 32), "rgb24")))
    if not is_whole:
        os.truncate(path, path.stat().st_size * 3 // 4)


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def essence(result):
    """Matroska's bytes hold random IDs."""
    if result.suffix != ".mkv":
        return result.read_bytes()
    with av.open(str(result)) as file:
        return dict(file.metadata), [bytes(packet) for packet in file.demux()]


def invoke(*words):
    return CliRunner().invoke(main, ["enhance", *USUAL, *map(str, words)], catch_exceptions=False)


def killed_at(count, words):
    """In a child that ends, with no cleaning up, just before that change to the output folder."""
    if child := os.fork():
        os.waitpid(child, 0)
        return

    def hook(event, arguments):
        nonlocal count
        is_change = event in ("os.rename", "os.remove", "os.utime") or (
            event == "open" and "a" in str(arguments[1])
        )
        if is_change and (count := count - 1) < 0:
            os._exit(9)

    try:
        sys.addaudithook(hook)
        invoke(*words)
    finally:
        os._exit(0)


class Trial:
    def __init__(self, seed, monkeypatch):
        self.random, self.users, self.events, self._fresh = random.Random(seed), {}, [], {}
        show = _Report.show
        monkeypatch.setattr(_Report, "show", lambda *a: self.events.append(a[1]) or show(*a))
        write_photo(IN / "a.png"), write_photo(IN / "day/b.jpg")
        write_clip(IN / "c.mkv", is_whole=seed % 2)
        for name in ("a.prj", "day/b.jpg.xmp", "c.gpx"):
            (IN / name).write_text(PLACE)
        self.options = dict.fromkeys(("--warmth", "--format", "--sample"))
        self.options |= dict.fromkeys(("--strip-metadata", "--compare"), False)

    def step(self):
        steps = self.enhance, self.kill, self.edit, self.add, self.delete, self.change_input
        self.random.choices(steps, (8, 3, 2, 1, 1, 2))[0]()

    def edit(self):
        if path := self._some_file():
            path.write_bytes(path.read_bytes() + PLACE.encode())
            self.users[path] = path.read_bytes()

    def add(self):
        name = self.random.choice(("a.tif", "mine.jpg", "a.png.compare.jpg"))
        write_photo(OUT / name, "3")
        self.users[OUT / name] = (OUT / name).read_bytes()

    def delete(self):
        if path := self._some_file():
            path.unlink()
            self.users.pop(path, None)

    def change_input(self):
        match self.random.randrange(3):
            case 0:
                write_photo(IN / "a.png", self.random.choice(("II", "3", "5")))
            case 1:
                mask = np.tri(16, 24, self.random.randrange(4), "u1")
                tifffile.imwrite(IN / "a.png.msk", 255 * mask)
            case 2:
                write_clip(IN / "c.mkv", is_whole=self.random.random() < 0.6)

    def kill(self):
        words, inputs = self._next_command(), contents(IN)
        killed_at(self.random.randrange(14), words)
        self._check_users_files(words, inputs)

    def enhance(self):
        words, inputs = self._next_command(), contents(IN)
        self.events.clear()
        done = invoke(*words)
        self._check_users_files(words, inputs)
        if "--strip-metadata" in words:
            for path, data in contents(OUT).items():
                if PLACE.encode() in data:
                    assert f"{path} " in done.output and done.exit_code == 1, (path, done.output)
        self._fresh.clear()
        for result in [e.result for e in self.events if isinstance(e, Finished) and not e.is_new]:
            assert essence(result) in self._made_afresh(result), (result, words)

    def _made_afresh(self, result):
        """A whole clip serves for its sample, so either will do."""
        for sample in (None, 9)[: 1 + bool(self.options["--sample"])]:
            out = Path(f"fresh-{sample}")
            if sample not in self._fresh:
                shutil.rmtree(out, ignore_errors=True)
                self._fresh[sample] = invoke(IN, "-o", out, *self._words(**{"--sample": sample}))
            if (path := out / result.relative_to(OUT)).exists():
                yield essence(path)

    def _next_command(self):
        """One option changes at a time, if any, so that there is often something to resume."""
        choices = {"--warmth": (None, 0.5), "--format": (None, "tif", "bmp", "mp4")}
        choices |= {"--sample": (None, 1, 3)}
        if option := self.random.choice([*self.options, None, None]):
            others = [x for x in choices.get(option, (False, True)) if x != self.options[option]]
            self.options[option] = self.random.choice(others)
        return [IN, "-o", OUT, *self._words(), *["--overwrite"] * (self.random.random() < 0.35)]

    def _words(self, **changes):
        given = ((option, value) for option, value in (self.options | changes).items() if value)
        return [word for pair in given for word in pair if word is not True]

    def _some_file(self):
        shown = [path for path in contents(OUT) if ".uieplug" not in path.parts]
        return self.random.choice(shown) if shown else None

    def _check_users_files(self, words, inputs):
        """--overwrite gives up only those that have the name of a file that the run writes."""
        tasks = list_tasks([IN], OUT, self.options["--format"], self.options["--compare"]).tasks
        names = [name for task in tasks for _, name in (("", task.name), *task.side_files)]
        names += [name.replace("c.", "c.incomplete.") for name in names]
        for path, data in list(self.users.items()):
            if not (path.exists() and path.read_bytes() == data):
                assert "--overwrite" in words and path in [OUT / name for name in names], path
                del self.users[path]
        assert contents(IN) == inputs


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.posix("fork")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost_stale_or_leaked(here, monkeypatch, seed):
    trial = Trial(seed, monkeypatch)
    for _ in range(STEPS):
        trial.step()
    trial.options["--strip-metadata"] = True
    trial.enhance()
