"""A training run, from its config to its weight file."""

import logging
import math
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from msgspec import structs
from torch import Tensor, nn

from uieplug import __version__
from uieplug.errors import FileError, PluginError, UsageError
from uieplug.models.state import save_weights
from uieplug.models.tracing import trace
from uieplug.models.weights import Record, read_record
from uieplug.pipeline.devices import choose_device, explaining_memory
from uieplug.pipeline.method import Method
from uieplug.pipeline.own_file import asked_for, is_from_a_file, stored_name
from uieplug.plugin import Recipe
from uieplug.plugin.options import recorded
from uieplug.plugin.specs import resolve
from uieplug.runtime.backend import use_backend
from uieplug.runtime.threads import use as use_threads
from uieplug.training.batches import Batches, to_batch
from uieplug.training.checkpoint import Checkpoint, named, read_checkpoint, save_checkpoint
from uieplug.training.config import choose_settings, load_data, starting_weights
from uieplug.training.config_file import WEIGHTS, TrainingConfig, store_config
from uieplug.training.data import fingerprint
from uieplug.training.distributed import ProcessGroup, is_main_process, join_group
from uieplug.training.learner import DivergedError, Learner
from uieplug.training.logs import TensorBoardLog, add_line, as_text
from uieplug.training.validation import PICTURES_SHOWN, VALIDATION_SIDE, Validator
from uieplug.training.workers import loading

log = logging.getLogger(__name__)

BEST, CHECKPOINT = "best.safetensors", "checkpoint.pt"
LOG, LOCK = "train.log", ".lock"
SECONDS_BETWEEN_CHECKPOINTS = 30
CHECKPOINT_BYTES_A_SECOND = 2e6  # so a large one is written less often
MOST_STEPS_BETWEEN_REVIEWS = 1000
STEPS_BETWEEN_PLOTS = 10

Report = Callable[[int, int, Mapping[str, float]], None]
"""Is told the steps done, the steps in all, and the latest figures."""


def train_as_configured(config: TrainingConfig, resume: bool, report: Report) -> Path:
    """On the config's own device, backend and threads."""
    use_threads(config.threads)
    with use_backend(config.backend), explaining_memory("try a lower --batch-size or --size"):
        return train(config, resume, choose_device(config.device), report)


def train(config: TrainingConfig, resume: bool, device: torch.device, report: Report) -> Path:
    """Returns the weight file."""
    with _claim(config.folder) if is_main_process() else nullcontext():
        earlier = [name for name in (CHECKPOINT, WEIGHTS, BEST) if (config.folder / name).exists()]
        if earlier and not (resume and CHECKPOINT in earlier):
            advice = "add --resume to go on with it, or " if CHECKPOINT in earlier else ""
            raise FileError(f"{config.folder} already holds a run; {advice}choose another --out")
        with join_group(device) as group:
            run = Run(
                config, group, read_checkpoint(config.folder / CHECKPOINT) if earlier else None
            )
            try:
                run.finish(report)
            except DivergedError as error:
                step = run.step if error.step is None else error.step
                raise DivergedError(
                    f"stopped at step {step + 1}: {error}. {config.folder / CHECKPOINT} holds "
                    f"step {run.saved_step}, the last good one saved. "
                    "Try a lower --setting rate=..."
                ) from error
    return config.folder / WEIGHTS


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    """Keeps other trainings out. A run that writes nothing leaves no folder behind."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise FileError(f"another training is using {folder}; choose another --out") from None
    try:
        with lock:
            yield
    finally:  # only now, since Windows deletes no file that is open
        if is_new and {path.name for path in folder.iterdir()} <= {LOCK}:
            shutil.rmtree(folder, ignore_errors=True)


def _choose_method(config: TrainingConfig, earlier: Checkpoint | None) -> Method:
    """A resumed network is built as it was, whatever today's preset says."""
    options, word, start = config.options, config.weights, None
    if word and (word == "shipped" or not earlier or Path(word).exists()):
        start = starting_weights(word, config.method, config.preset)
    if earlier and word == "shipped" and start and read_record(start):
        start = None  # the shipped weights may since have become another network's
    spec = asked_for(config.method, with_weights=bool(start), untrained_ok=True)
    if earlier:
        given = earlier.without_retired("option", options, spec.options)
        options = {**earlier.options(spec.options), **given}
    return Method.choose(spec, config.preset, start, options, shipped=False)


