"""The command line: the only code that prints. Commands import torch once they run, not before."""

import click

from uieplug import __version__
from uieplug.cli import doctor, enhance, evaluate, export, live, plugins, profile, synth, train
from uieplug.cli.shell import Program


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="uieplug")
def main() -> None:
    """Give underwater photos and videos back their colour and contrast."""


for module in (enhance, live, train, synth, evaluate, profile, export, plugins, doctor):
    main.add_command(getattr(module, module.__name__.rpartition(".")[2]))
