"""What a method costs wherever it runs: its parameters, and its MACs for one picture."""

from uieplug.correction.operators.arrays import Floats
from uieplug.pipeline.networks.loading import PlannedNetwork
from uieplug.pipeline.networks.needs import ModuleNetwork, Network
from uieplug.profiling import plans
from uieplug.profiling.meters import Part


def cost(network: Network, seen: Floats) -> tuple[int | None, int | None]:
    """The parameters, and the MACs for the planes that it sees. None is for unknown."""
    if isinstance(network, PlannedNetwork):
        parts = plans.parts(network, seen)
        return sum(part.parameters for part in parts), sum(part.macs for part in parts)
    if network.method.spec.arrays == "numpy":
        return None if network.method.weights else 0, None
    from uieplug.profiling import modules  # it imports torch

    assert isinstance(network, ModuleNetwork)
    return modules.cost(network, seen)


def parts_of(network: Network, seen: Floats) -> list[Part]:
    """Its main parts, from one run. A function has none."""
    if isinstance(network, PlannedNetwork):
        return plans.parts(network, seen)
    if network.method.spec.arrays == "numpy":
        return []
    from uieplug.profiling import modules

    assert isinstance(network, ModuleNetwork)
    return modules.parts(network, seen)
