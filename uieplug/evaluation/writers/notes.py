"""What a reader of the scores needs in order to know what was measured."""

from collections.abc import Sequence

from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.writers.tables import USUAL_SIZE, costs, labels


def provenance(sets: Sequence[Evaluation], intervals: bool) -> list[str]:
    """A row is described once, unless it differs by set."""
    lines = [line for each in sets for line in _of_set(each, intervals)]
    for key in labels(sets):
        rows = {each.name: _of_row(each.entries[key]) for each in sets if key in each.entries}
        is_alike = len(set(rows.values())) == 1
        lines += set(rows.values()) if is_alike else [f"On {on}, {row}" for on, row in rows.items()]
    if any(entry.seeds for each in sets for entry in each.entries.values()):
        lines.append(
            "A row of several seeds gives their mean, and "
            f"{'SD' if intervals else '±'} is the standard deviation between the seeds."
            + " Intervals cover only the choice of pictures."
            * intervals
        )
    unranked = {m.name: None for each in sets for m in each.metrics if m.better == "unknown"}
    return lines + [
        f'{name} is not ranked; for that, set {name}.better to "higher" or "lower".'
        for name in unranked
    ]


def table_notes(sets: Sequence[Evaluation], intervals: bool) -> list[str]:
    lines, size, headings = provenance(sets, intervals), sets[0].size or USUAL_SIZE, costs(sets)
    if "MACs (G)" in headings:
        lines.append(f"MACs are for a {size} picture.")
    if "ms" in headings:
        timed = (entry for entry in sets[0].entries.values() if entry.milliseconds)
        has_gpu = any(entry.facts.get("device") == "cuda" for entry in timed)
        where = ", with networks on a GPU" * has_gpu
        lines.append(f"ms is the median for a picture of {sets[0].name}{where}.")
    return lines


def changed_options(entry: MethodScores) -> list[str]:
    """As they are written after --option."""
    return [
        f"{key}={str(value).lower() if isinstance(value, bool) else value}"
        for key, value in entry.facts.get("changed_options", {}).items()
    ]


def _of_set(evaluation: Evaluation, intervals: bool) -> list[str]:
    size = evaluation.size
    sizing = f"{size}, resized {evaluation.resize} enhancing" if size else "their own size"
    count = max((len(entry.images) for entry in evaluation.entries.values()), default=0)
    what = ("sequence" if evaluation.tracker else "picture") + "s" * (count != 1)
    what += f", tracked by {evaluation.tracker}," * bool(evaluation.tracker)
    figures = f"means{' with 95% intervals' * intervals}" if evaluation.metrics else "costs alone"
    lines = [
        f"{count} {what} of {evaluation.data} at {sizing}; {figures}; uieplug {evaluation.version}."
    ]
    if problems := len(evaluation.problems):
        lines.append(f"{problems} problem{'s' * (problems > 1)} left scores out.")
    if table := evaluation.published:
        lines.append(
            f"The published figures are copied from {table.source}, and are never ranked with ours."
        )
        lines += table.notes
        if absent := [key for key in table.rows if key not in evaluation.entries]:
            lines.append(f"Not run here: {', '.join(absent)}.")
    return lines


def _of_row(entry: MethodScores) -> str:
    facts = entry.facts
    parts = [method := str(facts.get("method"))]
    if "working_size" in facts:
        parts = [
            *([] if entry.label.startswith(method) else [method, facts.get("preset") or ""]),
            *changed_options(entry),
            f"weights {facts['weights']}" if facts.get("weights") else "no weights",
            f"working size {facts['working_size'] or 'native'}",
            f"strength {facts.get('strength') or 0:g}",
            f"in batches of up to {facts['batch_size']}" if "batch_size" in facts else "",
        ]
    parts += [f"{len(entry.seeds)} seeds"] * bool(entry.seeds)
    settings = ", ".join(map(str, filter(None, parts)))
    remarks = filter(None, [*entry.caveats, str(facts.get("note", "")).rstrip(".")])
    return f"{entry.label}: {'; '.join([settings, *remarks])}."
