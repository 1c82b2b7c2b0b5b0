"""Every picture's scores as CSV."""

import csv
import io
import re
from collections.abc import Sequence

from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers.notes import changed_options

FACTS = "preset", "weights", "working_size", "strength"


def to_csv(sets: Sequence[Evaluation]) -> str:
    metrics = list({metric.name: None for each in sets for metric in each.metrics})
    writer = csv.writer(file := io.StringIO())
    last = "set", "caveats", "options", "seed"
    writer.writerow(["method", "image", *metrics, "size", *FACTS, *last])
    for each in sets:
        for key, entry in each.entries.items():
            for number, run in enumerate(entry.runs):
                settings = (
                    each.size.written if each.size else "own",
                    *map((entry.facts | run.facts).get, FACTS),
                    each.name,
                    "; ".join(run.caveats),
                    "; ".join(changed_options(entry)),
                    number if entry.seeds else None,
                )
                for name, scores in run.images.items():
                    writer.writerow(map(_inert, (key, name, *map(scores.get, metrics), *settings)))
    return file.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run some text as a formula."""
    is_formula = isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
    return f"'{value}" if is_formula else value
