"""Traces a network's torch modules into a plan, which `uieplug.runtime` runs without torch."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import fx, nn

from uieplug import ops
from uieplug.models.compact.frame import Seeing
from uieplug.runtime import native
from uieplug.runtime.plan import Plan, Step
from uieplug.runtime.runner import Runner

TRIAL_SIZES = (32, 48), (80, 64)
TOLERANCE = 2e-3  # half a level

# Each module that is one step: its layer, and its settings.
MODULES: dict[type, tuple[str, Callable[[Any], dict[str, Any]]]] = {
    ops.Conv: (
        "conv",
        lambda m: {"patch": m.patch, "activation": m.activation, "epsilon": m.norm and m.norm.eps},
    ),
    ops.NormPReLU: ("norm_prelu", lambda m: {"epsilon": ops.norm.EPSILON}),
    ops.ChannelNorm: ("channel_norm", lambda m: {"epsilon": m.eps}),
    ops.PooledAttention: ("attention", lambda m: {"heads": m.heads, "key_grid": m.key_grid}),
    ops.KernelFusion: ("kernel_fusion", lambda m: {"epsilon": m.norm.eps}),
    ops.Depthwise: ("depthwise", lambda m: {}),
    ops.SeparableConvGRU: ("gru", lambda m: {}),
    nn.Linear: ("linear", lambda m: {}),
}


def trace(network: nn.Module, revision: str | None = None) -> Plan | None:
    """None for a network that has steps of other kinds, or whose plan would not do as it does."""
    if "cpu" not in native.kernels:
        return None
    try:
        network = copy.deepcopy(network).cpu().eval()
        for tensor in network.parameters():  # a card trains them channels-last
            tensor.data = tensor.data.contiguous()
        tracer, steps = _Tracer(autowrap_modules=(ops,)), _Steps(network)
        if isinstance(network, Seeing):
            tracer.traced_func_name = "with_maps"
        plan = Plan(steps.of(tracer.trace(network)), revision, steps.maps)
        return plan if _agrees(plan, network) else None
    except Exception:  # a plugin's network can do anything when it is given no real tensor
        return None


def _agrees(plan: Plan, network: nn.Module) -> bool:
    run = Runner(plan, {name: tensor.numpy() for name, tensor in network.state_dict().items()})
    draws = torch.Generator().manual_seed(0)
    pictures = [torch.rand(1, 3, *size, generator=draws) ** 2 for size in TRIAL_SIZES]
    with torch.no_grad(), ops.use_backend("torch"):
        errors = (run(x[0].numpy()) - network(x.clone())[0].numpy() for x in pictures)
        return all(abs(error).max() < TOLERANCE for error in errors)


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return type(m) in MODULES


class _Value(int):
    """The number of the step that gives it."""


class _Steps:
    def __init__(self, network: nn.Module) -> None:
        self.network, self.steps = network, list[Step]()
        self.maps: int | None = None

    def of(self, graph: fx.Graph) -> list[Step]:
        values: dict[fx.Node, Any] = {}
        for node in graph.nodes:
            arguments, keywords = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
            values[node] = self._follow(node, arguments, keywords)
        return self.steps

    def _follow(self, node: fx.Node, arguments: Any, keywords: Any) -> _Value:
        if node.op == "placeholder":
            return _Value(0)
        if node.op == "get_attr":
            return self._add("parameter", name=node.target)
        if node.op == "call_module":
            module = self.network.get_submodule(str(node.target))
            layer, settings = MODULES[type(module)]
            if layer == "conv":
                arguments = _conv_inputs(*arguments, **keywords)
            return self._add(layer, *arguments, name=node.target, **settings(module))
        if node.op == "output":
            (result,) = arguments
            if isinstance(self.network, Seeing):
                result, self.maps = result[0], int(result[1])
            return self._add("resize", result, result)  # makes it the last step
        name = node.target if isinstance(node.target, str) else node.target.__name__
        return self._operators()[name.rstrip("_")](*arguments, **keywords)

    def _operators(self) -> dict[str, Callable[..., _Value]]:
        """By name, as functions and methods alike. `trace` checks what the names cannot say."""
        add = self._add

        def activation(name: str) -> Callable[..., _Value]:
            return lambda x, inplace=False: add("multiply_add", x, activation=name)

        def same(x: _Value, *_: Any, **__: Any) -> _Value:
            return x

        def item(x: _Value, index: Any) -> _Value:
            # A slice of a shape stands for its map, and a vector is a map of one pixel already.
            return add("part", x, index=index) if type(index) is int else x

        return {
            **dict.fromkeys(("getattr", "to", "contiguous"), same),
            **{name: activation(name) for name in native.ACTIVATIONS},
            "getitem": item,
            "add": lambda a, b: add("multiply_add", a, b),
            "sub": lambda a, b: add("multiply_add", a, b, -1),
            "addcmul": lambda a, b, c: add("multiply_add", a, b, c),
            "clamp": lambda x, low, high: add("multiply_add", x, low=low, high=high),
            "cat": lambda maps, dim: add("join", *maps),
            "chunk": lambda x, count, dim: add("halves", x),
            "mean": lambda x, dims: add("part", add("mean_and_max", x), index=0),
            "amax": lambda x, dims: add("part", add("mean_and_max", x), index=1),
            "colour_balance": lambda x, tail, gain: add(
                "colour_balance", x, tail=tail, max_gain=gain
            ),
            "haze_cues": lambda x, cell: add("haze_cues", x, cell=cell),
            "keep_grey": lambda matrices, x, step: add("keep_grey", matrices, x, step=step),
            **{
                name: partial(add, name)
                for name in (
                    "resize",
                    "max_pool",
                    "position_encoding",
                    "haze_matrices",
                    "mix_colours",
                )
            },
        }

    def _add(self, layer: str, *inputs: float | None, **settings: Any) -> _Value:
        given = [
            x if x is None or isinstance(x, _Value) else self._add("number", value=x)
            for x in inputs
        ]
        self.steps.append(Step(layer, [None if x is None else int(x) for x in given], settings))
        return _Value(len(self.steps))


def _conv_inputs(x: _Value, more: _Value | None = None, addend: _Value | None = None) -> Any:
    return x, more, addend
