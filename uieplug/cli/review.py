from collections import Counter
from pathlib import Path

import click

from uieplug.cli import options
from uieplug.cli.shell import say
from uieplug.cli.terminal.bars import progress_bar
from uieplug.output_file import OutputFile


@click.command()
@click.argument("out", type=options.EXISTING_FOLDER)
@click.option(
    "--report", type=options.FILE, metavar="F.html", help="A page that shows the flagged results."
)
@click.option("--csv", type=options.FILE, metavar="F", help="A table with a row for each result.")
@options.overwrite
def review(out: Path, report: Path | None, csv: Path | None, overwrite: bool) -> None:
    """Find the doubtful results in an output folder.

    It flags those that are dark, clipped, flat, blurred, off colour, unchanged or unlike their
    neighbours, the worst first. Without options it writes review.html and review.csv into OUT.

    \b
    Example:
      uieplug review enhanced
    """
    from uieplug.media.folders import real
    from uieplug.review import run
    from uieplug.review.findings import flagged

    if report and csv and real(report) == real(csv):
        raise click.UsageError("--report and --csv name the same file")
    if not (report or csv):
        report, csv = out / "review.html", out / "review.csv"
    with progress_bar() as bar:
        findings = run.review(out, report, csv, overwrite, bar.track)
    counts = Counter(flag for finding in findings for flag in finding.flags)
    kinds = ", ".join(f"{count} {flag}" for flag, count in counts.most_common())
    say(f"Wrote {' and '.join(str(OutputFile(path)) for path in (report, csv) if path)}")
    say(f"{out}: {len(flagged(findings))} of {len(findings)} flagged{kinds and f' ({kinds})'}")
