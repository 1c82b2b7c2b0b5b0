"""`uieplug.evaluate`: from sets, methods and metrics to scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path

from uieplug.data.sets import DataSet, Item, find_set
from uieplug.errors import FileError, UsageError
from uieplug.evaluation.comparison import Comparison
from uieplug.evaluation.config import LARGEST_SIZE, EvaluationConfig, PictureSet, Row, read_config
from uieplug.evaluation.gallery import Gallery
from uieplug.evaluation.loading import RowLoader
from uieplug.evaluation.panels import Panels, share_out
from uieplug.evaluation.results import Evaluation, MethodScores, ScoredPicture
from uieplug.evaluation.scoring import score
from uieplug.evaluation.tables import USUAL_SIDE
from uieplug.files import at_home
from uieplug.pipeline.method import Method
from uieplug.pipeline.method_list import choose_methods
from uieplug.plugin import MetricSpec
from uieplug.plugin.options import Options
from uieplug.plugin.registry import registry
from uieplug.runtime.threads import use as use_threads

Name = str | PathLike[str]


def evaluate(
    data: Name | Sequence[Name] = (),
    methods: str | Sequence[str] = (),
    metrics: str | Sequence[str] = (),
    size: int | None = None,
    *,
    reference: Name | Sequence[Name] | None = None,
    results: Mapping[str, Name] | None = None,
    config: Name | None = None,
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
    costs: bool = True,
    figure: bool = False,
    pictures: str | Sequence[str] = (),
    report: bool = False,
    track: Callable[[Sequence[Item], str], Iterable[Item]] = lambda items, _: items,
) -> Comparison:
    """Scores methods on sets of pictures. The arguments are those of `uieplug evaluate`.

    `figure` and `report` keep the pictures that those show, and `costs` counts parameters and MACs.
    What cannot be scored is left out, and named in the result's `problems`.
    """
    use_threads(threads)
    configured = read_config(Path(config)) if config else EvaluationConfig()
    size, resize = (
        configured.size if size is None else size,
        resize or configured.resize or "before",
    )
    if size is not None and not (isinstance(size, int) and 1 <= size <= LARGEST_SIZE):
        raise UsageError(f"size must be a whole number from 1 to {LARGEST_SIZE}, not {size!r}")
    if resize not in ("before", "after"):
        raise UsageError(f"resize must be before or after, not {resize!r}")
    sets = [*configured.sets, *_named_sets(_texts(data), _texts(reference or ()))]
    if not sets:
        raise UsageError("name a folder of pictures, or a config with sets in it")
    _refuse_repeats("set", [each.name for each in sets])
    found = {each.name: find_set(each.where, reference=each.reference) for each in sets}
    by_set = _choose_metrics(_texts(metrics), configured.metrics, sets, found)

    folders = [Row(name, results=at_home(fspath(at))) for name, at in (results or {}).items()]
    words, chosen = _texts(methods), dict[str, Method]()
    if words or weights or not (folders or configured.rows):
        chosen = choose_methods(words, preset, Path(weights) if weights else None, options or {})
    elif preset or options:
        raise UsageError("--preset and --option are for a --method; a config's rows have their own")
    _refuse_repeats("row", [*chosen, *(row.name for row in (*configured.rows, *folders))])
    loader = RowLoader(
        device, backend, resolution, strength, (size or USUAL_SIDE) if costs else None
    )

    # Everything is loaded first, so that a slip in the last row does not cost the whole run.
    work = []
    for each in sets:
        evaluation = Evaluation(each.name, each.where, size, resize, by_set[each.name])
        sources = loader.sources(evaluation, configured.rows, chosen, folders, found)
        evaluation.entries = {k: MethodScores(e.label, e.facts) for k, e in sources.items()}
        for problem in found[each.name].problems:
            evaluation.complain(problem)
        work.append((evaluation, sources, loader.metrics(evaluation)))
    shown = share_out(_texts(pictures), sets, found) if figure or pictures else {}

    comparison = Comparison(
        [], intervals=next(i for i in (intervals, configured.intervals, True) if i is not None)
    )
    for evaluation, sources, functions in work:
        name, items = evaluation.name, found[evaluation.name].items
        observers: list[Callable[[ScoredPicture], None]] = []
        if shown.get(name):
            observers.append(Panels(shown[name], evaluation.figure_rows).observe)
        if report:
            comparison.galleries[name] = Gallery(evaluation.metrics[0], [i.name for i in items])
            observers.append(comparison.galleries[name].observe)
        score(evaluation, track(items, name), sources, functions, observers)
        comparison.sets.append(evaluation)
    if not any(entry.images for each in comparison.sets for entry in each.entries.values()):
        raise FileError("nothing could be scored")
    return comparison


def _texts(given: Name | Sequence[Name]) -> list[str]:
    return [fspath(each) for each in ([given] if isinstance(given, str | PathLike) else given)]


def _named_sets(folders: list[str], references: list[str]) -> list[PictureSet]:
    """By the last two parts of their paths, where that tells them apart."""
    if references and len(references) != len(folders):
        raise UsageError("give one --reference for each folder, in the same order")
    names = ["/".join(Path(folder).parts[-2:]) or folder for folder in folders]
    return [
        PictureSet(name if names.count(name) == 1 else folder, folder, at_home(at) if at else None)
        for name, folder, at in zip(names, folders, references or [""] * len(folders), strict=True)
    ]


def _refuse_repeats(kind: str, names: list[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"{repeated[0]} names more than one {kind}")


def _choose_metrics(
    asked: list[str], configured: list[str], sets: list[PictureSet], found: Mapping[str, DataSet]
) -> dict[str, list[MetricSpec]]:
    """Of those named, or else of the default ones, each set gets all that it allows."""
    catalogue, chosen = registry().metrics, {}
    any_paired = any(data.is_paired for data in found.values())
    for each in sets:
        data, names = found[each.name], asked or each.metrics or configured
        specs = [catalogue[name] for name in dict.fromkeys(names)] or [
            entry.spec for entry in catalogue.entries() if entry.spec.default
        ]
        allowed = [s for s in specs if data.is_paired or not data.items or not s.needs_reference]
        is_for_others = any_paired and allowed and names is not each.metrics
        if names and len(allowed) < len(specs) and not is_for_others:
            name = next(spec.name for spec in specs if spec not in allowed)
            raise UsageError(
                f"{name} needs references for {each.name}: "
                "a folder with raw/ and reference/ in it, or --reference"
            )
        chosen[each.name] = allowed
    return chosen
