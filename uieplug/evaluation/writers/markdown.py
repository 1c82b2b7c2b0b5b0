"""A Markdown table: methods down and metrics across, as in the papers."""

import re
from collections.abc import Sequence

from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers.notes import table_notes
from uieplug.evaluation.writers.tables import Cell, caveats, column, costs, heading, labels


def to_markdown(sets: Sequence[Evaluation], intervals: bool) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_|<>\[\]&#$~]", r"\\\g<0>", " ".join(text.split()))

    def written(cell: Cell) -> str:
        spread, more = cell.spreads(intervals)
        text = (cell.mean or "none") + f" ± {spread}" * bool(spread) + f" {more}" * bool(more)
        stars = ("", "**", "*")[cell.place]
        return f"{stars}{text}{stars}" + f" ({cell.unscored} unscored)" * bool(cell.unscored)

    columns = [
        (
            escape(f"{each.name} " * (len(sets) > 1) + heading(metric)),
            {key: written(cell) for key, cell in column(each, metric).items()},
        )
        for each in sets
        for metric in each.metrics
    ] + list(costs(sets).items())
    rows = [["Method", *(title for title, _ in columns)], ["---"] * (len(columns) + 1)]
    for key, label in labels(sets).items():
        name = escape(label) + " †" * bool(caveats(sets, key))
        rows.append([name, *(cells.get(key, "") for _, cells in columns)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join(
        [*lines, "", *(f"- {escape(line)}" for line in table_notes(sets, intervals)), ""]
    )
