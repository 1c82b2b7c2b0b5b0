"""Every `sh` and `python` example in the manual is run, as a new user would run it."""

import os
import re
import sys
from pathlib import Path

import pytest

import uieplug
from tests.media.video.conftest import write_frames
from tests.support import ROOT, cli, paired_set, run, save, scene
from uieplug.testing import check_enhancer

pytestmark = pytest.mark.usefixtures("one_thread")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def links_of(page):
    return re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p, "(?:sh|python)")], ids=lambda p: p.name
)
def test_examples_run(tmp_path, page):
    for name in ("photo.jpg", "dive/1.jpg", "dive/2.png"):
        save(tmp_path / name, scene(300, 200))
    save(tmp_path / "clean/cup.png", scene(200, 200, water=None))
    write_frames(tmp_path / "clip.mp4", [scene()] * 10)
    for script in examples(page, "sh"):
        run("bash", "-ec", script, cwd=tmp_path, env=ON_PATH)
    for code in examples(page, "python"):
        run(sys.executable, "-c", code, cwd=tmp_path)


def test_links_lead_somewhere():
    links = [(page, *link) for page in (*PAGES, ROOT / "CHANGELOG.md") for link in links_of(page)]
    broken = []
    for page, path, anchor in links:
        target = page.parent / (path or page.name)
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append((page.name, path, anchor))
    assert links and broken == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / path for path, _ in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


def test_the_command_reference_is_current():
    assert (
        run(sys.executable, ROOT / "tools/command_reference.py").stdout
        == (ROOT / "docs/commands.md").read_text()
    )


def test_the_tutorial_shows_the_example_package():
    page, package = ROOT / "docs/plugins.md", ROOT / "plugins/uieplug-example"
    assert examples(page, "python")[0] == (package / "uieplug_example.py").read_text()
    assert examples(page, "toml") == [(package / "pyproject.toml").read_text()]


def test_the_tutorials_trainable_plugin_conforms_and_trains(tmp_path, add_plugin):
    module = {}
    exec(examples(ROOT / "docs/plugins.md", "python")[-1], module)
    add_plugin(*module["uieplug_enhancers"]())
    check_enhancer("matrix")
    pairs = paired_set(tmp_path / "pairs")
    cli("train", "--method", "matrix", "--data", pairs, "--out", tmp_path, "--steps", 2)
    assert uieplug.enhance(scene(), weights=tmp_path / "weights.safetensors").shape == scene().shape


def test_the_demo(tmp_path):
    said = run(sys.executable, ROOT / "tools/demo.py", tmp_path).stdout
    assert Path(said.partition(": ")[2].strip()).stat().st_size > 10_000