def _recipe_of(method: Method, network: object) -> type[Recipe]:
    if method.recipe is None:
        raise UsageError(f"{method.label} declares no recipe, so it cannot be trained")
    if not (isinstance(network, nn.Module) and any(p.requires_grad for p in network.parameters())):
        raise PluginError(f"{method.label} is no torch module with parameters, so it cannot learn")
    if not (isinstance(recipe := resolve(method.recipe), type) and issubclass(recipe, Recipe)):
        raise PluginError(f"the recipe of {method.label} must be a subclass of Recipe")
    return recipe


class Run:
    def __init__(
        self, config: TrainingConfig, group: ProcessGroup, earlier: Checkpoint | None
    ) -> None:
        self.group = group
        torch.manual_seed(config.seed)
        self.method, network = _choose_method(config, earlier).load(untrained_ok=True)
        recipe_type, given = _recipe_of(self.method, network), config.settings
        assert isinstance(network, nn.Module)
        if earlier:
            given = dict(earlier.without_retired("setting", given, recipe_type.all_defaults()))
        self.settings = choose_settings(recipe_type, given, group)
        val_size = config.val_size or (
            "native" if self.settings["native_crop"] else VALIDATION_SIDE
        )
        self.config = structs.replace(
            config,
            preset=self.method.preset,
            options=dict(self.method.options),
            settings=dict(self.settings),
            val_size=val_size,
        )

        recipe = recipe_type(network.to(group.device).train(), self.settings)
        self.validator = Validator(config.val_metric, val_size, self.method, group.device)
        self.pools, self.validation = load_data(config, recipe, self.validator, group)
        if self.validation:
            self.validator.check(self.validation)
        self.learner = Learner(recipe, group, config.precision, config.ema)
        self.step = self.saved_step = 0
        self.best = -math.inf
        self.identity = {
            "method": stored_name(self.method.spec),
            "seed": config.seed,
            "precision": config.precision,
            "ema": config.ema,
            "val_metric": self.validator.metric.name,
            "val_size": str(self.validator.size or "native"),
            "the data's fingerprint": fingerprint(*self.pools.values(), self.validation),
            **named(self.method.options, recorded(self.settings)),
        }
        if earlier:
            defaults = named(self.method.spec.options, recipe_type.all_defaults())
            earlier.require(self.identity, defaults)
            self._resume(earlier)

    def _resume(self, earlier: Checkpoint) -> None:
        try:
            self.learner.load_state_dict(earlier.state["learner"])
        except (RuntimeError, ValueError, KeyError) as error:
            raise FileError(f"{earlier.path} does not fit the network as it is now") from error
        self.step = self.saved_step = earlier.state["step"]
        self.best = earlier.state["best"]
        if self.group.is_main:
            log.info("going on from step %d", self.step)

    def finish(self, report: Report) -> None:
        if not self.group.is_main:
            for _ in self._steps():
                pass
            return
        config, steps, shown = self.config, self.settings["steps"], dict[str, float]()
        tenth = max(1, steps // 10)
        review_every = config.val_every or min(tenth, MOST_STEPS_BETWEEN_REVIEWS)
        store_config(config)
        next_save, text = self._save_checkpoint(), config.folder / LOG
        start = f"{self.method.label}, seed {config.seed}, from step {self.step}"
        add_line(text, f"uieplug {__version__} on {self.group.device}: {start}")
        with closing(TensorBoardLog(config.folder / "tensorboard", self.step)) as board:
            for figures in self._steps():
                reviewing = self.step % review_every == 0 or self.step == steps
                best = self.best
                writing = reviewing or self.step % config.log_every == 0
                if writing or self.step % STEPS_BETWEEN_PLOTS == 0:
                    latest = {name: float(value) for name, value in figures.items()}
                    latest |= self._review(board) if reviewing else {}
                    shown |= latest
                    latest["rate"] = self.learner.rate
                    board.plot(self.step, latest)
                    if writing:
                        add_line(text, f"step {self.step} of {steps}: {as_text(latest)}")
                # With each new best, or a resumed run could replace those weights with worse ones.
                is_due = time.monotonic() > next_save or self.best > best
                if is_due or self.step % tenth == 0 or self.step == steps:
                    next_save = self._save_checkpoint()
                report(self.step, steps, shown)
        with self.learner.averaged():
            self._save_weights(WEIGHTS)

    def _steps(self) -> Iterator[dict[str, Tensor]]:
        """Takes the remaining steps, and yields each one's figures."""
        group, steps, seed = self.group, self.settings["steps"], self.config.seed
        multiple = self.method.size_multiple * self.method.scale
        batches = Batches(self.pools, self.settings, multiple, seed, group.rank, group.size)
        on_gpu, workers = group.device.type == "cuda", self.config.workers
        if workers is None:
            workers = min(torch.get_num_threads(), 8) if on_gpu else 0
        cache = self.config.folder / f".pictures-{group.rank}"
        with loading(batches, range(self.step, steps), workers, cache, on_gpu) as loader:
            for parts in loader:
                # Dropout and the recipe's own draws depend on the step alone, as the batch does.
                torch.manual_seed(
                    np.random.default_rng([seed, 3, self.step, group.rank]).integers(2**63)
                )
                figures = self.learner.learn(to_batch(parts, group.device), self.step)
                self.step += 1
                if self.step % STEPS_BETWEEN_PLOTS == 0 or self.step == steps:
                    self.learner.check_losses()  # only where the plot waits for the card anyway
                yield figures

    def _review(self, board: TensorBoardLog) -> dict[str, float]:
        self.learner.check_losses()
        samples = self.validation or next(filter(None, self.pools.values()))[:PICTURES_SHOWN]
        with self.learner.averaged():
            network, scored = self.learner.network, bool(self.validation)
            score, sheet = self.validator.validate(network, samples, scored=scored)
            if score is not None and (merit := self.validator.merit(score)) > self.best:
                self.best = merit
                self._save_weights(BEST)
        board.show(self.step, sheet)
        return {} if score is None else {f"validation {self.validator.metric.name.upper()}": score}

    def _save_checkpoint(self) -> float:
        """Returns the time at which the next one is due."""
        state = {"step": self.step, "best": self.best, "learner": self.learner.state_dict()}
        save_checkpoint(path := self.config.folder / CHECKPOINT, self.identity, state)
        self.saved_step = self.step
        pause = max(SECONDS_BETWEEN_CHECKPOINTS, path.stat().st_size / CHECKPOINT_BYTES_A_SECOND)
        return time.monotonic() + pause

    def _save_weights(self, name: str) -> None:
        method = self.method
        start = method.weights or self.config.weights
        training = {
            # The last two parts name a set without giving away where its owner keeps it.
            "data": ["/".join(Path(where).parts[-2:]) for where in self.config.data],
            "clean": ["/".join(Path(where).parts[-2:]) for where in self.config.clean],
            "pictures": {source.name.lower(): len(pool) for source, pool in self.pools.items()},
            "settings": {
                k: Path(v).name if isinstance(v, str) else v for k, v in self.settings.items()
            },
            "started_from": start and Path(start).name,
            "ema": self.config.ema,
            "seed": self.config.seed,
            "step": self.step,
        }
        record = Record(
            stored_name(method.spec), method.preset, method.options, method.working_size, training
        )
        network: Any = self.learner.network
        if is_from_a_file(method.spec):  # under its own names, so that its author can load them
            network, traced = network.network, None
        else:
            traced = trace(network, method.spec.revision)
        save_weights(self.config.folder / name, network.state_dict(), record, traced)
