"""A booktabs table: methods down, and each set's metrics as a group of columns."""

import unicodedata
from collections.abc import Sequence
from string import ascii_lowercase

from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers import tables
from uieplug.evaluation.writers.notes import table_notes
from uieplug.evaluation.writers.tables import Cell

Group = tuple[str, list[tuple[str, dict[str, Cell]]]]
"""A title over several columns, each with its heading and its cells by row."""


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
    "³": r"\textsuperscript{3}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "→": r"$\to$",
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
        text = PLACES[cell.place].format(escape(cell.mean.replace("-", "−")) or "--")
        spread, more = cell.spreads(intervals)
        text += rf"{{\scriptsize\,$\pm$\,{spread}}}" * bool(spread)
        text += rf"{{\scriptsize\,{more}}}" * bool(more)
        kind = "sequence" if all(each.tracker for each in sets) else "picture"
        pictures = f"{cell.unscored} {kind}{'s' * (cell.unscored > 1)}"
        return text + mark([f"without {pictures} that had no score"] * bool(cell.unscored))

    has_published, groups = any(each.published for each in sets), list[Group]()
    for each in sets:
        if each.published:
            printed = [
                (escape(title), {key: Cell(figure) for key, figure in figures.items()})
                for title, figures in tables.published_columns(each)
            ]
            groups.append((f"Published: {each.published.source}", printed))
        ours = [
            (
                f"{escape(metric.name.upper())}\\,{ARROWS[metric.better]}",
                tables.column(each, metric),
            )
            for metric in each.metrics
        ]
        groups.append(("Ours: " * has_published + each.name, ours))
    costs = [
        (title, {key: Cell(text) for key, text in cells.items()})
        for title, cells in tables.costs(sets).items()
    ]
    groups.append(("Ours: costs" * has_published, costs))
    columns = [column for _, its in groups for column in its]
    body = [
        [
            escape(label) + _citation(sets, key) + mark(tables.caveats(sets, key)),
            *(written(cells.get(key, Cell())) for _, cells in columns),
        ]
        for key, label in tables.table_labels(sets).items()
    ]
    titles, rules, first = [""], [], 2
    for title, its in groups:
        if title and its:
            titles.append(rf"\multicolumn{{{len(its)}}}{{c}}{{{escape(title)}}}")
            rules.append(rf"\cmidrule(lr){{{first}-{first + len(its) - 1}}}")
        else:
            titles += [""] * len(its)
        first += len(its)
    notes = table_notes(sets, intervals)
    if used := ", ".join({metric.name: None for each in sets for metric in each.metrics}):
        notes.append(f"Metrics: {used}. The best is bold, the second underlined.")
    count = 1 + len(columns)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            *(f"% {' '.join(line.split())}" for line in notes),
            rf"\begin{{tabular}}{{l{'r' * (count - 1)}}}",
            r"\toprule",
            _row(titles),
            " ".join(rules),
            _row(["Method", *(title for title, _ in columns)]),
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
    keys = next((entry.facts.get("cite") for entry in tables.entries_of(sets, key)), None)
    return rf"~\cite{{{keys}}}" if keys else ""


def _footnote(letter: str, text: str, columns: int) -> str:
    note = rf"\footnotesize\textsuperscript{{{letter}}}{escape(text)}"
    return _row([rf"\multicolumn{{{columns}}}{{l}}{{{note}}}"])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
