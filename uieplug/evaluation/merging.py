"""Putting the scores of several runs together, without ever mixing what cannot be compared."""

from pathlib import Path

from uieplug.errors import UsageError
from uieplug.evaluation.panels import recropped
from uieplug.evaluation.results import Evaluation, FigureRow, MethodScores
from uieplug.pipeline.own_file import IN_MEMORY

DECISIVE_FACTS = "method", "revision", "preset", "options", "weights", "working_size", "strength"


def merge(sets: list[Evaluation], more: list[Evaluation], file: Path) -> None:
    """Adds to `sets`. A row whose name another method has gets the file's name behind its own."""
    known = {each.name: each for each in sets}
    rivals = {
        key
        for other in more
        for key, entry in other.entries.items()
        if (ours := known.get(other.name)) and key in ours.entries
        if not is_same_row(ours.entries[key], entry)
    }
    for other in more:
        for key in rivals & other.entries.keys():
            _rename(other, key, f" ({file.as_posix().removesuffix('.json')})")
        if other.name not in known:
            sets.append(other)
            continue
        check_comparable(known[other.name], other, str(file))
        add_scores(known[other.name], other)
        known[other.name].problems += other.problems


def is_same_row(first: MethodScores, second: MethodScores) -> bool:
    folders = {first.facts.get("results"), second.facts.get("results")} - {None}  # since format 3
    return (
        all(first.facts.get(key) == second.facts.get(key) for key in DECISIVE_FACTS)
        and len(folders) < 2
        and len(first.seeds) == len(second.seeds)
        and first.facts.get("revision") != IN_MEMORY
    )


def check_comparable(ours: Evaluation, theirs: Evaluation, where: str) -> None:
    def sizing(each: Evaluation) -> str:
        return f"{each.size}, resized {each.resize} enhancing" if each.size else "its own size"

    def names(each: Evaluation) -> set[str]:
        return {*each.fingerprints, *(n for entry in each.entries.values() for n in entry.images)}

    if sizing(ours) != sizing(theirs):
        raise UsageError(f"{where} has {ours.name} at {sizing(theirs)}, not at {sizing(ours)}")
    prints = ours.fingerprints
    changed = [name for name, each in theirs.fingerprints.items() if prints.get(name, each) != each]
    if changed or not names(ours) & names(theirs):
        which = f", such as {changed[0]}" if changed else ""
        raise UsageError(
            f"{where} has other pictures or references for {ours.name}{which}; "
            "only scores of the same folder, with the same --reference, go together"
        )
    revisions = {metric.name: metric.revision for metric in ours.metrics}
    for metric in theirs.metrics:
        if revisions.get(metric.name, metric.revision) != metric.revision:
            raise UsageError(f"{where} has {metric.name} from other code; give one a new name")


def add_scores(ours: Evaluation, theirs: Evaluation) -> None:
    """Rows of one name must be the same. Where both have a score, ours stays."""
    known = [metric.name for metric in ours.metrics]
    ours.metrics += [metric for metric in theirs.metrics if metric.name not in known]
    ours.fingerprints = theirs.fingerprints | ours.fingerprints
    ours.published = ours.published or theirs.published
    for key, entry in theirs.entries.items():
        kept = ours.entries.setdefault(key, entry)
        kept.facts = kept.facts | {k: v for k, v in entry.facts.items() if k not in kept.facts}
        for run, other in zip(kept.runs, entry.runs, strict=True):
            for picture, scores in other.images.items():
                run.images[picture] = scores | run.images.get(picture, {})
            run.milliseconds = run.milliseconds or other.milliseconds
            run.caveats = list(dict.fromkeys(run.caveats + other.caveats))
        kept.average_seeds()
    for row in theirs.figure_rows:
        _add_panels(ours.figure_rows, row)


def _add_panels(rows: list[FigureRow], new: FigureRow) -> None:
    if (row := next((row for row in rows if row.name == new.name), None)) is None:
        rows.append(new)
        return
    for key, panel in new.results.items():
        row.results.setdefault(
            key, panel if new.boxes == row.boxes else recropped(panel, row.boxes)
        )


def _rename(evaluation: Evaluation, key: str, ending: str) -> None:
    evaluation.entries[key].label += ending
    evaluation.entries = {k + ending * (k == key): e for k, e in evaluation.entries.items()}
    for row in evaluation.figure_rows:
        if key in row.results:
            row.results[key + ending] = row.results.pop(key)
