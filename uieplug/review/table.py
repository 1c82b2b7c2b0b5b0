"""A review as CSV, with a row for each result."""

import csv
import io
import re
from collections.abc import Iterable

from uieplug.review.findings import Finding
from uieplug.review.measures import Measures

COLUMNS = "result", "flags", "doubt", *Measures._fields
FIRST_LINE = ",".join(COLUMNS) + "\r\n"
OWN_FIRST_LINE = re.sub("(,lost,spoilt|,overlap,input_overlap)", r"(\1)?", re.escape(FIRST_LINE))
"""A pattern for it, as any release has written it."""
FORMULA_SIGNS = "=+-@\uff1d\uff0b\uff0d\uff20\"'"  # with their full-width forms, and quotes


def as_csv(findings: Iterable[Finding]) -> bytes:
    text = io.StringIO()
    text.write(FIRST_LINE)
    # All text is quoted, since some spreadsheets also split at semicolons and tabs.
    rows = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for (entry, measures, _), flags, doubt in findings:
        figures = measures or [None] * len(Measures._fields)
        rows.writerow([_as_text(entry.result), " ".join(flags), round(doubt, 2), *figures])
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(path: str) -> str:
    """After ./ no spreadsheet takes it for a formula, and it is still the same path."""
    return f"./{path}" if path[0] in FORMULA_SIGNS or path[0].isspace() else path
