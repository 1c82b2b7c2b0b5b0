"""A review as one page, which holds its own pictures, runs no script and loads nothing."""

import html
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from urllib.parse import quote

from uieplug.media.folders import real
from uieplug.review.findings import Finding, flagged
from uieplug.review.flags import MEANINGS
from uieplug.review.survey_section import Pair, as_section, figures, surveyed

FIRST_LINE = "<!doctype html><!-- uieplug review -->\n"
MOST_PICTURED, LEAST_PICTURED = 200, 6


def pictured(findings: Sequence[Finding]) -> Sequence[Finding]:
    """The flagged ones, and a few that came nearest, which show where the line was drawn."""
    return findings[: min(len(flagged(findings)) + LEAST_PICTURED, MOST_PICTURED)]


def as_page(
    findings: Sequence[Finding], pictures: Mapping[str, Pair], out: Path, page: Path
) -> bytes:
    doubtful = flagged(findings)
    counts = Counter(flag for finding in doubtful for flag in finding.flags)
    nearest = pictured(findings)[len(doubtful) :]
    folder = _address(out, page)

    def cards(some: Sequence[Finding]) -> str:
        return "".join(_card(each, pictures.get(each.result.entry.result), folder) for each in some)

    used = [flag for flag in MEANINGS if counts[flag]]
    body = Template((Path(__file__).parent / "page.html").read_text("utf-8")).substitute(
        title=html.escape(real(out).name),
        summary=f"{len(doubtful):,} of {len(findings):,} flagged",
        survey=as_section(surveyed(findings), pictures, out),
        choices="".join(
            f'<label title="{MEANINGS[flag]}"><input type="radio" name="flag" id="{flag}">'
            f"{flag} <b>{counts[flag]:,}</b></label>\n"
            for flag in used
        ),
        filters="".join(
            f"body:has(#{flag}:checked) :is(main h2, article:not(.{flag})) {{ display: none; }}\n"
            for flag in used
        ),
        flagged=cards(doubtful),
        nearest=f"<h2>Not flagged, but nearest to it</h2>\n{cards(nearest)}" if nearest else "",
    )
    return (FIRST_LINE + body).encode(errors="backslashreplace")


def _card(finding: Finding, pair: Pair | None, folder: str) -> str:
    entry, _, problem = finding.result
    images = figures(pair) if pair else ""
    words = "; ".join(str(each) for each in (finding.in_words, problem, entry.damage) if each)
    return (
        f'<article class="{" ".join(finding.flags)}"><div>{images}</div>'
        f'<a href="{folder}/{quote(os.fsencode(entry.result))}">{html.escape(entry.result)}</a>'
        f"<p>{html.escape(words[:1].upper() + words[1:])}</p></article>\n"
    )


def _address(out: Path, page: Path) -> str:
    """Relative, so that the two can be moved together."""
    try:
        way = Path(os.path.relpath(real(out), real(page.parent)))
    except ValueError:  # they are on different drives
        return real(out).as_uri()
    return quote(os.fsencode(way.as_posix()))
