import re
import shlex

import pytest

from tests.support import cli
from uieplug.cli import main
from uieplug.cli.help import Grouped

FOLDERS = "dive", "clean", "enhanced"
FILES = "photo.jpg", "edited.jpg", "chart.jpg", "paper.toml"


def help_of(*command):
    return cli(*command, "--help").stdout


def groups_of(command):
    """Each heading with its options' long names."""
    sections = re.findall(r"^(\S.*):\n((?:  .*\n)+)", help_of(command), re.MULTILINE)
    return {
        heading: re.findall(r"^  (?:-\w, )?(--[\w-]+)", rows, re.MULTILINE)
        for heading, rows in sections
    }


@pytest.mark.parametrize("command", [[], *([name] for name in main.commands)], ids=" ".join)
def test_every_help_has_examples_that_the_command_accepts(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FOLDERS:
        (tmp_path / name).mkdir()
    for name in FILES:
        (tmp_path / name).touch()
    examples = re.findall(r"^    uieplug (.*)", help_of(*command), re.MULTILINE)
    assert examples
    for name, *words in map(shlex.split, examples):
        assert command in ([], [name])
        assert main.commands[name].make_context(name, words).args == []


@pytest.mark.parametrize("name", ["enhance", "live", "evaluate"])
def test_grouped_help_shows_every_heading_and_each_option_once(name):
    command, groups = main.commands[name], groups_of(name)
    assert isinstance(command, Grouped)
    assert {options[0]: heading for heading, options in groups.items()} == command.headings
    declared = [each.opts[-1] for each in command.params if each.param_type_name == "option"]
    assert [option for options in groups.values() for option in options] == [*declared, "--help"]


def test_the_options_of_enhance_are_where_a_user_would_look():
    groups = groups_of("enhance")
    assert "--sample" in groups["Results"]
    assert "--strip-metadata" in groups["Sharing"]
    assert "--start" in groups["Clips"]
    assert "--warmth" in groups["Your own adjustments (the Grade, finishing and cropping)"]
    assert "--strength" in groups["The method"]
    assert "--scheduler" in groups["Running"]
