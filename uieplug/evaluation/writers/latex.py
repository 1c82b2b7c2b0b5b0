"""A booktabs table: methods down, and each set's metrics as a group of columns."""

import unicodedata
from collections.abc import Sequence
from string import ascii_lowercase

from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers import tables
from uieplug.evaluation.writers.notes import table_notes
from uieplug.evaluation.writers.tables import Cell


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


ARROWS = {"higher": r"$\uparrow$", "lower": r"$\downarrow$", "zero": r"$\to 0$", "unknown": ""}
PLACES = "{}", r"\textbf{{{}}}", r"\underline{{{}}}"
SYMBOLS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
    "[": "{[}",
    "*": "{*}",
    "⁺": r"\textsuperscript{+}",
    "−": "$-$",
    "✓": r"$\surd$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # pdflatex stops at a Greek letter, and ablations are named with them.
    **{letter: f"$\\{_greek_name(letter)}$" for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"},
}


def to_latex(sets: Sequence[Evaluation], intervals: bool) -> str:
    footnotes: dict[str, str] = {}

    def mark(texts: Sequence[str]) -> str:
        for text in texts:
            repeats, letter = divmod(len(footnotes), len(ascii_lowercase))
            footnotes.setdefault(text, ascii_lowercase[letter] * (repeats + 1))
        return rf"\textsuperscript{{{','.join(map(footnotes.__getitem__, texts))}}}" * bool(texts)

    def written(cell: Cell) -> str:
        text = PLACES[cell.place].format(cell.mean.replace("-", "$-$") or "--")
        spread, more = cell.spreads(intervals)
        text += rf"{{\scriptsize\,$\pm$\,{spread}}}" * bool(spread)
        text += rf"{{\scriptsize\,{more}}}" * bool(more)
        pictures = f"{cell.unscored} picture{'s' * (cell.unscored > 1)}"
        return text + mark([f"without {pictures} that had no score"] * bool(cell.unscored))

    metrics = [(each, metric) for each in sets for metric in each.metrics]
    columns, costs = [tables.column(*pair) for pair in metrics], tables.costs(sets)
    body = [
        [
            escape(label) + _citation(sets, key) + mark(tables.caveats(sets, key)),
            *(written(cells.get(key, Cell())) for cells in columns),
            *(cells.get(key) or "--" for cells in costs.values()),
        ]
        for key, label in tables.labels(sets).items()
    ]
    groups, rules, first = [""], [], 2
    for each in sets:
        groups.append(rf"\multicolumn{{{len(each.metrics)}}}{{c}}{{{escape(each.name)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + len(each.metrics) - 1}}}")
        first += len(each.metrics)
    names = [f"{escape(metric.name.upper())}\\,{ARROWS[metric.better]}" for _, metric in metrics]
    used = ", ".join({metric.name: None for _, metric in metrics})
    legend = f"Metrics: {used}. The best is bold, the second underlined."
    count = 1 + len(columns) + len(costs)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            *(f"% {' '.join(line.split())}" for line in (*table_notes(sets, intervals), legend)),
            rf"\begin{{tabular}}{{l{'r' * (count - 1)}}}",
            r"\toprule",
            _row(groups + [""] * len(costs)),
            " ".join(rules),
            _row(["Method", *names, *costs]),
            r"\midrule",
            *map(_row, body),
            r"\bottomrule",
            *(_footnote(letter, text, count) for text, letter in footnotes.items()),
            r"\end{tabular}",
            "",
        ]
    )


def escape(text: str) -> str:
    return "".join(SYMBOLS.get(character, character) for character in " ".join(text.split()))


def _citation(sets: Sequence[Evaluation], key: str) -> str:
    keys = tables.entries_of(sets, key)[0].facts.get("cite")
    return rf"~\cite{{{keys}}}" if keys else ""


def _footnote(letter: str, text: str, columns: int) -> str:
    note = rf"\footnotesize\textsuperscript{{{letter}}}{escape(text)}"
    return _row([rf"\multicolumn{{{columns}}}{{l}}{{{note}}}"])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
