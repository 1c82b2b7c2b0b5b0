"""From the rows and metrics to what runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from uieplug.data.sets import DataSet
from uieplug.errors import PluginError, UsageError
from uieplug.evaluation.config import Row
from uieplug.evaluation.results import Evaluation, MethodScores
from uieplug.evaluation.sources import ResultFolder, ResultSource, RunningMethod
from uieplug.files import fingerprint_of
from uieplug.pipeline import Enhancer
from uieplug.pipeline.devices import choose_device
from uieplug.pipeline.method import Method
from uieplug.pipeline.method_list import matching_files
from uieplug.plugin import MetricSpec
from uieplug.plugin.failures import explained
from uieplug.plugin.options import Size, unknown

Sources = dict[str, list[ResultSource]]
"""For each row, a source for each of its seeds."""
Chosen = Mapping[str, Sequence[Method] | Enhancer]


@dataclass
class RowLoader:
    """Loads each method and each metric once, however many sets it is used on."""

    device: str
    backend: str
    resolution: int | str
    strength: float
    size: Size | None
    """Of the picture for which MACs are counted, if they are."""
    batch_size: int | None
    untrained_ok: bool
    _rows: dict[tuple[str, tuple[Path, ...]], list[RunningMethod]] = field(default_factory=dict)
    _metrics: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def sources(
        self,
        evaluation: Evaluation,
        rows: Sequence[Row],
        chosen: Chosen,
        found: Mapping[str, DataSet],
    ) -> Sources:
        """A row that is in `chosen` has only its name."""
        sources: Sources = {}
        for row in rows:
            files = row.results or row.weights
            if isinstance(files, Mapping):
                for stray in files.keys() - found.keys():
                    raise unknown(f"set in row {row.name!r}:", stray, found)
                if not (files := files.get(evaluation.name, ())):
                    continue
            elif row.results and len(found) > 1:
                raise UsageError(
                    f"with several sets, {row.name} needs a folder for each: in a config, "
                    f'results = {{ "{evaluation.name}" = "FOLDER", ... }}'
                )
            items = found[evaluation.name].items
            try:
                seeds: list[ResultSource] = (
                    [ResultFolder(row.name, folder, items) for folder in files]
                    if row.results
                    else [*self._methods(row, tuple(files), chosen.get(row.name))]
                )
            except PluginError as error:
                evaluation.complain(str(error))
                continue
            stated = {"parameters": row.parameters, "macs": row.macs}
            seeds[0].facts |= {key: round(n) for key, n in stated.items() if n is not None}
            texts = {"cite": row.cite, "note": row.note}
            seeds[0].facts |= {key: text for key, text in texts.items() if text}
            sources[row.name] = seeds
        return sources

    def _methods(
        self, row: Row, weights: tuple[Path, ...], chosen: Sequence[Method] | Enhancer | None
    ) -> list[RunningMethod]:
        if (row.name, weights) in self._rows:
            return self._rows[row.name, weights]
        if isinstance(chosen, Enhancer):
            seeds = [RunningMethod(row.name, chosen, self.batch_size)]
        else:
            label = (
                chosen[0].label.replace(chosen[0].spec.name, row.name, 1) if chosen else row.name
            )
            files: Sequence[Path | None] = [
                file for pattern in weights for file in matching_files(pattern)
            ]
            choose = partial(Method.choose, row.method, row.preset, untrained_ok=self.untrained_ok)
            methods = chosen or [choose(file, row.options) for file in files or [None]]
            resolution = self.resolution if row.resolution is None else row.resolution
            strength = self.strength if row.strength is None else row.strength
            seeds = [self.running(label, method, resolution, strength) for method in methods]
        seeds[0].facts |= seeds[0].cost(self.size) if self.size else {}
        return self._rows.setdefault((row.name, weights), seeds)

    def running(
        self, label: str, method: Method, resolution: int | str, strength: float
    ) -> RunningMethod:
        enhancer = Enhancer(
            method, self.device, self.backend, resolution, strength, untrained_ok=self.untrained_ok
        )
        return RunningMethod(label, enhancer, self.batch_size)

    def metrics(
        self, evaluation: Evaluation, specs: Sequence[MetricSpec]
    ) -> dict[str, Callable[..., Any]]:
        built = {}
        for spec in specs:
            try:
                built[spec.name] = self._metric(spec)
            except Exception as error:
                evaluation.complain(f"metric {spec.name} failed: {explained(error)}")
        return built

    def _metric(self, spec: MetricSpec) -> Callable[..., Any]:
        if spec.name not in self._metrics:
            device = str(choose_device(self.device)) if spec.takes_device else "cpu"
            self._metrics[spec.name] = spec.build(device)
        return self._metrics[spec.name]


def scores_for(seeds: Sequence[ResultSource]) -> MethodScores:
    """A row that has no scores yet."""
    first = seeds[0]
    if len(seeds) == 1:
        return MethodScores(first.label, first.facts)
    own = "results" if "results" in first.facts else "weights"
    prints = [str(seed.facts[own]) for seed in seeds]
    if len(set(prints)) < len(prints):
        raise UsageError(f"two seeds of {first.label} have the same {own}")
    for key in ("method", "preset", "options"):
        if any(seed.facts.get(key) != first.facts.get(key) for seed in seeds):
            raise UsageError(
                f"the seeds of {first.label} differ in their {key}, so are not one row"
            )
    facts = first.facts | {own: fingerprint_of("".join(prints).encode())}
    runs = [MethodScores(first.label, {own: each}) for each in prints]
    return MethodScores(first.label, facts, seeds=runs)
