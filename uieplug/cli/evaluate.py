import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click
from click.core import ParameterSource
from rich.table import Table

from uieplug.cli import options
from uieplug.cli.help import Grouped
from uieplug.cli.shell import beside, printable, say
from uieplug.cli.terminal.bars import progress_bar
from uieplug.cli.terminal.consoles import out, show_table
from uieplug.cli.train import reporting_steps
from uieplug.errors import FileError, UsageError
from uieplug.media.folders import real
from uieplug.output_file import OutputFile

if TYPE_CHECKING:
    from uieplug.evaluation.results import Evaluation

IN_OUT = {"json": "scores.json", "markdown": "table.md", "latex": "table.tex"}


@click.command(
    cls=Grouped,
    headings={
        "--reference": "What to score",
        "--check": "A paper's table",
        "--out": "Outputs",
        "--preset": "The methods",
        "--backend": "Running",
    },
)
@click.argument("data", metavar="DIR...", nargs=-1)
@click.option(
    "--reference",
    multiple=True,
    metavar="DIR",
    help="The references, if DIR holds the raw pictures alone. One for each DIR.",
)
@click.option(
    "--config",
    type=options.EXISTING_FILE,
    metavar="FILE.toml",
    help="Names sets and rows, each with its own settings.",
)
@options.methods
@options.key_values(
    "--results", "results", "Score a folder that another program made.", metavar="NAME=DIR"
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Repeatable; NAME may be FILE.py:name.  [default: all that apply]",
)
@click.option("--size", metavar=options.SIZE, help="Score every picture at this size.")
@click.option(
    "--resize",
    type=click.Choice(["before", "after"]),
    help="Whether --size comes before enhancing or after.  [default: before]",
)
@click.option(
    "--from",
    "saved",
    multiple=True,
    type=options.EXISTING_FILE,
    metavar="FILE.json",
    help="Repeatable; start from what --json wrote, and score only what that lacks.",
)
@click.option("--check", is_flag=True, help="Only say which data and weights the config lacks.")
@click.option("--train", is_flag=True, help="First train the config's rows that still need it.")
@click.option(
    "--steps", type=click.IntRange(1), help="With --train, stop each run there, as a trial."
)
@click.option(
    "--out",
    type=options.FOLDER,
    help="Gets table.md, table.tex and scores.json, from which a later run goes on.",
)
@click.option("--json", "json_file", type=options.FILE, help="Means, and every picture's scores.")
@click.option("--csv", "csv_file", type=options.FILE, help="Every picture's scores.")
@click.option("--markdown", type=options.FILE, help="A table of means.")
@click.option("--latex", type=options.FILE, help="A booktabs table of means.")
@click.option(
    "--intervals/--no-intervals", default=None, help="In those two tables.  [default: intervals]"
)
@click.option(
    "--figure",
    type=options.FILE,
    metavar="FILE.png|pdf",
    help="Pictures by methods, with zoomed crops and scores.",
)
@click.option(
    "--picture",
    "pictures",
    multiple=True,
    metavar="NAME[@X,Y]",
    help="Repeatable; one for the figure, and where from 0 to 1 to zoom in.",
)
@click.option("--report", type=options.FILE, help="One HTML file, with pictures and plots.")
@options.overwrite
@options.running
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    help="Pictures that a torch network takes at once.  [default: 16 on a GPU, else 1]",
)
@click.pass_context
def evaluate(
    ctx: click.Context,
    /,
    saved: tuple[Path, ...],
    check: bool,
    json_file: Path | None,
    csv_file: Path | None,
    markdown: Path | None,
    latex: Path | None,
    intervals: bool | None,
    figure: Path | None,
    report: Path | None,
    overwrite: bool,
    **study: Any,
) -> None:
    """Score methods on paired sets or plain folders. DIR@LIST takes only the names in LIST.

    The exit status is 1 if any picture or method could not be scored.

    \b
    Examples:
      uieplug evaluate pairs --method mcfr --method utr --size 256
      uieplug evaluate --config paper.toml --latex table.tex
      uieplug evaluate --config paper.toml --train --out table
    """
    if check:
        _check(study["config"], study["train"], study["steps"])
    paths = {"json": json_file, "csv": csv_file, "markdown": markdown, "latex": latex}
    paths |= {"html": report, "figure": figure}
    asked = [(kind, path) for kind, path in paths.items() if path]
    if folder := study["out"]:
        asked += [(kind, folder / name) for kind, name in IN_OUT.items()]
    outputs = [real(path) for _, path in asked]
    if len(set(outputs)) < len(outputs):
        raise UsageError("two of the outputs have the same name")
    for source in filter(None, (*saved, study["config"])):
        if real(source) in outputs:
            raise UsageError(f"{source} is an input, and is never replaced")
    from uieplug.evaluation import run
    from uieplug.evaluation.comparison import EARLIER, Comparison, figure_kind, need_report_extra
    from uieplug.evaluation.writers.notes import provenance

    files = [(kind, OutputFile(path, overwrite, EARLIER[kind])) for kind, path in asked]
    try:
        for _, file in files:
            file.check()
    except FileError as error:
        raise UsageError(error) from None
    if figure:
        figure_kind(figure)
    if report:
        need_report_extra("--report")
    choices = study.keys() - {"out"}
    is_given = [ctx.get_parameter_source(name) == ParameterSource.COMMANDLINE for name in choices]
    if saved and not (report or any(is_given)):
        scores = Comparison.read(*saved)
        scores.intervals = scores.intervals if intervals is None else intervals
    else:
        with progress_bar() as bar:
            scores = run.evaluate(
                **study,
                saved=saved,
                intervals=intervals,
                costs=bool(folder or json_file or markdown or latex or report),
                figure=bool(figure),
                report=bool(report),
                track=lambda items, name: bar.track(items, description=name),
                on_step=reporting_steps(bar, visible=False),
            )

    with beside(*paths.values()):
        for each in scores.sets:
            _show(each, titled=len(scores.sets) > 1)
            if each.published:
                _show_beside_published(each)
        for line in (*provenance(scores.sets, intervals=True), ""):
            out.print(printable(line), soft_wrap=True)
    has_failed = bool(scores.problems)
    for kind, file in files:
        try:
            file.write(scores.to_bytes(figure_kind(file.path) if kind == "figure" else kind))
            say(f"Wrote {file}")
        except (FileError, OSError) as error:  # the others still keep the scores
            say(f"Error: {error}")
            has_failed = True
    sys.exit(1 if has_failed else 0)


