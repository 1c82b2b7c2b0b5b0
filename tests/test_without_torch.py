"""The commands, in an environment that holds only what a plain install brings."""

import json
import os
import re
import tomllib
import venv
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import uieplug
from tests.media.video.conftest import FFmpeg, read_frames
from tests.studio.support import started
from tests.support import ROOT, files_in, paired_set, pixels_of, psnr, run, save, scene
from uieplug.extras import EXTRAS

pytestmark = [pytest.mark.usefixtures("cpu_kernels", "here"), pytest.mark.posix("symbolic links")]

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def installed_for(requirements):
    """Each file and folder in site-packages that these bring, with their own requirements."""
    for wanted in map(Requirement, requirements):
        if wanted.name != "uieplug" and (
            not wanted.marker or wanted.marker.evaluate({"extra": ""})
        ):
            found = distribution(wanted.name)
            tops = {file.parts[0] for file in found.files} - {"..", "__pycache__"}
            yield from (Path(found.locate_file(top)) for top in tops if "editable" not in top)
            yield from installed_for(found.requires or ())


class Plain:
    def __init__(self, folder, *plugins):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin/python"
        self.packages = next(folder.glob("lib/*/site-packages"))
        own = (Path(find_spec(name).origin).parent for name in ("uieplug", *plugins))
        for path in {*own, *installed_for([*PROJECT["dependencies"], *plugins])}:
            (self.packages / path.name).symlink_to(path)
        self.env = {"PYTHONPATH": "", "PYTHONPYCACHEPREFIX": "", "OMP_NUM_THREADS": "1"}

    def __call__(self, *words, status=0):
        return run(self.python, "-m", "uieplug", *words, status=status, env=self.env)

    def code(self, text, status=0):
        return run(self.python, "-c", text, status=status, env=self.env)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    plain = Plain(tmp_path_factory.mktemp("plain"))
    assert "No module named 'torch'" in plain.code("import torch", status=1).stderr
    return plain


def assert_is_enhanced(result, raw):
    expected = uieplug.enhance(raw)
    assert psnr(result, expected) > psnr(raw, expected) + 5


def test_the_extras_are_those_of_the_package():
    declared = PROJECT["optional-dependencies"].items()
    names = {extra: {Requirement(line).name for line in lines} for extra, lines in declared}
    assert names == {extra: {m.replace("_", "-") for m in its} for extra, its in EXTRAS.items()}


def test_doctor(plain):
    said = plain("doctor").stdout
    assert "native backend" in said and "torch no" in said and f"{plain.python} torch" in said


def test_photos_a_clip_and_their_review(plain, program):
    murky = scene(320, 192)
    for name in ("a.jpg", "b.png", "c.tif"):
        save(Path("in", name), murky)
    clip = FFmpeg(program).clip(Path("in/d.mp4"), seconds=0.2)
    plain("enhance", "in", "-o", "out", "--compare", "--denoise", 0.2, "--backend", "native")
    assert_is_enhanced(pixels_of("out/b.png"), murky)
    assert_is_enhanced(*(read_frames(path)[-1].astype("uint8") for path in ("out/d.mp4", clip)))
    plain("review", "out")


def test_a_survey(plain):
    seabed = scene(640, 240)
    for index in range(4):
        save(Path(f"in/{index}.png"), seabed[:, 100 * index : 100 * index + 320])
    plain("enhance", "in", "-o", "out", "--survey")
    assert {f"{index}.png" for index in range(4)} <= {*files_in(Path("out"))}


def test_the_studio(plain, here):
    murky = scene(320, 192)
    save(here / "in/a.png", murky)
    words = plain.python, "-m", "uieplug", "studio", "in", "-o", "out", "--no-browser"
    with started(*words, env=os.environ | plain.env) as studio:
        assert_is_enhanced(studio.picture("a.png", edit={}), murky)
        assert studio.export()["written"] == 1


def test_evaluate_and_profile_agree_on_the_cost(plain):
    pairs = paired_set(Path("pairs"), count=1, side=200)
    plain("evaluate", pairs, "--method", "utr", "--json", "scores.json")
    plain("profile", "--method", "utr", "--runs", 1, "--breakdown", "--json", "profile.json")
    scored = json.loads(Path("scores.json").read_text())["methods"]["utr"]
    (profiled,) = json.loads(Path("profile.json").read_text())
    assert {"psnr", "ssim", "uiqm", "uciqe", "niqe"} <= scored["mean"].keys()
    assert scored["parameters"] == profiled["parameters"] > 1e6
    assert scored["macs"] == sum(part["macs"] for part in profiled["modules"]) > 1e8


@pytest.mark.skipif(not find_spec("uieplug_classic"), reason="needs uieplug-classic")
def test_a_classic_method(here):
    plain, photo = Plain(here / "env", "uieplug_classic"), save(here / "a.png")
    plain("enhance", photo, "-o", "b.png", "--method", "fusion")
    assert psnr(pixels_of("b.png"), uieplug.enhance(scene(), "fusion")) > 45


@pytest.mark.parametrize(
    "words",
    [
        "enhance a.png --backend plain",
        "enhance a.png --backend torch",
        "enhance a.png --device cuda",
        "enhance a.png --method net.py:Net",
        "enhance a.png --method onnx --weights a.png",
        "profile --preset paper",
        "train --method mcfr --data . --out run",
        "label . -o labels",
        "export -o net.onnx",
    ],
)
def test_what_needs_torch_says_how_to_get_it(plain, here, words):
    save(here / "a.png")
    Path("net.py").write_text("from torch.nn import Identity as Net")
    (line,) = plain(*words.split(), status=2).stderr.splitlines()
    assert re.search(rf"needs torch.*install .*{re.escape(str(plain.python))} torch", line)
    assert files_in(here) == ["a.png", "net.py"]


@pytest.mark.parametrize("code", ["uieplug.ops", "uieplug.load().to_module()"])
def test_so_does_python(plain, code):
    last = plain.code(f"import uieplug; {code}", status=1).stderr.splitlines()[-1]
    assert "MissingLibraryError" in last and "the `torch` extra" in last


@pytest.mark.parametrize(
    ("name", "start", "library", "way_out"),
    [
        ("a.tif", b"II*\0", "tifffile", "install uieplug again"),
        ("a.ppm", b"P3 1 1 255 1 2 3", "cv2", "install uieplug again"),  # imported while decoding
        ("a.heic", b"\0\0\0\x18ftypheic", "pillow_heif", "the `heic` extra"),
        ("a.dng", b"II*\0", "rawpy", "the `raw` extra"),
    ],
)
def test_a_missing_library_is_not_blamed_on_the_file(here, name, start, library, way_out):
    plain = Plain(here / "env")
    (plain.packages / library).unlink(missing_ok=True)
    Path(name).write_bytes(start.ljust(64))
    said = plain("enhance", name, status=1).stderr
    assert library in said and way_out in said and "damaged" not in said
