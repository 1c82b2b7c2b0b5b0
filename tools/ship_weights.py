"""Puts a trained weight file into the package, in float16: python tools/ship_weights.py FILE"""

import sys
from pathlib import Path

from safetensors.torch import load_file

from uieplug.models.plugin import SHIPPED
from uieplug.models.state import save_weights
from uieplug.models.tracing import trace
from uieplug.models.weights import read_record
from uieplug.pipeline.method import Method

EPSILON = 1e-5  # the batch norms'

source = Path(sys.argv[1])
record = read_record(source)
state = load_file(source)

# A batch norm undoes any scale of the convolution before it, so training lets that scale drift,
# and its variance can outgrow float16. Dividing it out changes nothing.
for norm in [key.removesuffix("running_var") for key in state if key.endswith("running_var")]:
    block = norm.removesuffix("norm.")
    deviation = (state[f"{norm}running_var"] + EPSILON).sqrt()
    state[f"{block}conv.weight" if f"{block}conv.weight" in state else f"{block}mix.weight"] /= (
        deviation.view(-1, 1, 1, 1)
    )
    state[f"{norm}running_mean"] /= deviation
    state[f"{norm}running_var"].fill_(1 - EPSILON)

halved = {name: t.half() if t.is_floating_point() else t for name, t in state.items()}
if not all(tensor.isfinite().all() for tensor in halved.values()):
    sys.exit(f"{source} holds values that float16 cannot")
method = Method.choose(None, None, source, {})
plan = trace(method.build(), method.spec.revision) or sys.exit(f"{source} cannot be traced")
save_weights(SHIPPED / f"{record.method}.safetensors", halved, record, plan)
