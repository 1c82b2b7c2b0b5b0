"""From the rows and metrics to what runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uieplug.data.sets import DataSet
from uieplug.errors import PluginError, UsageError
from uieplug.evaluation.config import Row
from uieplug.evaluation.results import Evaluation
from uieplug.evaluation.sources import ResultFolder, ResultSource, RunningMethod
from uieplug.pipeline import Enhancer
from uieplug.pipeline.devices import choose_device
from uieplug.pipeline.method import Method
from uieplug.plugin import MetricSpec
from uieplug.plugin.failures import explained
from uieplug.plugin.options import unknown


@dataclass
class RowLoader:
    """Loads each method and each metric once, however many sets it is used on."""

    device: str
    backend: str
    resolution: int | str
    strength: float
    side: int | None
    """Of the picture for which MACs are counted, if they are."""
    _running: dict[tuple[str, Path | None], RunningMethod] = field(default_factory=dict)
    _metrics: dict[str, Callable[..., Any]] = field(default_factory=dict)

    def sources(
        self,
        evaluation: Evaluation,
        rows: Sequence[Row],
        chosen: Mapping[str, Method],
        folders: Sequence[Row],
        found: Mapping[str, DataSet],
    ) -> dict[str, ResultSource]:
        sources: dict[str, ResultSource] = {}
        for row in (*rows, *map(Row, chosen), *folders):
            files = row.results or row.weights
            if isinstance(files, Mapping):
                for stray in files.keys() - found.keys():
                    raise unknown(f"set in row {row.name!r}:", stray, found)
                if (files := files.get(evaluation.name)) is None:
                    continue
            elif row.results and len(found) > 1:
                raise UsageError(
                    f"with several sets, {row.name} needs a folder for each: in a config, "
                    f'results = {{ "{evaluation.name}" = "FOLDER", ... }}'
                )
            try:
                source: ResultSource = (
                    ResultFolder(row.name, files, found[evaluation.name].items)
                    if row.results and files
                    else self._method(row, files, chosen.get(row.name))
                )
            except PluginError as error:
                evaluation.complain(str(error))
                continue
            stated = {"parameters": row.parameters, "macs": row.macs}
            source.facts |= {key: round(n) for key, n in stated.items() if n is not None}
            if row.cite:
                source.facts["cite"] = row.cite
            sources[row.name] = source
        return sources

    def _method(self, row: Row, weights: Path | None, method: Method | None) -> RunningMethod:
        if (row.name, weights) not in self._running:
            label = method.label.replace(method.spec.name, row.name, 1) if method else row.name
            method = method or Method.choose(row.method, row.preset, weights, row.options)
            resolution = self.resolution if row.resolution is None else row.resolution
            strength = self.strength if row.strength is None else row.strength
            enhancer = Enhancer(method, self.device, self.backend, resolution, strength)
            running = self._running[row.name, weights] = RunningMethod(label, enhancer)
            running.facts |= running.cost(self.side) if self.side else {}
        return self._running[row.name, weights]

    def metrics(self, evaluation: Evaluation) -> dict[str, Callable[..., Any]]:
        built = {}
        for spec in evaluation.metrics:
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
