"""The command line: the only code that prints. A command imports only what it uses."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module

import click

from uieplug import __version__
from uieplug.cli.shell import MainCommand, QuickExit

NAMES = (
    "studio",
    "enhance",
    "calibrate",
    "review",
    "live",
    "train",
    "label",
    "synth",
    "evaluate",
    "profile",
    "export",
    "plugins",
    "doctor",
)


class _Commands(Mapping[str, click.Command]):
    """Each is in the module of its name."""

    def __getitem__(self, name: str) -> click.Command:
        if name not in NAMES:
            raise KeyError(name)
        return getattr(import_module(f"uieplug.cli.{name}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


@click.group(
    cls=MainCommand, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="uieplug")
def main() -> None:
    """Give underwater photos and videos back their colour and contrast.

    Each command has its own --help.

    \b
    Examples:
      uieplug studio dive
      uieplug enhance dive -o enhanced
    """


def program() -> None:
    """`main` as a process of its own."""
    try:
        main(prog_name="uieplug")
    except QuickExit:
        os._exit(0)
