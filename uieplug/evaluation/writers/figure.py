"""A paper's figure: pictures down, methods across, and zoomed crops and scores under each."""

import io
from collections.abc import Iterable, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from uieplug.evaluation.panels import CROP_HEIGHT, decoded
from uieplug.evaluation.results import Evaluation, FigureRow, Panel
from uieplug.evaluation.writers.tables import heading, labels, shown_score

PAGE_INCHES, WIDEST_PANEL, DPI = 7.16, 1.6, 400  # a two-column page's width
GAP, MARGIN, POINTS = 0.03, 0.16, 7
SCORES_SHOWN, CAPTION = 2, 0.13
COLOURS = "#ffd400", "#ff3b30", "#ffffff", "#ff4fd8"


def draw(sets: Sequence[Evaluation], kind: str, creator: str) -> bytes:
    """`kind` is "png" or "pdf"."""
    names, figure_rows = labels(sets), [(each, row) for each in sets for row in each.figure_rows]
    has_references = any(row.reference for _, row in figure_rows)
    titles = ["Input", *names.values(), *["Reference"] * has_references]
    left = MARGIN * (len(sets) > 1)
    width = min((PAGE_INCHES - left) / len(titles) - GAP, WIDEST_PANEL)
    shapes = (decoded(row.raw[0]).shape for _, row in figure_rows)
    heights, low = (
        [width * min(rows / columns, 3) for rows, columns, _ in shapes],
        width * CROP_HEIGHT,
    )
    page = (
        left + len(titles) * (width + GAP),
        MARGIN + sum(h + low + CAPTION + GAP for h in heights),
    )
    figure = Figure(page, DPI)

    def show(png: bytes, x: float, y: float, across: float, down: float) -> Axes:
        axes = figure.add_axes(
            (x / page[0], 1 - (y + down) / page[1], across / page[0], down / page[1])
        )
        axes.set_axis_off()
        # A PDF gets the pixels themselves, unresampled.
        method = "none" if kind == "pdf" else "antialiased"
        axes.imshow(decoded(png), aspect="auto", extent=(0, 1, 1, 0), interpolation=method)
        return axes

    def write(text: str, x: float, y: float, room: float, rotation: int = 0) -> None:
        words = figure.text(
            x / page[0],
            1 - y / page[1],
            " ".join(text.split()),
            size=POINTS,
            ha="center",
            va="center",
            parse_math=False,
        )
        words.set(
            fontsize=POINTS * min(room * DPI / max(words.get_window_extent().width, 1), 1),
            rotation=rotation,
        )

    def place(panel: Panel, boxes: list[list[float]], x: float, y: float, height: float) -> None:
        view, share = show(panel[0], x, y, width, height), width / len(boxes)
        for index, (box, crop, colour) in enumerate(zip(boxes, panel[1:], COLOURS, strict=False)):
            zoom = show(crop, x + index * share, y + height, share, low)
            for axes, (*corner, across, down), line in (view, box, 0.5), (zoom, [0, 0, 1, 1], 1.4):
                axes.add_patch(
                    Rectangle(
                        (corner[0], corner[1]),
                        across,
                        down,
                        fill=False,
                        edgecolor=colour,
                        linewidth=line,
                    )
                )

    columns, y = [left + GAP / 2 + index * (width + GAP) for index in range(len(titles))], MARGIN
    for x, title in zip(columns, titles, strict=True):
        write(title, x + width / 2, MARGIN / 2, width)
    for (each, row), height in zip(figure_rows, heights, strict=True):
        panels = row.raw, *map(row.results.get, names), row.reference
        for x, panel in zip(columns, panels, strict=False):
            if panel:
                place(panel, row.boxes, x, y, height)
        if left:
            write(each.name, left / 2, y + (height + low) / 2, height + low, rotation=90)
        for x, text in zip(columns, _captions(each, row, names), strict=False):
            write(text, x + width / 2, y + height + low + CAPTION * 0.55, width)
        y += height + low + CAPTION + GAP

    file = io.BytesIO()
    notes: dict[str, str | None] = (
        {"Creator": creator, "CreationDate": None} if kind == "pdf" else {"Software": creator}
    )
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
        figure.savefig(file, format=kind, dpi=DPI, metadata=notes)
    return file.getvalue()


def _captions(evaluation: Evaluation, row: FigureRow, keys: Iterable[str]) -> list[str]:
    """The first metrics' names under the input, and under each result its own scores."""
    metrics = evaluation.metrics[:SCORES_SHOWN]

    def caption(key: str) -> str:
        if key not in row.results or key not in evaluation.entries:
            return ""
        scores = evaluation.entries[key].runs[0].images.get(row.name, {})
        return " / ".join(shown_score(scores.get(metric.name)) for metric in metrics)

    return [" / ".join(heading(metric).upper() for metric in metrics), *map(caption, keys)]
