"""A Markdown table: methods down and metrics across, as in the papers."""

import re
from collections.abc import Sequence

from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers import tables
from uieplug.evaluation.writers.notes import table_notes
from uieplug.evaluation.writers.tables import Cell


def to_markdown(sets: Sequence[Evaluation], intervals: bool) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_|<>\[\]&#$~]", r"\\\g<0>", " ".join(text.split()))

    def written(cell: Cell) -> str:
        spread, more = cell.spreads(intervals)
        text = (cell.mean or "none") + f" ± {spread}" * bool(spread) + f" {more}" * bool(more)
        stars = ("", "**", "*")[cell.place]
        return f"{stars}{text}{stars}" + f" ({cell.unscored} unscored)" * bool(cell.unscored)

    columns = tables.titled_columns(sets, written, escape)
    rows = [["Method", *(escape(title) for title, _ in columns)], ["---"] * (len(columns) + 1)]
    for key, label in tables.table_labels(sets).items():
        name = escape(label) + " †" * bool(tables.caveats(sets, key))
        rows.append([name, *(cells.get(key, "") for _, cells in columns)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join(
        [*lines, "", *(f"- {escape(line)}" for line in table_notes(sets, intervals)), ""]
    )
