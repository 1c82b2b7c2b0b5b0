"""The scores of one run, and all that can be made of them."""

import json
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, Self

from uieplug.errors import UsageError
from uieplug.evaluation import saved
from uieplug.evaluation.gallery import Gallery
from uieplug.evaluation.merging import merge
from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.writers import latex, markdown, spreadsheet
from uieplug.files import write_atomically

FIGURE_MARK = "uieplug evaluate --figure"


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
        kind = check_figure(Path(path))
        if not any(each.figure_rows for each in self.sets):
            raise UsageError(
                "these scores hold no pictures; ask for a figure in the run that makes them"
            )
        from uieplug.evaluation.writers.figure import draw

        write_atomically(Path(path), draw(self.sets, kind, FIGURE_MARK))


def check_figure(path: Path) -> str:
    """Its kind. Only an earlier figure is replaced, never a photo or a paper named by a slip."""
    need_report_extra("a figure")
    if (kind := path.suffix.lower()[1:]) not in ("png", "pdf"):
        raise UsageError(f"a figure is a .png or a .pdf file, not {path.name}")
    if path.is_file() and FIGURE_MARK.encode() not in path.read_bytes():
        raise UsageError(f"{path} exists and is no figure of uieplug's, so it is left alone")
    return kind


def need_report_extra(what: str) -> None:
    if not (find_spec("jinja2") and find_spec("matplotlib")):
        raise UsageError(f"{what} needs Jinja2 and matplotlib, from uieplug's `report` extra")
