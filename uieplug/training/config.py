"""What the user asked to train, checked and filled in."""

import logging
import math
from pathlib import Path

import numpy as np

from uieplug.data.labels import read_label
from uieplug.errors import FileError, UsageError
from uieplug.media.pixels import Pixels
from uieplug.pipeline.enhancer import load
from uieplug.pipeline.method import local_file
from uieplug.pipeline.own_file import asked_for
from uieplug.plugin import Recipe, Source
from uieplug.plugin.options import LARGEST_SIDE, Options, override
from uieplug.training.batches import sides
from uieplug.training.config_file import TrainingConfig
from uieplug.training.data import Label, Sample, SampleReader
from uieplug.training.distributed import ProcessGroup
from uieplug.training.validation import Validator

log = logging.getLogger(__name__)


def starting_weights(word: str, method: str, preset: str | None) -> Path:
    """A file's name, or "shipped" for the weights that the method comes with."""
    if word != "shipped":
        if not Path(word).is_file():
            raise UsageError(f"there is no weight file {word}")
        return Path(word)
    weights = asked_for(method, with_weights=False).variant(preset).weights
    if weights is None:
        raise UsageError(f"{method}{f' ({preset})' if preset else ''} comes with no weights")
    return local_file(weights)


def choose_settings(recipe: type[Recipe], given: Options, group: ProcessGroup) -> Options:
    settings = override(recipe.all_defaults(), given, "setting")
    for key, least in {"steps": 1, "batch_size": 1, "size": 32, "rate": 0, "clip_norm": 0}.items():
        if settings[key] < least:
            raise UsageError(f"setting {key} must be at least {least}, not {settings[key]}")
    if settings["height"] and not 32 <= settings["height"] <= LARGEST_SIDE:
        raise UsageError(f"a sample's height must be from 32 to {LARGEST_SIDE}")
    if not 0 < settings["min_crop"] <= 1:
        raise UsageError("setting min_crop must be above 0 and at most 1")
    if settings["batch_size"] % group.size:
        raise UsageError(f"a batch of {settings['batch_size']} cannot be split {group.size} ways")
    return settings


def load_data(
    config: TrainingConfig, recipe: Recipe, validator: Validator, group: ProcessGroup
) -> tuple[dict[Source, list[Sample]], list[Sample]]:
    """The training samples by source, and the validation samples."""
    loader = SampleReader(group.size)
    side = math.ceil(max(sides(recipe.settings)) / math.sqrt(recipe.settings["min_crop"]))
    side = LARGEST_SIDE if recipe.settings["native_crop"] else side
    validation = loader.load([config.val] if config.val else [], validator.shorter_side)
    label = _labelling(config.labels) if recipe.needs_scene else None
    samples = loader.without_leaks(loader.load(config.data, side, label), validation)
    clean = loader.without_leaks(loader.load(config.clean, side), validation)
    for problem in loader.problems if group.is_main else ():
        log.warning(problem)
    if loader.problems and not config.skip_bad:
        raise FileError("the data has the problems named above; --skip-bad trains without those")
    if not samples or (config.val and not validation):
        raise FileError("no usable pictures are left")

    unpaired = [sample for sample in samples if sample.item.reference is None]
    lacking = [sample for sample in validation if sample.item.reference is None]
    lacking = lacking if validator.metric.needs_reference else []
    if lacking := lacking + (unpaired if recipe.needs_reference else []):
        has_looks = "look" in recipe.settings and lacking[0].item not in [
            s.item for s in validation
        ]
        raise FileError(
            f"{lacking[0].item.raw.parent} has no references, which this run needs: "
            "a paired set is a folder with raw/ and reference/ in it"
            + "; --setting look=vivid or look=gentle needs none"
            * has_looks
        )
    pools = {
        Source.PAIRED: [sample for sample in samples if sample.item.reference],
        Source.UNPAIRED: unpaired,
        Source.SIMULATED: clean,
        Source.CLEAN: clean,
    }
    return pools, validation


def _labelling(folder: str | None) -> Label:
    """The teacher's labels or, without them, the Scene that the default network finds."""
    if folder:
        return lambda photo, _: read_label(Path(folder), photo)
    default = load(device="cpu")

    def label(_: Path, pixels: Pixels) -> Pixels:
        scene = default.estimate(pixels).scene
        return np.dstack([scene.water, scene.distance])

    return label
