"""Gives weights without a Scene an untrained one, as a start for training:
python tools/start_weights.py FILE"""

import sys
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file

from uieplug.models.state import save_weights
from uieplug.models.weights import read_record
from uieplug.pipeline.method import Method

path = Path(sys.argv[1])
record = read_record(path)
options = record.options | {"scene": True}
torch.manual_seed(0)
method = Method.choose(record.method, record.preset, None, options, shipped=False)
network = method.build(untrained_ok=True)
network.load_state_dict(load_file(path), strict=False)
save_weights(path, network.state_dict(), replace(record, options=options))
