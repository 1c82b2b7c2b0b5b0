"""Recurrent multi-scale feature modulation: equations 2 to 5."""

from collections.abc import Sequence

from torch import Tensor, nn

from uieplug import ops


class RMSFM(nn.Module):
    """Refines a state with e3, then e2, then e1, and turns it into the bottleneck's displacement.

    The state has e3's size. Iterations beyond the third take e1 again.
    """

    def __init__(self, widths: Sequence[int], iterations: int) -> None:
        super().__init__()
        state, self.iterations = widths[1], iterations
        self.project = nn.ModuleList(  # the paper's convX31, convX21 and convX11
            ops.Conv(widths[2 - i], state, patch=2**i if i else None, activation="tanh")
            for i in range(min(iterations, 3))
        )
        self.gru = ops.SeparableConvGRU(state) if iterations > 1 else nn.Identity()
        self.displace = ops.Conv(state, widths[3])

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        inputs = [project(levels[2 - i]) for i, project in enumerate(self.project)]
        state = inputs[0]
        for iteration in range(1, self.iterations):
            state = self.gru(state, inputs[min(iteration, 2)])
        return self.displace(ops.max_pool(ops.max_pool(state)))
