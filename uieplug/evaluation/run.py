"""`uieplug.evaluate`: from sets, methods and metrics to scores."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path

from uieplug.data.sets import DataSet, Item, find_set
from uieplug.errors import FileError, UsageError
from uieplug.evaluation.choosing import (
    Methods,
    Metrics,
    choose_metrics,
    choose_rows,
    refuse_repeats,
)
from uieplug.evaluation.comparison import Comparison
from uieplug.evaluation.config import EvaluationConfig, PictureSet, Row, read_config
from uieplug.evaluation.gallery import Gallery
from uieplug.evaluation.lacking import find_lacking
from uieplug.evaluation.loading import Chosen, RowLoader, scores_for
from uieplug.evaluation.panels import Panels, share_out
from uieplug.evaluation.preparing import OnStep, make_data, note_training, train_rows
from uieplug.evaluation.progress import KeptScores
from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.resuming import load_saved_row, resume
from uieplug.evaluation.scoring import score
from uieplug.evaluation.sequences import METRIC, find_sequences, score_sequences, tracking_error
from uieplug.evaluation.writers.tables import USUAL_SIZE
from uieplug.files import at_home, fingerprint
from uieplug.media.folders import walk
from uieplug.pipeline.devices import Machine
from uieplug.plugin.options import Options, parse_size
from uieplug.runtime.threads import use as use_threads

log = logging.getLogger(__name__)

Name = str | PathLike[str]


def evaluate(
    data: Name | Sequence[Name] = (),
    methods: Methods = (),
    metrics: Metrics = (),
    size: int | str | None = None,
    *,
    reference: Name | Sequence[Name] | None = None,
    results: Mapping[str, Name | Sequence[Name]] | None = None,
    config: Name | None = None,
    saved: Name | Sequence[Name] = (),
    out: Name | None = None,
    train: bool = False,
    steps: int | None = None,
    resize: str | None = None,
    intervals: bool | None = None,
    preset: str | None = None,
    weights: Name | None = None,
    options: Options | None = None,
    strength: float = 1.0,
    resolution: int | str = "auto",
    backend: str = "auto",
    device: str = "auto",
    threads: int | None = None,
    batch_size: int | None = None,
    costs: bool = True,
    figure: bool = False,
    pictures: str | Sequence[str] = (),
    report: bool = False,
    track: Callable[[Sequence[Item], str], Iterable[Item]] = lambda items, _: items,
    on_step: OnStep = lambda *_: None,
) -> Comparison:
    """Scores methods on sets of pictures. The arguments are those of `uieplug evaluate`.

    Methods and metrics may also be modules or functions, and a dict gives them names. `saved` is
    `--from`. `figure` and `report` keep the pictures that those show, and `costs` counts parameters
    and MACs. `out` gets only scores.json. What cannot be scored is left out, and named in the
    result's `problems`.
    """
    use_threads(threads)
    if saved and report:
        raise UsageError("a report needs every picture, so it cannot start from saved scores")
    configured = read_config(Path(config)) if config else EvaluationConfig()
    comparison = Comparison.read(*_texts(saved)) if saved else Comparison([])
    earlier = {each.name: each for each in comparison.sets}
    choices = intervals, configured.intervals, comparison.intervals
    comparison.intervals = next(choice for choice in choices if choice is not None)
    size, resize = configured.size if size is None else size, resize or configured.resize
    asked_size = None if size is None else parse_size(size)
    if resize not in (None, "before", "after"):
        raise UsageError(f"resize must be before or after, not {resize!r}")
    for name, count in {"batch_size": batch_size, "steps": steps}.items():
        if count is not None and count < 1:
            raise UsageError(f"{name} must be at least 1, not {count}")
    if (steps and not train) or (train and not config):
        raise UsageError("--steps is for --train, and --train for a --config")
    if configured.costs_only and (metrics or figure or pictures or report):
        raise UsageError(f"{config} has costs_only, so it gives no scores and no pictures")
    tracked = {each.name: each.tracker for each in configured.sets if each.tracker}
    if tracked and (metrics or figure or pictures or report or results):
        raise UsageError("a set with a tracker takes no --metric, --results, --figure or --report")
    progress = KeptScores(at_home(fspath(out)) if out else None, comparison)
    configured, left_out = _prepared(configured, train, steps)

    sets = [*configured.sets, *_named_sets(_texts(data), _texts(reference or ()), earlier)]
    sets = sets or [PictureSet(each.name, each.data) for each in earlier.values()]
    if not sets:
        raise UsageError("name a folder of pictures, or a config with sets in it")
    refuse_repeats("set", [each.name for each in sets])
    found = {each.name: _find(each) for each in sets}
    scored = [each for each in sets if not (each.tracker or configured.costs_only)]
    by_set = choose_metrics(metrics, configured.metrics, scored, found, earlier)
    by_set |= {name: [tracking_error(tracker)] for name, tracker in tracked.items()}

    folders = [
        Row(name, results=[at_home(each) for each in _texts(at)])
        for name, at in (results or {}).items()
    ]
    chosen: Chosen = {}
    is_all_saved = found.keys() <= earlier.keys()
    is_named = callable(methods) or bool(methods or weights)
    if is_named or not (folders or configured.rows or left_out or is_all_saved):
        chosen = choose_rows(
            methods, preset, Path(weights) if weights else None, options or {}, earlier
        )
    elif preset or options:
        raise UsageError("--preset and --option are for a --method; a config's rows have their own")
    rows = [*configured.rows, *map(Row, chosen), *folders]
    refuse_repeats("row", [*left_out, *(row.name for row in rows)])
    first = next(iter(earlier.values()), Evaluation("", "", None, "before", []))
    if costs_only := bool(configured.costs_only):
        costs, batch_size = True, batch_size or 1  # papers give the latency
    counted_size = (asked_size or first.size or USUAL_SIZE) if costs else None
    loader = RowLoader(device, backend, resolution, strength, counted_size, batch_size, costs_only)
    shown = share_out(_texts(pictures), sets, found) if figure or pictures else {}
    if train:
        train_rows(configured, steps, Machine(device, backend, threads), on_step)

    # Everything is loaded first, so that a slip in the last row does not cost the whole run.
    work = []
    for each in sets:
        before, wanted = earlier.get(each.name), shown.get(each.name, {})
        specs = by_set.get(each.name, [])
        sizing = asked_size or (before or first).size, resize or (before or first).resize
        evaluation = Evaluation(each.name, each.where, *sizing, [*specs], published=each.published)
        evaluation.problems += left_out.values()
        evaluation.tracker = each.tracker and Path(each.tracker).name
        evaluation.fingerprints = _fingerprints(found[each.name])
        sources = loader.sources(evaluation, rows, chosen, found)
        evaluation.entries = {key: scores_for(seeds) for key, seeds in sources.items()}
        for problem in found[each.name].problems:
            evaluation.complain(problem)
        if not report:
            progress.reuse(evaluation)
        if before:
            is_chosen = bool(pictures) or bool(figure and each.pictures)
            resume(
                evaluation,
                replace(before, figure_rows=[]) if is_chosen else before,
                sources,
                loader,
            )
            wanted = {row.name: [] for row in evaluation.figure_rows} or wanted
        for row in (row for row in rows if row.training and row.name in sources):
            note_training(row, evaluation.entries[row.name])
        panels = Panels(wanted, evaluation.figure_rows)
        for key, entry in evaluation.entries.items():
            is_missed = key not in sources and any(panels.lacks(name, key) for name in wanted)
            if is_missed and not load_saved_row(key, entry, sources, loader) and figure:
                evaluation.complain(f"{key} is not in the figure; name that row again")
        work.append((evaluation, sources, loader.metrics(evaluation, specs), panels))

    comparison.sets = list((earlier | {each.name: each for each, *_ in work}).values())
    with progress.saving():
        for evaluation, sources, functions, panels in work:
            name, items = evaluation.name, found[evaluation.name].items
            if report:
                comparison.galleries[name] = Gallery(evaluation.metrics[0], [i.name for i in items])
            coming, gallery = progress.watch(track(items, name)), comparison.galleries.get(name)
            if not evaluation.tracker:
                score(evaluation, coming, sources, functions, panels, gallery)
            elif METRIC in functions:
                score_sequences(evaluation, coming, sources, functions[METRIC])
    if not any(entry.images for each in comparison.sets for entry in each.entries.values()):
        raise FileError("nothing could be scored")
    return comparison


def _prepared(
    config: EvaluationConfig, train: bool, steps: int | None
) -> tuple[EvaluationConfig, dict[str, str]]:
    """Makes the sets' lists. Gives the config less any rows that lack files, and their lines."""
    lacking = find_lacking(config, train, steps)
    for line in lacking.rows.values():
        log.error(line)
    if lacking.data:
        raise FileError("; ".join(lacking.data))
    make_data(config, [each.where for each in config.sets])
    return replace(config, rows=lacking.kept), lacking.rows


