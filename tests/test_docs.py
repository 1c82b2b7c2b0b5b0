"""Every `sh` and `python` example in the manual is run, as a new user would run it.

A block whose first line names a file, as `# net.py` does, is saved under that name instead. A
`console` block needs a set-up of its own, so another test runs it. Commands in `text` blocks need
a camera, a cluster or a data set, and are only checked against the commands' options.
"""

import inspect
import os
import re
import shlex
import sys
from pathlib import Path

import click
import pytest

import uieplug
from tests.media.video.conftest import write_frames
from tests.support import ROOT, cli, paired_set, pixels_of, run, save, scene
from uieplug.cli import main
from uieplug.plugin import Batch, Source
from uieplug.testing import check_enhancer

pytestmark = pytest.mark.usefixtures("one_thread")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FILE_NAME = re.compile(r"# (\w+\.(?:py|toml))\n")
AS_ON_A_TERMINAL = {"PYTHONIOENCODING": "utf-8"}  # a pipe on Windows has a code page
ON_PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_of(page):
    return [shlex.split(line)[1:] for line in "".join(examples(page, "console")).splitlines()]


def links_of(page):
    return re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, id=p.name, marks=[pytest.mark.posix("bash")] if examples(p, "sh") else [])
        for p in PAGES
        if examples(p, "(?:sh|python)")
    ],
)
def test_examples_run(tmp_path, page):
    for name in ("photo.jpg", "dive/1.jpg", "dive/2.png"):
        save(tmp_path / name, scene(300, 200))
    save(tmp_path / "clean/cup.png", scene(200, 200, water=None))
    write_frames(tmp_path / "clip.mp4", [scene()] * 10)
    for text in examples(page, "(?:python|toml)"):
        if name := FILE_NAME.match(text):
            (tmp_path / name[1]).write_text(text)
    for script in examples(page, "sh"):
        run("bash", "-ec", script, cwd=tmp_path, env=ON_PATH)
    for code in examples(page, "python"):
        if not FILE_NAME.match(code):
            (tmp_path / "example.py").write_text(code)
            run(sys.executable, "example.py", cwd=tmp_path, env=AS_ON_A_TERMINAL)


def test_commands_that_cannot_run_here_use_options_that_exist():
    blocks = "".join(text for page in PAGES for text in examples(page, "text")).replace("\\\n", "")
    lines = re.findall(
        r"^(?:\$ |torchrun .* -m |python3 -m )?uieplug (\w[^|\n]*)", blocks, re.MULTILINE
    )
    assert len(lines) > 10
    for name, *words in (shlex.split(line, comments=True) for line in lines):
        command = main.commands[name]
        command.make_parser(click.Context(command)).parse_args(words)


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
        run(sys.executable, ROOT / "tools/command_reference.py", env=AS_ON_A_TERMINAL).stdout
        == (ROOT / "docs/commands.md").read_text()
    )


def test_the_tutorial_shows_the_example_package():
    page, package = ROOT / "docs/plugins.md", ROOT / "plugins/uieplug-example"
    assert examples(page, "python")[0] == (package / "uieplug_example.py").read_text()
    assert examples(page, "toml") == [(package / "pyproject.toml").read_text()]


def test_the_tutorials_trainable_plugin_conforms_and_trains(here, add_plugin):
    module = {}
    exec(examples(ROOT / "docs/plugins.md", "python")[-1], module)
    add_plugin(*module["uieplug_enhancers"]())
    check_enhancer("matrix")
    paired_set(Path("pairs")), save(Path("photo.jpg"))
    training, enhancing = commands_of(ROOT / "docs/plugins.md")
    cli(*training, "--steps", 2), cli(*enhancing)
    assert pixels_of("matrix.jpg").shape == scene().shape


def test_the_papers_config_and_the_export(here):
    page = ROOT / "docs/evaluation.md"
    (config,) = examples(page, "toml")
    Path("paper.toml").write_text(config.replace("size = 256", "size = 32"))
    paired_set(Path("lsui/test"), 2), paired_set(Path("u45"), 2), save(Path("photo.jpg"))
    for words in commands_of(page):  # a network takes a minute to export
        cli(*("balance" if word == "mcfr" else word for word in words))
    assert Path("table.tex").read_text().count(r"\pm") > 20 and Path("figure.png").exists()


def test_the_wrapped_network(here):
    Path("wrapped.py").write_text(*examples(ROOT / "docs/authors-code.md", "python"))
    Path("model.py").write_text(
        "import torch\nclass Net(torch.nn.Module):\n  def forward(self, x, depth): return x + 9"
    )
    assert (uieplug.enhance(scene() // 2, "wrapped.py:Wrapped") == scene() // 2 + 9).all()


@pytest.mark.parametrize("package", [uieplug.ops, uieplug.losses], ids=["ops", "losses"])
def test_every_operator_and_loss_is_listed_with_its_arguments(package):
    page = (ROOT / "docs/operators.md").read_text()
    for name in sorted({*package.__all__} - {"BACKENDS", "ChannelNorm"}):  # that is torch's own
        (listed,) = re.findall(rf"^\| `{name}\((.*?)\)`", page, re.MULTILINE)
        arguments = [word.partition("=")[0] for word in listed.split(", ") if word != "*"]
        assert arguments == list(inspect.signature(getattr(package, name)).parameters), name


def test_every_field_of_a_batch_is_listed():
    page = (ROOT / "docs/recipes.md").read_text()
    assert all(f"| `{name}` |" in page for name in (*Batch._fields, *Source.__members__))


def test_the_demo(tmp_path):
    said = run(sys.executable, ROOT / "tools/demo.py", tmp_path).stdout
    assert Path(said.partition(": ")[2].strip()).stat().st_size > 10_000
