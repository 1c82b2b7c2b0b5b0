"""What a review's page shows of a survey: flat fields, agreement along the track, and a strip."""

import base64
import html
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from uieplug.correction.flat_field import fall_off_of
from uieplug.correction.operators.grid import stretched
from uieplug.media.folders import STATE_FOLDER, natural_order
from uieplug.media.photo import jpeg_codec
from uieplug.review.findings import Finding, Result
from uieplug.survey.record import RECORD_NAME, SurveyBatch, SurveyRecord

STRIP, MOST_FLAT_FIELDS, WORST_NAMED = 8, 12, 3
WIDTH, HEIGHT, MARGIN = 1200, 200, 36  # of the chart
Pair = tuple[bytes | None, bytes | None]
"""Thumbnails of an original and its result."""


def surveyed(findings: Sequence[Finding]) -> list[Result]:
    """Along the track, as far as their names tell it."""
    found = (finding.result for finding in findings if finding.result.is_surveyed)
    return sorted(found, key=lambda result: natural_order(result.entry.result))


def strip_of(results: Sequence[Result]) -> list[Result]:
    count = min(STRIP, len(results))
    return [results[(2 * at + 1) * len(results) // (2 * count)] for at in range(count)]


def as_section(results: Sequence[Result], pictures: Mapping[str, Pair], out: Path) -> str:
    if not results:
        return ""
    strip = "".join(
        f"<div>{figures(pictures[name])}<p>{html.escape(name)}</p></div>"
        for name in (result.entry.result for result in strip_of(results))
    )
    return (
        f'<section><h2>Before and after</h2><div class="strip">{strip}</div>\n'
        f"<h2>Agreement along the track</h2>{_agreement(results)}\n"
        f"{_flat_fields(results, out)}</section>\n"
    )


def figures(pair: Pair) -> str:
    both = zip(pair, ("Original", "Result"), strict=True)
    return "".join(_figure(jpeg, caption) for jpeg, caption in both if jpeg)


def _figure(jpeg: bytes, caption: str) -> str:
    return (
        f'<figure><img alt="" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _agreement(results: Sequence[Result]) -> str:
    pairs = [
        (at, html.escape(entry.result), measures.input_overlap or 0, measures.overlap)
        for at, (entry, measures, _) in enumerate(results)
        if measures and measures.overlap is not None
    ]
    if not pairs:
        return "<p>No overlaps have been measured.</p>"
    step = max(1, int(np.ceil(max(max(pair[2:]) for pair in pairs) / 4)))

    def y(difference: float) -> str:
        return f"{HEIGHT - 20 - (HEIGHT - 30) * difference / (4 * step):.0f}"

    marks = [
        f'<path d="M{MARGIN} {y(level)}H{WIDTH}"/><text y="{y(level)}" dy="4">{level}</text>'
        for level in range(0, 5 * step, step)
    ]
    for at, name, before, after in pairs:
        x = f"{MARGIN + (WIDTH - MARGIN) * (at + 0.5) / len(results):.0f}"
        marks.append(
            f"<g><title>{name}: ΔE {before:.1f} before, {after:.1f} after</title>"
            f'<path d="M{x} {y(before)}V{y(after)}"/><circle cx="{x}" cy="{y(before)}" r="3.5"/>'
            f'<circle class="after" cx="{x}" cy="{y(after)}" r="4"/></g>'
        )
    first, last = (html.escape(results[at].entry.result) for at in (0, -1))
    worst = sorted(pairs, key=lambda pair: -pair[3])[:WORST_NAMED]
    return (
        f'<svg role="img" aria-label="Colour differences" viewBox="0 0 {WIDTH} {HEIGHT}">'
        f'{"".join(marks)}<text x="{MARGIN}" y="{HEIGHT - 3}">{first}</text>'
        f'<text x="{WIDTH}" y="{HEIGHT - 3}" text-anchor="end">{last}</text></svg>'
        "<p>The colour difference (ΔE) from the photo before, where both show the same ground: "
        "rings for the originals, and dots for the results. A brighter picture has larger "
        f"differences. They are largest at {', '.join(f'{x[1]} ({x[3]:.1f})' for x in worst)}.</p>"
    )


def _flat_fields(results: Sequence[Result], out: Path) -> str:
    if not (path := out / STATE_FOLDER / RECORD_NAME).is_file():
        return ""
    first = {each.entry.made_with["survey"]: each.entry.result for each in reversed(results)}
    used = {
        batch.flat_field.tobytes(): batch
        for batch in reversed(SurveyRecord.read(path).batches)
        if batch.facts.digest in first and batch.flat_field.any()
    }
    shown = list(reversed(used.values()))[:MOST_FLAT_FIELDS]
    cards = "".join(_flat_field(batch, first[batch.facts.digest]) for batch in shown)
    words = "How the lamp and the lens light the frame, which has been evened out."
    words += f" The first {len(shown)} of {len(used)} are shown." * (len(used) > len(shown))
    if not used:
        words = "There were too few photos of different ground for one."
    return f'<h2>Flat fields</h2><p>{words}</p><div class="strip">{cards}</div>'


def _flat_field(batch: SurveyBatch, first: str) -> str:
    fall_off = fall_off_of(batch.flat_field)
    light = np.exp(stretched(fall_off - fall_off.max(), 135, 180))
    jpeg = jpeg_codec.encode(np.ascontiguousarray(240 * light.transpose(1, 2, 0), "u1"), 90, "444")
    stops = 2.2 * np.ptp(fall_off.mean(0)) / np.log(2)
    return (
        f"<div>{_figure(jpeg, f'{stops:.1f} stops')}"
        f"<p>From {batch.facts.evidence} photos, for {html.escape(first)} onwards</p></div>"
    )
