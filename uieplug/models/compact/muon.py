"""Muon (Jordan et al. 2024). PyTorch's own takes no convolutions, and leaves biases to a second
optimiser."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim import AdamW

RATE_FACTOR, MOMENTUM = 5, 0.95


class Muon(AdamW):
    """Moves each weight matrix equally far in all its directions; AdamW does the rest.

    Left to AdamW are vectors, depthwise filters, and layers that start at zero.
    """

    def __init__(
        self, parameters: Iterable[nn.Parameter], rate: float, betas: tuple[float, float]
    ) -> None:
        matrices, others = list[nn.Parameter](), list[nn.Parameter]()
        for p in parameters:
            (matrices if p.ndim > 1 and min(p.shape[:2]) > 1 and p.any() else others).append(p)
        groups: list[dict[str, Any]] = [
            {"params": matrices, "lr": RATE_FACTOR * rate},
            {"params": others},
        ]
        super().__init__(groups, rate, betas, weight_decay=0.02, foreach=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group, by_shape = self.param_groups[0], defaultdict(list)
        matrices = [p for p in group["params"] if p.grad is not None]
        for p, heading in zip(matrices, self._headings(matrices), strict=True):
            by_shape[len(p), p.numel() // len(p)].append((p, heading.flatten(1)))
            p.grad = None  # so that AdamW passes over it
        for (rows, columns), pairs in by_shape.items():
            alike, headings = zip(*pairs, strict=True)
            steps = orthogonalised(torch.stack(headings)).unbind()
            torch._foreach_mul_(alike, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(
                alike,
                [step.view_as(p) for p, step in zip(alike, steps, strict=True)],
                alpha=group["lr"] * max(1, rows / columns) ** 0.5,
            )
        super().step()

    def _headings(self, matrices: list[Tensor]) -> Sequence[Tensor]:
        """With Nesterov's momentum. All at once, since a GPU would wait for each one's launch."""
        for p in matrices:
            if not self.state[p]:
                self.state[p].update(step=torch.zeros(()), momentum=torch.zeros_like(p))
        gradients = [cast(Tensor, p.grad) for p in matrices]
        momenta = [self.state[p]["momentum"] for p in matrices]
        torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
        return torch._foreach_lerp(gradients, momenta, MOMENTUM)


def orthogonalised(matrices: Tensor) -> Tensor:
    """(N, rows, columns) with the singular values brought near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT.contiguous()
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    # Iterating on the small square factor alone spares all but two products with the wide one.
    gram, eye = x @ x.mT, torch.eye(x.shape[1], device=x.device)
    factor = eye
    for _ in range(5):
        turn = torch.baddbmm(3.4445 * eye - 4.775 * gram, gram, gram, alpha=2.0315)
        factor, gram = turn @ factor, turn @ gram @ turn
    return factor @ x
