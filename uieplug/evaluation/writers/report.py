"""One HTML file that needs nothing else."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from uieplug.evaluation.gallery import BINS, Gallery
from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.statistics import median_time, summaries
from uieplug.evaluation.writers import tables
from uieplug.evaluation.writers.notes import table_notes
from uieplug.media.pixels import Pixels

CHANNEL_COLOURS = ("#d1495b", "#2a9d5c", "#2b6cb0")
MARKERS, PLOTS_ACROSS = "os^DvPX", 4


def to_html(sets: Sequence[Evaluation], galleries: Mapping[str, Gallery]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    return template.render(
        sets=sets,
        galleries=galleries,
        tables=tables,
        table_notes=table_notes,
        summaries=summaries,
        caption=_caption,
        histogram=_histogram,
        trade_off=_quality_against_time,
    )


def _caption(evaluation: Evaluation, which: tuple[str, str]) -> str:
    kind, name = which
    return evaluation.entries[name].label if kind == "method" else name.capitalize()


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150)
    return file.getvalue()


def _histogram(counts: Pixels) -> bytes:
    figure = Figure((2.6, 1.4), layout="constrained")
    axes = figure.subplots()
    for shares, colour in zip(counts, CHANNEL_COLOURS, strict=True):
        axes.stairs(shares, np.linspace(0, 256, BINS + 1), color=colour, fill=True, alpha=0.45)
    # Clipped pixels pile up in the end bins, and would flatten all the rest.
    top = min(counts.max(), 2 * counts[:, 1:-1].max()) or counts.max()
    axes.set(xlim=(0, 256), ylim=(0, 1.05 * top), xticks=[0, 128, 255], yticks=[])
    axes.spines[["left", "top", "right"]].set_visible(False)
    return _png(figure)


def _quality_against_time(evaluation: Evaluation) -> bytes | None:
    """A plot for each metric. A legend names the methods, since labels at points collide."""
    times = {key: time for key, e in evaluation.entries.items() if (time := median_time(e))}
    if not times:
        return None
    styles: dict[str, dict[str, Any]] = {
        key: {"marker": MARKERS[i % len(MARKERS)], "color": f"C{i % 10}", "linestyle": ""}
        for i, key in enumerate(times)
    }
    rows = math.ceil(len(evaluation.metrics) / PLOTS_ACROSS)
    names = [evaluation.entries[key].label for key in times]
    across = max(1, min(len(names), 130 // (max(map(len, names)) + 8)))
    figure = Figure((11, 2.4 * rows + 0.3 * math.ceil(len(names) / across)), layout="constrained")
    for place, metric in enumerate(evaluation.metrics, 1):
        axes = figure.add_subplot(rows, min(PLOTS_ACROSS, len(evaluation.metrics)), place)
        for key, summary in summaries(evaluation, metric).items():
            if (interval := summary.interval) and key in times:
                axes.errorbar(
                    times[key], interval.mean, interval.margin, elinewidth=0.7, **styles[key]
                )
        decades = (
            math.floor(math.log10(min(times.values()) / 1.2)),
            math.ceil(math.log10(1.2 * max(times.values()))),
        )
        axes.set(xscale="log", xlim=[10.0**power for power in decades], xlabel="median ms")
        axes.set_title(tables.heading(metric), fontsize="medium")
        axes.xaxis.set_major_locator(LogLocator(numticks=5))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
    marks = [Line2D([], [], **style) for style in styles.values()]
    legend = figure.legend(
        marks, [""] * len(names), loc="outside upper center", ncols=across, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return _png(figure)
