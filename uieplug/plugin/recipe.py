"""How an enhancer is trained. The framework brings the data, the loop and the checkpoints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

from uieplug.plugin.options import Options

if TYPE_CHECKING:
    from torch import Tensor, nn
    from torch.optim import Optimizer

SETTINGS_HELP = {
    "steps": "Training steps, of one batch each",
    "batch_size": "Samples in a batch, over all processes",
    "rate": "The learning rate",
    "clip_norm": "The gradient's largest norm; 0 for no limit",
    "size": "A sample's side, in pixels",
    "height": "A sample's height, if it is not square",
    "vary_size": "Other sizes and shapes too",
    "native_crop": "Cut samples out at the picture's own scale, instead of resizing",
    "min_crop": "The least share of a picture's area that a resized sample covers",
    "flip": "Random flips and quarter turns",
    "share_turned": "With flip: how many samples are upside down, and how many on their side",
    "share_paired": "A batch's share of pairs, among the sources that are present",
    "share_unpaired": "Its share of photos without a reference",
    "share_simulated": "Its share of --clean photos under simulated water",
    "share_clean": "Its share of --clean photos as they are",
}


class Source(IntEnum):
    """Where a sample comes from."""

    PAIRED = 0
    UNPAIRED = 1
    """An underwater photo with no reference; it stands in as its own."""
    SIMULATED = 2
    """A clean photo under the water model."""
    CLEAN = 3
    """A picture that needs nothing, and so is its own reference."""


class Batch(NamedTuple):
    raw: Tensor
    """RGB float32 (N, 3, H, W) in [0, 1]."""
    reference: Tensor
    source: Tensor
    """Each sample's Source, (N,)."""
    scene: Tensor | None = None
    """For a recipe that `needs_scene`: (N, 2, H, W), the labels for water and for distance.
    They are zeros in samples that are made from photos taken in air."""


class Update(Protocol):
    def __call__(self, loss: Tensor, optimiser: Optimizer) -> None:
        """Takes one step down `loss`, with any loss scaling and gradient clipping."""


class Recipe:
    """Adam on the L1 loss. Subclasses replace as much of that as they need.

    Under torchrun, `network` and the trainable `extras` are replaced by their
    DistributedDataParallel wrappers before the first step.
    """

    defaults: ClassVar[Options] = {
        "steps": 10_000,
        "batch_size": 8,
        "rate": 2e-4,
        "clip_norm": 0.0,
        "size": 256,
        "height": 0,
        "vary_size": False,
        "native_crop": False,
        "min_crop": 1.0,
        "flip": False,
        "share_turned": 0.25,
        "share_paired": 0.3,
        "share_unpaired": 0.2,
        "share_simulated": 0.3,
        "share_clean": 0.2,
    }
    """The settings, which `--setting KEY=VALUE` changes. A subclass lists only its differences."""

    def __init__(self, network: nn.Module, settings: Options) -> None:
        self.network, self.settings = network, settings
        self.extras = dict(self.make_extras())
        self.optimisers = list(self.make_optimisers())

    @classmethod
    def all_defaults(cls) -> Options:
        layers = (vars(parent).get("defaults", {}) for parent in reversed(cls.__mro__))
        return {key: value for layer in layers for key, value in layer.items()}

    @property
    def needs_reference(self) -> bool:
        return True

    @property
    def needs_scene(self) -> bool:
        return False

    def make_extras(self) -> Mapping[str, nn.Module]:
        """Modules that only training needs, such as a discriminator."""
        return {}

    def make_optimisers(self) -> Sequence[Optimizer]:
        from torch.optim import Adam

        return [Adam(self.network.parameters(), self.settings["rate"])]

    def rate_factor(self, progress: float) -> float:
        """What every learning rate is multiplied by, as `progress` goes from 0 to 1."""
        return 1.0

    def loss(self, result: Tensor, reference: Tensor) -> Tensor:
        return (result - reference).abs().mean()

    def step(self, batch: Batch, update: Update) -> Mapping[str, Tensor]:
        """Trains on one batch, and returns the figures to plot."""
        loss = self.loss(self.network(batch.raw), batch.reference)
        update(loss, self.optimisers[0])
        return {"loss": loss}