def _find(each: PictureSet) -> DataSet:
    if each.tracker:
        return find_sequences(each.where)
    return find_set(each.where, reference=each.reference)


def _fingerprints(data: DataSet) -> dict[str, str]:
    prints = {}
    for item in data.items:
        with suppress(OSError):  # it is named when it is scored
            raws = sorted(walk(item.raw)) if item.raw.is_dir() else [item.raw]  # or a sequence's
            prints[item.name] = fingerprint(*raws, *filter(None, [item.reference]))
    return prints


def _texts(given: Name | Sequence[Name]) -> list[str]:
    return [fspath(each) for each in ([given] if isinstance(given, str | PathLike) else given)]


def _named_sets(
    folders: list[str], references: list[str], earlier: Mapping[str, Evaluation]
) -> list[PictureSet]:
    """By the last two parts of their paths, where that tells them apart, or as they were saved."""
    if references and len(references) != len(folders):
        raise UsageError("give one --reference for each folder, in the same order")
    saved = {Path(each.data): name for name, each in earlier.items()}
    names = [saved.get(Path(at)) or "/".join(Path(at).parts[-2:]) or at for at in folders]
    return [
        PictureSet(name if names.count(name) == 1 else folder, folder, at_home(at) if at else None)
        for name, folder, at in zip(names, folders, references or [""] * len(folders), strict=True)
    ]
