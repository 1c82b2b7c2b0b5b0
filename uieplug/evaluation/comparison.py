"""The scores of one run, and all that can be made of them."""

import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from uieplug.errors import UsageError
from uieplug.evaluation import saved
from uieplug.evaluation.gallery import Gallery
from uieplug.evaluation.merging import merge
from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers import latex, markdown, spreadsheet
from uieplug.extras import EXTRAS, require
from uieplug.output_file import STANDARD_OUTPUT, OutputFile

FIGURE_MARK = "uieplug evaluate --figure"
EARLIER = {
    "json": ("an earlier file of scores", rb'\{\s*"uieplug": "'),
    "csv": (
        "an earlier table of scores",
        rb"method,image,[^\n]*size,preset,weights,working_size,strength"
        rb"(,set,caveats(,options,seed)?)?\r?\n",
    ),
    # Notes or a paper may hold such a table, with more before it or behind it.
    "markdown": (
        "an earlier table",
        rb"(?=\| Method \|.*; uieplug \d)(\|[^\n]*\n)+\s*(- [^\n]*\n)+\s*\Z",
    ),
    "latex": ("an earlier table", rb"% Needs \\usepackage\{booktabs\}(?!.*\\(caption|section))"),
    "html": ("an earlier report", rb"<!doctype html>.{,400}<title>uieplug: "),
    "figure": ("an earlier figure", b".*?" + FIGURE_MARK.encode()),
}
"""How a file that uieplug wrote is known, and so may be replaced."""


@dataclass
class Comparison:
    sets: list[Evaluation]
    intervals: bool = True
    """Whether the LaTeX and Markdown tables show them."""
    galleries: dict[str, Gallery] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str | PathLike[str], *more: str | PathLike[str]) -> Self:
        """From what `--json` wrote. Several files are merged, by their sets' names."""
        sets, intervals = saved.read(Path(path))
        for other in map(Path, more):
            merge(sets, saved.read(other)[0], other)
        return cls(sets, intervals)

    @property
    def problems(self) -> list[str]:
        return [problem for each in self.sets for problem in each.problems]

    def to_dict(self) -> dict[str, Any]:
        return saved.to_dict(self.sets, self.intervals)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def to_csv(self) -> str:
        return spreadsheet.to_csv(self.sets)

    def to_markdown(self) -> str:
        return markdown.to_markdown(self.sets, self.intervals)

    def to_latex(self) -> str:
        return latex.to_latex(self.sets, self.intervals)

    def to_html(self) -> str:
        need_report_extra("a report")
        if not self.galleries:
            raise UsageError(
                "a report needs the pictures, so ask for it in the run that scores them"
            )
        from uieplug.evaluation.writers.report import to_html

        return to_html(self.sets, self.galleries)

    def save_figure(self, path: str | PathLike[str]) -> None:
        file = OutputFile(Path(path), earlier=EARLIER["figure"])
        file.check()
        file.write(self.to_bytes(figure_kind(file.path)))

    def to_bytes(self, kind: str) -> bytes:
        """`kind` is json, csv, markdown, latex, html, or png or pdf for a figure."""
        if kind not in ("png", "pdf"):
            return str(getattr(self, f"to_{kind}")()).encode(errors="backslashreplace")
        if not any(each.figure_rows for each in self.sets):
            raise UsageError(
                "these scores hold no pictures; ask for a figure in the run that makes them"
            )
        from uieplug.evaluation.writers.figure import draw

        return draw(self.sets, kind, FIGURE_MARK)


def figure_kind(path: Path) -> str:
    need_report_extra("a figure")
    if (kind := "png" if path == STANDARD_OUTPUT else path.suffix.lower()[1:]) in ("png", "pdf"):
        return kind
    raise UsageError(f"a figure is a .png or a .pdf file, not {path.name}")


def need_report_extra(what: str) -> None:
    require(what, *EXTRAS["report"])
