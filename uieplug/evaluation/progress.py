"""The scores in `--out`: saved as a run goes, and used again wherever they still hold."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from uieplug.data.sets import Item
from uieplug.evaluation.comparison import EARLIER, Comparison
from uieplug.evaluation.merging import is_same_row
from uieplug.evaluation.results import Evaluation
from uieplug.output_file import OutputFile

SCORES = "scores.json"
SECONDS_BETWEEN_SAVES = 60
UNFINISHED = "the run had not reached its end"
TIMED_WITH = "device", "backend", "batch_size"


class KeptScores:
    """Without a folder, it does nothing."""

    def __init__(self, folder: Path | None, comparison: Comparison) -> None:
        self._file = OutputFile(folder / SCORES, earlier=EARLIER["json"]) if folder else None
        self._comparison, self._saved_at = comparison, time.monotonic()
        self._earlier: dict[str, Evaluation] = {}
        if self._file and self._file.path.exists():
            self._earlier = {each.name: each for each in Comparison.read(self._file.path).sets}

    def reuse(self, evaluation: Evaluation) -> None:
        """Takes each score whose picture, size, row and metric are all as they were."""
        old = self._earlier.get(evaluation.name)
        if old is None or (old.size, old.resize) != (evaluation.size, evaluation.resize):
            return
        pictures = dict(old.fingerprints.items() & evaluation.fingerprints.items())
        revisions = {(metric.name, metric.revision) for metric in old.metrics}
        metrics = {m.name for m in evaluation.metrics if (m.name, m.revision) in revisions}
        for key in evaluation.entries.keys() & old.entries.keys():
            row, was = evaluation.entries[key], old.entries[key]
            if is_same_row(row, was) and all(
                row.facts.get(k) == was.facts.get(k) for k in TIMED_WITH
            ):
                for run, saved in zip(row.runs, was.runs, strict=True):
                    run.images = {
                        name: {metric: scores[metric] for metric in scores if metric in metrics}
                        for name, scores in saved.images.items()
                        if name in pictures and (metrics & scores.keys() or not evaluation.metrics)
                    }
                    run.milliseconds = saved.milliseconds * len(run.images)  # it is their median
                    run.caveats = saved.caveats if run.images else []

    @contextmanager
    def saving(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._save([UNFINISHED])
            raise
        self._save([])

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
                self._save([UNFINISHED])
            yield item

    def _save(self, problems: Sequence[str]) -> None:
        sets = self._comparison.sets
        entries = [entry for each in sets for entry in each.entries.values()]
        if self._file and any(run.images for entry in entries for run in entry.runs):
            for entry in entries:
                entry.average_seeds()
            marked = [replace(each, problems=[*each.problems, *problems]) for each in sets]
            self._file.write(replace(self._comparison, sets=marked).to_bytes("json"))
        self._saved_at = time.monotonic()
