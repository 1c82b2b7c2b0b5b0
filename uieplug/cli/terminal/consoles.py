"""Output through rich, which takes a tenth of a photo's time to import."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

# Markup is off everywhere, so that a file called "[red].jpg" is shown as just that.
out = Console(markup=False, highlight=False, emoji=False)
# While something is live on it, lines for standard error pass through it, and must stay whole.
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def show_table(table: Table) -> None:
    """At its full width even on a narrow terminal: a figure that is cut short is of no use."""
    table.width = out.measure(table, options=out.options.update_width(1000)).maximum
    out.print(table, crop=False, width=None, soft_wrap=True)


def new_progress() -> Progress:
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    note = TextColumn("{task.description}", markup=False)
    return Progress(*columns, note, console=err, transient=True)
