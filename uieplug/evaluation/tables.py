"""An evaluation as JSON, CSV, Markdown and LaTeX. Names stay plain text in all of them."""

import csv
import io
import json
import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from uieplug import __version__
from uieplug.evaluation.scoring import Evaluation, MethodScores
from uieplug.evaluation.statistics import Estimate, Standing, median_time, standings

ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0"}
LATEX_ARROWS = {"higher": r"$\uparrow$", "lower": r"$\downarrow$", "zero": r"$\to 0$"}
LATEX_SYMBOLS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
}
LATEX_SYMBOLS |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
    "[": "{[}",
    "*": "{*}",
}


def shown(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return "none"
    digits = 1 if abs(estimate.mean) >= 100 else 2 if abs(estimate.mean) >= 10 else 3
    margin = "" if estimate.margin is None else f" ± {estimate.margin:.{digits}f}"
    return f"{estimate.mean:{sign}.{digits}f}{margin}"


def cell(standing: Standing) -> str:
    return shown(standing.estimate) + (
        f" ({standing.unscored} unscored)" if standing.unscored else ""
    )


def shown_time(entry: MethodScores) -> str:
    time = median_time(entry)
    return "" if time is None else f"{time:.1f}"


def provenance(evaluation: Evaluation) -> list[str]:
    """What a reader needs in order to know what was measured."""
    size = f"{evaluation.size}×{evaluation.size}" if evaluation.size else "their own size"
    count = max(len(entry.images) for entry in evaluation.entries.values())
    lines = [
        f"{count} pictures of {evaluation.data} at {size}; "
        f"means with 95% intervals; uieplug {__version__}."
    ]
    for entry in evaluation.entries.values():
        facts = entry.facts
        if "working_size" not in facts:
            lines.append(f"{entry.label}: {facts['method']}.")
            continue
        weights = f"weights {facts['weights']}" if facts["weights"] else "no weights"
        working = f"working size {facts['working_size'] or 'native'}"
        lines.append(f"{entry.label}: {weights}, {working}, strength {facts['strength']:g}.")
    return lines + [f"{len(evaluation.problems)} problems left scores out."] * bool(
        evaluation.problems
    )


def to_json(evaluation: Evaluation) -> str:
    by_metric = {metric.name: standings(evaluation, metric) for metric in evaluation.metrics}

    def method(key: str, entry: MethodScores) -> dict[str, Any]:
        own = {name: table[key] for name, table in by_metric.items()}
        return {
            "label": entry.label,
            **entry.facts,
            "median_ms": median_time(entry),
            "mean": {name: s.estimate and s.estimate.mean for name, s in own.items()},
            "margin_95": {name: s.estimate and s.estimate.margin for name, s in own.items()},
            "difference_from_best": {
                name: s.difference and asdict(s.difference) for name, s in own.items()
            },
            "unscored": {name: s.unscored for name, s in own.items()},
            "images": entry.images,
        }

    document = {
        "uieplug": __version__,
        "data": evaluation.data,
        "size": evaluation.size,
        "metrics": list(by_metric),
        "methods": {key: method(key, entry) for key, entry in evaluation.entries.items()},
        "problems": evaluation.problems,
    }
    return json.dumps(document, indent=2)


def to_csv(evaluation: Evaluation) -> str:
    def text(value: object) -> object:  # a spreadsheet would run it as a formula
        return (
            f"'{value}"
            if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value)
            else value
        )

    facts, file = ("preset", "weights", "working_size", "strength"), io.StringIO()
    writer = csv.writer(file)
    writer.writerow(
        ["method", "image", *(metric.name for metric in evaluation.metrics), "size", *facts]
    )
    for key, entry in evaluation.entries.items():
        for name, scores in entry.images.items():
            row = (
                key,
                name,
                *scores.values(),
                evaluation.size or "own",
                *map(entry.facts.get, facts),
            )
            writer.writerow(map(text, row))
    return file.getvalue()


def to_markdown(evaluation: Evaluation) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_|<>\[\]&#$~]", r"\\\g<0>", " ".join(text.split()))

    header, *rows = _grid(evaluation, escape, ARROWS, "**{}**")
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([*lines, "", *(f"- {escape(line)}" for line in provenance(evaluation)), ""])


def to_latex(evaluation: Evaluation) -> str:
    def escape(text: str) -> str:
        return "".join(
            f"\\{c}" if c in "&%$#_{}" else LATEX_SYMBOLS.get(c, c) for c in " ".join(text.split())
        )

    header, *rows = (
        " & ".join(row) + r" \\"
        for row in _grid(evaluation, escape, LATEX_ARROWS, r"\textbf{{{}}}")
    )
    start = r"\begin{tabular}{l" + "r" * (len(evaluation.metrics) + 1) + "}"
    comments = (f"% {escape(line)}" for line in provenance(evaluation))
    return "\n".join(
        [*comments, start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    )


def _grid(
    evaluation: Evaluation, escape: Callable[[str], str], arrows: dict[str, str], bold: str
) -> list[list[str]]:
    """Methods down and metrics across, as in the papers."""
    columns = [standings(evaluation, metric) for metric in evaluation.metrics]
    grid = [["Method", *(f"{escape(m.name)} {arrows[m.better]}" for m in evaluation.metrics), "ms"]]
    for key, entry in evaluation.entries.items():
        cells = (
            (bold if c[key].is_best and len(c) > 1 else "{}").format(escape(cell(c[key])))
            for c in columns
        )
        grid.append([escape(entry.label), *cells, shown_time(entry)])
    return grid
