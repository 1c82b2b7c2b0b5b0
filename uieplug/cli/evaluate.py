import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource
from rich.table import Table

from uieplug.cli import options
from uieplug.cli.help import Grouped
from uieplug.cli.shell import beside, printable, say
from uieplug.cli.terminal.bars import progress_bar
from uieplug.cli.terminal.consoles import out, show_table
from uieplug.errors import FileError, UsageError
from uieplug.media.folders import real
from uieplug.output_file import OutputFile

if TYPE_CHECKING:
    from uieplug.evaluation.results import Evaluation


@click.command(
    cls=Grouped,
    headings={
        "--reference": "What to score",
        "--json": "Outputs",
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
    """
    paths = {"json": json_file, "csv": csv_file, "markdown": markdown, "latex": latex}
    paths |= {"html": report, "figure": figure}
    outputs = [real(path) for path in paths.values() if path]
    if len(set(outputs)) < len(outputs):
        raise UsageError("two of the outputs have the same name")
    for source in filter(None, (*saved, study["config"])):
        if real(source) in outputs:
            raise UsageError(f"{source} is an input, and is never replaced")
    from uieplug.evaluation import run
    from uieplug.evaluation.comparison import EARLIER, Comparison, figure_kind, need_report_extra
    from uieplug.evaluation.writers.notes import provenance

    files = {kind: OutputFile(p, overwrite, EARLIER[kind]) for kind, p in paths.items() if p}
    try:
        for file in files.values():
            file.check()
    except FileError as error:
        raise UsageError(error) from None
    if figure:
        figure_kind(figure)
    if report:
        need_report_extra("--report")
    is_given = [ctx.get_parameter_source(name) == ParameterSource.COMMANDLINE for name in study]
    if saved and not (report or any(is_given)):
        scores = Comparison.read(*saved)
        scores.intervals = scores.intervals if intervals is None else intervals
    else:
        with progress_bar() as bar:
            scores = run.evaluate(
                **study,
                saved=saved,
                intervals=intervals,
                costs=bool(json_file or markdown or latex or report),
                figure=bool(figure),
                report=bool(report),
                track=lambda items, name: bar.track(items, description=name),
            )

    with beside(*paths.values()):
        for each in scores.sets:
            _show(each, titled=len(scores.sets) > 1)
        for line in (*provenance(scores.sets, intervals=True), ""):
            out.print(printable(line), soft_wrap=True)
    has_failed = bool(scores.problems)
    for kind, file in files.items():
        try:
            file.write(scores.to_bytes(figure_kind(file.path) if kind == "figure" else kind))
            say(f"Wrote {file}")
        except (FileError, OSError) as error:  # the others still keep the scores
            say(f"Error: {error}")
            has_failed = True
    sys.exit(1 if has_failed else 0)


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
