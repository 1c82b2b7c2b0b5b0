import sys
from pathlib import Path

import click

from uieplug.cli import options
from uieplug.cli.shell import Several, TakesSeveral, say
from uieplug.cli.terminal.bars import progress_bar
from uieplug.data.jerlov import WATER_TYPES
from uieplug.errors import FileError


@click.command(cls=TakesSeveral)
@click.argument("clean_dir", type=options.EXISTING_FOLDER)
@click.option("-o", "--out", required=True, type=options.FOLDER, help="Gets raw/ and reference/.")
@click.option(
    "--depth",
    type=options.EXISTING_FOLDER,
    help="Maps named like the photos, in which bright is near and 0 unknown.",
)
@click.option(
    "--water",
    cls=Several,
    type=click.Choice(list(WATER_TYPES), case_sensitive=False),
    metavar="TYPE...",
    help=f"Jerlov types: {', '.join(WATER_TYPES)}.  [default: all]",
)
@click.option("--count", type=click.IntRange(1), help="Photos for each type.  [default: all]")
@options.seed
@click.option("--overwrite", is_flag=True, help="Replace pairs that are there already.")
def synth(
    clean_dir: Path,
    out: Path,
    depth: Path | None,
    water: tuple[str, ...],
    count: int | None,
    seed: int,
    overwrite: bool,
) -> None:
    """Make a paired set from clean photos and simulated water.

    \b
    Example:
      uieplug synth clean -o pairs --water II 3
    """
    from uieplug.data.synth import plan_dives

    dives = plan_dives(clean_dir, out, depth, water or list(WATER_TYPES), count, seed)
    failures: list[str] = []
    with progress_bar() as bar:
        for dive in bar.track(dives, description=""):
            try:
                dive.write(out, seed, overwrite)
            except FileError as error:
                if str(error) not in failures:
                    say(error)
                failures.append(str(error))
    say(f"Wrote {len(dives) - len(failures)} of {len(dives)} pairs to {out}")
    sys.exit(1 if failures else 0)
