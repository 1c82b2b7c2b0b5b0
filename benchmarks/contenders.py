"""The ways to run one torch module."""

from contextlib import contextmanager, nullcontext
from copy import deepcopy
from functools import partial

import torch

from uieplug import ops

ON_CPU = ["native", "eager", "eager channels-last", "torch.compile", "ONNX Runtime"]
AVX2 = "native, AVX2"
HAS_AVX512 = list(ops.native.INSTRUCTION_SETS)[:2] == ["avx512", "avx2"]


@contextmanager
def running_as(contender):
    backend = "torch" if contender.startswith(("eager", "torch")) else "native"
    kernels = ops.native.use_instruction_set("avx2") if contender == AVX2 else nullcontext()
    with torch.no_grad(), ops.use_backend(backend), kernels:
        yield


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def _compiled(module):
    torch.compiler.reset()
    return torch.compile(module, dynamic=False, options={"freezing": True})


def prepare(contender, module, inputs, threads=1, picture=False, compiler=_compiled):
    """A function that runs the module. A `picture` stays planar, as the networks expect."""
    layout = torch.contiguous_format if contender == "eager" else torch.channels_last
    if not picture:
        inputs = [x.contiguous(memory_format=layout) for x in inputs]
    if contender == "ONNX Runtime":
        return _onnx_runtime(module, [x.contiguous() for x in inputs], threads)
    if not contender.startswith("native"):
        module = module.to(memory_format=layout)
    ops.freeze(module)
    return partial(compiler(module) if contender == "torch.compile" else module, *inputs)


def _onnx_runtime(module, inputs, threads):
    """Exported at this one size, which lets the runtime fold and plan the most."""
    import onnxruntime

    program = torch.onnx.export(module.eval(), tuple(inputs), verbose=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = program.model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: torch.from_numpy(session.run(None, feed)[0])


def agreeing(names, module, inputs, **settings):
    """Each contender, prepared, after making sure that it computes the same thing."""
    with running_as("eager"):
        expected = module.eval()(*inputs)
    contenders, atol = {}, 0.03 if expected.is_cuda or expected.itemsize < 4 else 1e-3
    for name in names:
        with running_as(name):
            contenders[name] = run = prepare(name, deepcopy(module), inputs, **settings)
            torch.testing.assert_close(run(), expected, atol=atol, rtol=0.02)
    return contenders
