"""The command line: the only code that prints. Commands import torch once they run, not before."""

import click

from uieplug import __version__
from uieplug.cli import doctor, plugins, synth, train
from uieplug.cli.shell import Program


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="uieplug")
def main() -> None:
    """Give underwater photos and videos back their colour and contrast."""


for command in (train.train, synth.synth, plugins.plugins, doctor.doctor):
    main.add_command(command)
