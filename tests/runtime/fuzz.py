"""Runs damaged plans, which must be refused or do no harm: python -m tests.runtime.fuzz COUNT"""

import json
import random
import sys
from collections import Counter

import numpy as np
import torch

from tests.runtime.conftest import VARIANTS, arrays_of, stirred
from uieplug.models.tracing import trace
from uieplug.runtime import native, program
from uieplug.runtime.plan import Plan, PlanError
from uieplug.runtime.program import LAYERS
from uieplug.runtime.runner import Runner

ODD = [None, True, -1, 0, 1, 2, 3, 7, 64, 2**31, 2**70, 0.5, 1e30, float("nan"), "", "relu", [], {}]


def damaged(steps, tensors, draw):
    """Cut short after the damage and led back to the picture, so that the damaged step runs."""
    number = draw.randrange(len(steps))
    steps, tensors = json.loads(json.dumps(steps[: number + 4])), dict(tensors)
    step, other = steps[number], draw.choice(steps)
    inputs, settings = step["inputs"], step["settings"]
    kind = draw.randrange(6)
    if kind == 0 and settings:
        key = draw.choice(list(settings))
        settings[key] = draw.choice([*ODD, *[other["settings"].get(key)] * 6])
    elif kind == 1:
        step["layer"] = draw.choice(list(LAYERS))
    elif kind == 2:
        step["layer"], step["settings"] = other["layer"], other["settings"]
    elif kind == 3 and (names := [n for n in tensors if n.startswith(str(settings.get("name")))]):
        name = draw.choice(names)
        shape = [draw.choice([side, side, side + 1, side // 2, 1]) for side in tensors[name].shape]
        tensors[name] = np.ones(shape, draw.choice(["f4", "f2", "i8", "u1"]))
    elif inputs:
        inputs[draw.randrange(len(inputs))] = draw.choice([*range(number + 2), None, -1])
    steps.append({"layer": "resize", "inputs": [0, 0], "settings": {}})
    return json.dumps({"format": 1, "revision": None, "steps": steps}), tensors


def fuzz(count, seed=0):
    torch.manual_seed(seed)
    draw, outcomes = random.Random(seed), Counter()
    networks = [stirred(variant) for variant in VARIANTS]
    sound = [(json.loads(trace(n).to_json())["steps"], arrays_of(n)) for n in networks]
    for _ in range(count):
        text, tensors = damaged(*draw.choice(sound), draw)
        picture = np.full(
            (3, *draw.choice([(16, 16), (32, 48), (9, 35), (1, 17)])), 0.5, np.float32
        )
        try:
            with native.use_instruction_set(draw.choice(list(native.INSTRUCTION_SETS))):
                assert Runner(Plan.from_json(text), tensors)(picture).shape == picture.shape
            outcomes["ran"] += 1
        except PlanError:
            outcomes["refused"] += 1
    return outcomes


if __name__ == "__main__":
    program.BLOCK_FLOATS, program.HUGE_PAGE = 0, program.CACHE_LINE  # a guard around each map
    print(dict(fuzz(int(sys.argv[1]))))  # noqa: T201
