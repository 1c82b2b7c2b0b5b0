"""Going on from saved scores, so that only what they lack is scored.

They hold no path of any code or weights. So a saved row can take a new metric only if it is an
installed method with its own weights, or is named again.
"""

import logging
from contextlib import suppress
from dataclasses import replace

from uieplug.errors import UieplugError
from uieplug.evaluation.loading import RowLoader, Sources, scores_for
from uieplug.evaluation.merging import add_scores, check_comparable, is_same_row
from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.sources import FROM_A_FOLDER
from uieplug.pipeline.method import Method
from uieplug.plugin import MetricSpec
from uieplug.plugin.registry import registry

log = logging.getLogger(__name__)


def installed_metrics(saved: Evaluation) -> list[MetricSpec]:
    """Those of its metrics that can be computed without being named again."""
    specs = []
    for metric in saved.metrics:
        with suppress(UieplugError):
            if (spec := registry().metrics[metric.name]).revision == metric.revision:
                specs.append(spec)
    return specs


def resume(evaluation: Evaluation, saved: Evaluation, sources: Sources, loader: RowLoader) -> None:
    """Puts the saved scores into `evaluation`, and adds the sources that its saved rows need."""
    check_comparable(evaluation, saved, "--from")
    computable = {metric.name: metric for metric in evaluation.metrics}
    for key in evaluation.entries.keys() & saved.entries.keys():
        if not is_same_row(evaluation.entries[key], saved.entries[key]):
            log.warning("%s is not the saved row of that name, and takes its place", key)
            saved.entries[key] = replace(evaluation.entries[key])
            for row in saved.figure_rows:
                row.results.pop(key, None)
    add_scores(evaluation, saved)
    # What was saved comes first.
    evaluation.entries = saved.entries | evaluation.entries
    metrics = {metric.name: metric for metric in saved.metrics} | computable
    evaluation.metrics = list(metrics.values())

    for key, entry in evaluation.entries.items():
        lacking = [name for name in metrics if not any(name in s for s in entry.images.values())]
        for name in (name for name in lacking if name not in computable and key in sources):
            evaluation.complain(f"{key} has no {name}; name that metric again, with --metric")
        wanted = [name for name in lacking if name in computable]
        if wanted and key not in sources and not load_saved_row(key, entry, sources, loader):
            option = "--results" if entry.facts.get("method") == FROM_A_FOLDER else "--method"
            advice = f"name that row again, with {option} or --config"
            evaluation.complain(f"{key} has no {wanted[0]}; {advice}")


def load_saved_row(key: str, entry: MethodScores, sources: Sources, loader: RowLoader) -> bool:
    """Whether an installed method turned out to be the very one that was scored."""
    facts = entry.facts
    with suppress(UieplugError, KeyError, TypeError, AttributeError):  # facts may be anything
        spec = registry().enhancers[facts["method"]]  # never a file
        method = Method.choose(spec, facts["preset"], None, facts.get("changed_options", {}))
        source = loader.running(
            entry.label, method, facts["working_size"] or "native", facts["strength"]
        )
        if is_same_row(entry, scores_for([source])):
            sources[key] = [source]
    return key in sources
