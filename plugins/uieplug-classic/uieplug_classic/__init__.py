"""The classical methods that MCFR-Net and UTR are compared with."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from uieplug.plugin import EnhancerSpec, hookimpl

MATTING_SIZE = 512  # a sparse solve takes seconds here, and far longer above


def _on_batches(function: str, **options: Any) -> Callable[[Any], Any]:
    """Each method takes one RGB float64 (H, W, 3) array."""
    import torch

    method = resolve_name(f"uieplug_classic.{function}")

    def enhance(batch: torch.Tensor) -> torch.Tensor:
        pictures = batch.permute(0, 2, 3, 1).contiguous().cpu().double().numpy()
        results = [torch.from_numpy(method(picture, **options).clip(0, 1)) for picture in pictures]
        return torch.stack(results).permute(0, 3, 1, 2).to(batch)

    return enhance


def _spec(name: str, summary: str, function: str, **facts: Any) -> EnhancerSpec:
    return EnhancerSpec(name, summary, partial(_on_batches, function), **facts)


@hookimpl
def uieplug_enhancers() -> list[EnhancerSpec]:
    matting = partial(_spec, options={"approximate": False}, working_size=MATTING_SIZE)
    return [
        matting("udcp", "Underwater dark channel prior", "udcp:udcp", citation="Drews et al. 2016"),
        matting(
            "ibla", "Blurriness and light absorption", "ibla:ibla", citation="Peng, Cosman 2017"
        ),
        _spec(
            "gdcp", "Generalised dark channel prior", "gdcp:gdcp", citation="Peng, Cao, Cosman 2018"
        ),
        _spec(
            "wb", "Grey-world white balance", "balance:white_balance", options={"lend_red": False}
        ),
        _spec(
            "fusion", "Colour balance and fusion", "fusion:fusion", citation="Ancuti et al. 2018"
        ),
        _spec(
            "mlle",
            "Minimal colour loss, local contrast (approximate)",
            "mlle:mlle",
            citation="Zhang et al. 2022",
        ),
    ]
