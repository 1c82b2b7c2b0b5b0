"""Rewrites the performance page's tables and chart: python -m benchmarks.page RESULTS.json..."""

import json
import os
import re
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.results import EMULATED, OURS, Race
from uieplug.profiling.machine import machine

DOCS = Path(__file__).parents[1] / "docs"
OTHER_WORK = ("native, AVX2",)
TITLES = {
    "benchmarks/test_jobs.py": "Whole jobs",
    "benchmarks/test_formats.py": "Photo formats",
    "benchmarks/test_graded_jobs.py": "The Grade and denoising",
    "benchmarks/test_finishing.py": "Finishing",
    "benchmarks/test_cropping.py": "Cropping and straightening",
    "benchmarks/test_stopped_clip.py": "A stopped clip",
    "benchmarks/test_networks.py": "Networks",
    "benchmarks/test_kernels.py": "Kernels",
    "benchmarks/test_metrics.py": "Metrics",
    "benchmarks/gpu/test_kernels.py": "Operators",
    "benchmarks/gpu/test_networks.py": "The papers' networks",
    "benchmarks/gpu/test_training.py": "Training",
}
DRAWN = "benchmarks/test_networks.py", "benchmarks/test_kernels.py"


def table(group, limits):
    rivals = list(dict.fromkeys(name for race in group for name in race.ratios))
    has_limits = limits and any(race.facts.keys() & limits.keys() for race in group)
    rows = [
        [
            "Work",
            *["Threads"] * bool(limits),
            "Ours, ms",
            *rivals,
            *["Share of the limit"] * bool(has_limits),
        ]
    ]
    rows.append(["---"] * len(rows[0]))
    for race in group:
        ours = race.seconds[OURS]
        shares = [
            f"{race.facts[unit] / ours / rate:.0%} of {what}"
            for unit, (what, rate) in limits.items()
            if unit in race.facts
        ]
        ratios = [f"{race.ratios[name]:.2f}×" if name in race.ratios else "" for name in rivals]
        time = f"{1000 * ours:.3g}" if ours < 1 else f"{1000 * ours:.0f}"
        rows.append(
            [race.name, *[str(race.facts["threads"])] * bool(limits), time, *ratios, *shares]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def measured_limits(found):
    limits = {}
    for unit, what in (("macs", "arithmetic"), ("bytes", "memory")):
        for race in (race for race in found if race.name == f"limit of {what}"):
            limits[unit] = what, race.facts[unit] / min(race.seconds.values())
    return limits


def draw(group, path):
    names, gains = [], []
    for race in (race for race in reversed(group) if race.facts["threads"] == 1):
        rival, gain = min(
            ((n, r) for n, r in race.ratios.items() if n not in OTHER_WORK),
            key=lambda pair: pair[1],
        )
        names.append(race.name)
        gains.append((gain, f"{gain:.1f}× {rival}"))
    figure = Figure((8, 0.3 * len(names) + 0.9), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(
        axes.barh(names, [gain for gain, _ in gains], color="#0b6e8a"),
        [label for _, label in gains],
        padding=3,
    )
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set(
        xscale="log", xlabel="our speed over the strongest rival's, on one thread", xlim=(0.5, 300)
    )
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "uieplug"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(*paths):
    found = [Race(**race) for path in paths for race in json.loads(path.read_text())]
    if any(race.facts["device"] == EMULATED for race in found):
        sys.exit("these figures are a rehearsal's, and say nothing about speed")
    limits, facts = measured_limits(found), found[0].facts
    if on_gpu := facts["device"] != "cpu":
        parts = [f"Measured on an {facts['device']}, with torch {facts['torch']}."]
    else:
        rates = f"{limits['macs'][1] / 1e9:.0f} GMAC/s and {limits['bytes'][1] / 1e9:.0f} GB/s"
        cpu = machine("cpu")["hardware"]["cpu"]
        parts = [
            f"Measured on {os.cpu_count()} cores of an {cpu}, with torch "
            f"{facts['torch']}. One thread's limits there were {rates}."
        ]
    ours = [race for race in found if OURS in race.seconds]
    for file in dict.fromkeys([*TITLES, *(race.file for race in ours)]):
        if group := [race for race in ours if race.file == file]:
            parts += [f"### {TITLES[file]}"] * (file in TITLES) + [table(group, limits)]
    if not on_gpu:
        draw([race for race in ours if race.file in DRAWN], DOCS / "speed.svg")

    page, mark = DOCS / "performance.md", "gpu" if on_gpu else "cpu"
    text = "\n\n".join([f"<!-- {mark} -->", *parts, f"<!-- /{mark} -->"])
    page.write_text(
        re.sub(
            f"<!-- {mark} -->.*<!-- /{mark} -->", lambda _: text, page.read_text(), flags=re.DOTALL
        )
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
