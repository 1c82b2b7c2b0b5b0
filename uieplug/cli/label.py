import sys
from pathlib import Path

import click

from uieplug.cli import options
from uieplug.cli.shell import say
from uieplug.cli.terminal.bars import progress_bar
from uieplug.errors import FileError


@click.command()
@click.argument("data", nargs=-1, required=True, metavar="DIR...")
@click.option("-o", "--out", required=True, type=options.FOLDER, help="Gets the labels.")
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A copy of facebook/dinov2-small's model.safetensors.  [default: downloaded]",
)
@options.machine
def label(
    data: tuple[str, ...], out: Path, weights: Path | None, device: str, threads: int | None
) -> None:
    """Label photos with their open water and distances.

    A large network, the teacher, does this once for `train --labels`. Photos that have a label in
    the folder already are passed over.

    \b
    Example:
      uieplug label dives -o labels
    """
    from uieplug.pipeline.devices import choose_device
    from uieplug.runtime.threads import use as use_threads
    from uieplug.training.labelling import Labeller

    use_threads(threads)
    labeller = Labeller(data, out, choose_device(device), weights)
    lacking, failures = labeller.lacking(), 0
    if lacking:
        labeller.teacher  # noqa: B018 - if it cannot be had, that is said once
    with progress_bar() as bar:
        for photo in bar.track(lacking, description=""):
            try:
                labeller.label(photo)
            except FileError as error:
                say(error)
                failures += 1
    earlier = len(labeller.photos) - len(lacking)
    say(f"Wrote {len(lacking) - failures} labels to {out}; {earlier} were there already")
    sys.exit(1 if failures else 0)
