"""Making what a config's sets and rows need first: a split, a synthetic set and trained weights."""

import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from uieplug.data.sets import DataSet, find_set, folder_and_list
from uieplug.errors import FileError
from uieplug.evaluation.config import EvaluationConfig, Row, Split, Synthetic
from uieplug.evaluation.results import MethodScores
from uieplug.extras import require
from uieplug.files import hash_of, make_folder, write_atomically
from uieplug.models.weights import read_record
from uieplug.pipeline.devices import Machine

log = logging.getLogger(__name__)

OnStep = Callable[[int, int, Mapping[str, float]], None]
"""Is told a training's steps done, its steps in all, and its latest figures."""


def paths_of(where: str) -> list[Path]:
    return [path for path in folder_and_list(where) if path]


def sets_of(row: Row) -> list[str]:
    """Those that its training reads."""
    run = row.training
    return [*run.data, *run.clean, *filter(None, [run.val])] if run else []


def made_from(config: EvaluationConfig) -> dict[Path, Path]:
    """Each list or set that can be made, and the folder that it is made from."""
    sources: dict[Path, Path] = {}
    if split := config.split:
        sources |= {Path(split.test): Path(split.folder), Path(split.train): Path(split.folder)}
    if synthetic := config.synthetic:
        sources[Path(synthetic.folder)] = Path(synthetic.clean)
    return sources


def make_data(config: EvaluationConfig, sets: Iterable[str]) -> None:
    """What `sets` need of it. Whatever is there already is taken as it is."""
    needed = {path for where in sets for path in paths_of(where)}
    if (split := config.split) and needed & {Path(split.test), Path(split.train)}:
        _make_split(split)
    synthetic = config.synthetic
    if synthetic and (folder := Path(synthetic.folder)) in needed and not folder.exists():
        _make_synthetic(synthetic)


def _make_split(split: Split) -> None:
    """Either list decides the other. With neither, a hash of each name does, on any machine."""

    def names(data: DataSet) -> set[str]:
        return {item.name for item in data.items}

    everything = names(find_set(split.folder))
    test, train = (
        names(find_set(f"{split.folder}@{path}")) if Path(path).exists() else None
        for path in (split.test, split.train)
    )
    if test is None and train is None:
        count = max(round(len(everything) * split.test_share), 1)
        test = set(sorted(everything, key=hash_of)[:count])
    test = everything - (train or set()) if test is None else test
    train = everything - test if train is None else train
    if shared := test & train:
        raise FileError(
            f"{min(shared)} is in both {split.test} and {split.train}; if you change the split, "
            "also remove the runs that were trained on the old one"
        )
    if not (test and train):
        raise FileError(
            f"{split.folder} has no pictures left for {split.train if test else split.test}"
        )
    for path, chosen in (Path(split.test), test), (Path(split.train), train):
        if not path.exists():
            write_atomically(path, "".join(f"{name}\n" for name in sorted(chosen)).encode())
            log.info("Wrote %s, which names %d of %d pictures", path, len(chosen), len(everything))
    if unlisted := len(everything - test - train):
        log.warning("%d pictures of %s are in neither of its two lists", unlisted, split.folder)


def _make_synthetic(synthetic: Synthetic) -> None:
    """As `uieplug synth` does. It gets its name once it is whole, so no run trains on a part."""
    from uieplug.data.jerlov import WATER_TYPES
    from uieplug.data.synth import plan_dives

    folder, depth = Path(synthetic.folder), Path(synthetic.depth) if synthetic.depth else None
    dives = plan_dives(Path(synthetic.clean), folder, depth, list(WATER_TYPES), synthetic.count, 0)
    log.info("Making %d pairs in %s from %s", len(dives), folder, synthetic.clean)
    make_folder(folder.parent)
    with TemporaryDirectory(prefix=".uieplug-partial-", dir=folder.parent) as temporary:
        for dive in dives:
            dive.write(Path(temporary, "pairs"), 0, overwrite=False)
        Path(temporary, "pairs").rename(folder)


def untrained(config: EvaluationConfig, steps: int | None) -> list[Row]:
    """The rows whose runs have not reached their last step, or were made with other settings."""
    if config.costs_only:
        return []
    return [row for row in config.rows if row.training and _differences(row, steps)]


def note_training(row: Row, scores: MethodScores) -> None:
    """Saved scores may have brought caveats from the config as it was then."""
    others = [caveat for caveat in scores.caveats if not caveat.startswith("trained ")]
    scores.caveats = [*others, *_differences(row, None)]


def _differences(row: Row, steps: int | None) -> list[str]:
    """How a row's weights fall short of its training config, in words for a table's notes."""
    run, (weights,) = row.training, row.files
    assert run
    if not (weights.exists() and (record := read_record(weights))):
        return ["trained by another program"]

    def names(sets: Iterable[str]) -> str:
        """Of each set's folder or list, since the rest depends on where the command was run."""
        return "+".join(Path(where.rpartition("@")[2]).name for where in sets)

    wanted = run.settings | {"seed": run.seed, "ema": run.ema, "data": names(run.data)}
    had = record.training.get("settings", {}) | record.training
    had["data"] = names(had.get("data", ()))
    done, total = record.training.get("step", 0), steps or wanted["steps"]
    return [f"trained for only {done:,} of {total:,} steps"] * (done < total) + [
        f"trained with {key}={had[key]}, not {value}"
        for key, value in wanted.items()
        # Of a setting that may be a path, the record has only the last part.
        if key != "steps" and had.get(key, value) not in (value, Path(str(value)).name)
    ]


def train_rows(
    config: EvaluationConfig, steps: int | None, machine: Machine, on_step: OnStep
) -> None:
    """Each as `uieplug train --config FILE --resume` does."""
    for row in untrained(config, steps):
        require(f"training {row.name}", "torch")
        from uieplug.training.loop import train_as_configured

        run = row.training
        assert run
        make_data(config, sets_of(row))
        run = structs.replace(
            run,
            settings=run.settings | ({"steps": steps} if steps else {}),
            device=run.device if machine.device == "auto" else machine.device,
            backend=run.backend if machine.backend == "auto" else machine.backend,
            threads=machine.threads or run.threads,
        )
        log.info("Training %s in %s", row.name, run.folder)
        train_as_configured(run, True, on_step)