def _check(config: Path | None, train: bool, steps: int | None) -> NoReturn:
    from uieplug.evaluation.config import read_config
    from uieplug.evaluation.lacking import find_lacking

    if config is None:
        raise UsageError("--check needs a --config")
    lines = find_lacking(read_config(config), train, steps).lines
    for line in lines or [f"{config} lacks nothing"]:
        out.print(printable(line), soft_wrap=True)
    sys.exit(1 if lines else 0)


def _show_beside_published(evaluation: "Evaluation") -> None:
    from uieplug.evaluation.writers import tables

    columns = tables.titled_columns([evaluation], lambda cell: cell.mean, printable)
    titles = (printable(title).replace(" ", "\n", 1) for title, _ in columns)
    table = Table("Method", *titles, box=None)
    for key, label in tables.table_labels([evaluation]).items():
        name = printable(label) + " †" * bool(tables.caveats([evaluation], key))
        table.add_row(name, *(cells.get(key, "") for _, cells in columns))
    show_table(table)
    out.print()


def _show(evaluation: "Evaluation", titled: bool) -> None:
    from uieplug.evaluation.statistics import summaries
    from uieplug.evaluation.writers import tables

    table = Table("Metric", "Method", "Mean", "From the best", box=None)
    for metric in evaluation.metrics:
        heading = tables.heading(metric)
        for key, summary in summaries(evaluation, metric).items():
            label, mean = printable(evaluation.entries[key].label), tables.shown_mean(summary)
            mean += f" ({summary.unscored} unscored)" * bool(summary.unscored)
            table.add_row(heading, label, mean, tables.shown_difference(summary))
            heading = ""
    timed = [entry for entry in evaluation.entries.values() if entry.milliseconds]
    for index, entry in enumerate(timed):
        table.add_row(
            "" if index else "median ms", printable(entry.label), tables.shown_time(entry)
        )
    if titled:
        out.print(printable(evaluation.name), style="bold")
    show_table(table)
    out.print()
