"""`uieplug.enhance`, which keeps the methods that it loaded last."""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from uieplug.correction.operators.arrays import Pixels
from uieplug.files import at_home, states_of
from uieplug.pipeline.enhancer import Enhancer, load
from uieplug.pipeline.own_file import Asked
from uieplug.plugin.registry import registry
from uieplug.runtime.threads import use as use_threads

METHODS_KEPT = 4


def enhance(
    image: ArrayLike, method: Asked | None = None, strength: float = 1.0, **settings: Any
) -> Pixels:
    """Enhances one RGB (H, W, 3) array of uint8, uint16 or floats in [0, 1]; see `load`."""
    use_threads(settings.pop("threads", None))
    if callable(method):  # its weights may have changed since the last call
        return load(method, **settings)(image, strength)
    # Any setting may name a file. They are looked at before loading, so no change can slip by.
    values = *settings.values(), *(settings.get("options") or {}).values()
    named = states_of(
        at_home(str(value)) for value in values if isinstance(value, str | os.PathLike)
    )
    slot = _slot(registry(), method, repr(settings), named)
    kept = slot[0]
    if kept is None or kept.states != states_of(kept.enhancer.method.files):
        enhancer = load(method, **settings)
        kept = slot[0] = _Kept(enhancer, states_of(enhancer.method.files))
    return kept.enhancer(image, strength)


@dataclass(frozen=True)
class _Kept:
    enhancer: Enhancer
    states: object
    """Of its weight files, which no setting need have named."""


@lru_cache(METHODS_KEPT)
def _slot(*_: object) -> list[_Kept | None]:
    return [None]
