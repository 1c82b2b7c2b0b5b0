"""Registers the built-in enhancers, through the same hook as any plugin."""

from pathlib import Path

from uieplug.plugin import EnhancerSpec, Preset, hookimpl
from uieplug.runtime.plan import Plan, Step

SHIPPED = Path(__file__).parent / "shipped"
WORKING_SIZE = 256
LOOKS = {
    "mcfr": ("Vivid", "Full colour and contrast"),
    "utr": ("Gentle", "Softer, and closer to the original"),
    "balance": ("Simple balance", "Only evens out the colours"),
    "identity": ("None", "The original, under the sliders"),
}
"""What the studio calls each method, and says of it."""

# The spec's own defaults are the paper's. They also stand for any option that an older weight
# file lacks, so a new option's default must leave the network as it was.
FRAME = {
    "balance": False,
    "balance_tail": 0.003,
    "balance_max_gain": 3.0,
    "stride": 1,
    "head": "colour",
    "scene": False,
}
HEAD = {"head": "contrast"}
COMPACT = {
    **HEAD,
    "balance": True,
    "scene": True,
    "stride": 4,
    "width": 16,
    "head_size": 16,
    "key_grid": 8,
}

MCFR = EnhancerSpec(
    "mcfr",
    "MCFR-Net; the shipped weights are vivid",
    "uieplug.models.mcfr.network:build",
    citation="A Multi-Scale Contextual Fusion Residual Network for Underwater Image Enhancement",
    options={
        **FRAME,
        "width": 64,
        "head_size": 32,
        "key_grid": 16,
        "afae": True,
        "rdam": True,
        "mffd": True,
    },
    presets={
        "compact": Preset(
            options=COMPACT,
            working_size=WORKING_SIZE,
            weights=SHIPPED / "mcfr.safetensors",
            recipe="uieplug.models.compact.recipe:CompactRecipe",
        ),
        "paper": Preset(options=HEAD, recipe="uieplug.models.mcfr.recipe:McfrRecipe"),
    },
    size_multiple=16,
)

UTR = EnhancerSpec(
    "utr",
    "UTR; the shipped weights are gentle",
    "uieplug.models.utr.network:build",
    citation=(
        "Underwater Image Enhancement with a Hybrid U-Net-Transformer and Recurrent Multi-Scale "
        "Modulation"
    ),
    options={
        **FRAME,
        "width": 64,
        "head_size": 64,
        "key_grid": 16,
        "transformer": True,
        "layers": 4,
        "rmsfm": True,
        "iterations": 3,
    },
    presets={
        "compact": Preset(
            options={**COMPACT, "key_grid": 4, "layers": 2},
            working_size=WORKING_SIZE,
            weights=SHIPPED / "utr.safetensors",
            recipe="uieplug.models.compact.recipe:CompactRecipe",
        ),
        "paper": Preset(options=HEAD, recipe="uieplug.models.utr.recipe:UtrRecipe"),
    },
    size_multiple=16,
)


def _balance_plan() -> Plan:
    settings = {"tail": FRAME["balance_tail"], "max_gain": FRAME["balance_max_gain"]}
    return Plan([Step("colour_balance", [0], settings)])


@hookimpl
def uieplug_enhancers() -> list[EnhancerSpec]:
    return [
        MCFR,
        UTR,
        EnhancerSpec(
            "balance",
            "The colour balance alone",
            "uieplug.models.wrappers:Balance",
            working_size=WORKING_SIZE,
            plan=_balance_plan,
        ),
        EnhancerSpec(
            "identity",
            "Changes nothing",
            "torch.nn:Identity",
            working_size=WORKING_SIZE,
            plan=lambda: Plan([]),
        ),
        EnhancerSpec(
            "onnx",
            "Any exported RGB-to-RGB network, named with --weights",
            None,
            options={"signed": False, "bgr": False, "size_multiple": 1},
            from_file="uieplug.models.onnx:OnnxNetwork",
        ),
    ]
