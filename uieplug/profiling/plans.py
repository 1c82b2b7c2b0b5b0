"""The parameters, MACs and time of a network that runs as a plan. It takes no torch."""

from collections import Counter
from typing import Any

from uieplug.correction.operators.arrays import Floats
from uieplug.pipeline.networks.loading import PlannedNetwork
from uieplug.profiling.meters import MOST_OF_IT, Part, clock
from uieplug.runtime.plan import Step
from uieplug.runtime.program import Map

BUFFERS = "running_mean", "running_var", "num_batches_tracked"
NAMELESS = "other steps"


def parts(network: PlannedNetwork, seen: Floats) -> list[Part]:
    """The steps, grouped by the modules that they were traced from."""
    stepwise = _Stepwise(network)
    stepwise(seen)
    return sorted(stepwise.parts.values(), key=lambda part: part.name == NAMELESS)


class _Stepwise(PlannedNetwork):
    """The same network, padded and tiled alike, whose steps run one at a time."""

    def __init__(self, network: PlannedNetwork) -> None:
        self.method, self.runner = network.method, network.runner
        names = [
            step.settings["name"] for step in self.runner.plan.steps if "name" in step.settings
        ]
        self._groups = _groups(names)
        self.parts = {group: Part(group) for group in self._groups.values()}
        for name, group in self._groups.items():
            self.parts[group].parameters += sum(t.size for t in self._tensors(name).values())

    def run_with_maps(self, picture: Floats) -> tuple[Floats, Any]:
        program = self.runner.new_program(*picture.shape[1:])
        program.picture[:] = picture
        steps = [
            (step, self._macs(step, made), program.take_calls())
            for step, made in self.runner.lay_out(program)
        ]
        for step, macs, run_calls in steps:
            group = self._groups.get(step.settings.get("name", ""), NAMELESS)
            part, start = self.parts.setdefault(group, Part(group)), clock("cpu")
            run_calls()
            part.ms += clock("cpu") - start
            part.macs += macs
        return picture, None

    def _tensors(self, name: str) -> dict[str, Any]:
        return {
            key: tensor
            for key, tensor in self.runner.tensors.items()
            if f"{key}.".startswith(f"{name}.") and not key.endswith(BUFFERS)
        }

    def _macs(self, step: Step, made: Map) -> int:
        """Each weight of a matrix or a filter is used once for each pixel that the step makes."""
        if "name" not in step.settings or step.layer == "parameter":
            return 0
        channels, height, width = made.shape
        if step.layer == "attention":  # its keys and values have fewer pixels
            keys = min(height, step.settings["key_grid"]) * min(width, step.settings["key_grid"])
            return 2 * channels * (channels * (height * width + keys) + height * width * keys)
        tensors = self._tensors(step.settings["name"]).values()
        return height * width * sum(tensor.size for tensor in tensors if tensor.ndim > 1)


def _groups(names: list[str], depth: int = 1) -> dict[str, str]:
    """Each name's outermost module, or the next within one that is nearly the whole network."""
    groups = {name: ".".join(name.split(".")[:depth]) for name in names}
    for group, count in Counter(groups.values()).most_common(1):
        if count > max(1, MOST_OF_IT * len(groups)):
            groups |= _groups([name for name in groups if groups[name] == group], depth + 1)
    return groups
