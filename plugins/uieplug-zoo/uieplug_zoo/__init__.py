"""The networks that MCFR-Net and UTR are compared with. No weights come with them."""

from typing import Any

from uieplug.plugin import EnhancerSpec, hookimpl


def _spec(
    name: str, summary: str, network: str, citation: str, *, published: bool, **facts: Any
) -> EnhancerSpec:
    """`published` says that its authors' PyTorch checkpoint can be loaded."""
    module = f"uieplug_zoo.{name.replace('-', '_')}"
    from_file = f"{module}:from_checkpoint" if published else None
    return EnhancerSpec(
        name,
        summary,
        f"{module}:{network}",
        citation=citation,
        recipe=f"{module}:Training",
        from_file=from_file,
        **facts,
    )


@hookimpl
def uieplug_enhancers() -> list[EnhancerSpec]:
    return [
        _spec("waternet", "Water-Net: gated fusion", "WaterNet", "Li et al. 2019", published=True),
        _spec(
            "funie",
            "FUnIE-GAN",
            "Generator",
            "Islam, Xia, Sattar 2020",
            published=True,
            size_multiple=32,
        ),
        _spec(
            "uwcnn", "UWCNN: ten dense layers", "UWCNN", "Li, Anwar, Porikli 2020", published=False
        ),
        _spec(
            "shallow-uwnet",
            "Shallow-UWnet",
            "ShallowUWnet",
            "Naik, Swarnakar, Mittal 2021",
            published=True,
        ),
        _spec(
            "sci", "SCI: for low light; it only brightens", "SCI", "Ma et al. 2022", published=True
        ),
        _spec(
            "unet",
            "A plain U-Net",
            "UNet",
            "Ronneberger, Fischer, Brox 2015",
            published=False,
            size_multiple=16,
        ),
    ]
