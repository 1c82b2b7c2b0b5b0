"""Muon (Jordan et al. 2024). PyTorch's own takes no convolutions, and leaves biases to a second
optimiser."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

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
        for p in group["params"]:
            if p.grad is not None:
                by_shape[len(p), p.numel() // len(p)].append(p)
        for (rows, columns), alike in by_shape.items():
            steps = orthogonalised(torch.stack([self._heading(p).flatten(1) for p in alike]))
            length = group["lr"] * max(1, rows / columns) ** 0.5
            for p, step in zip(alike, steps, strict=True):
                p.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step.view_as(p), alpha=length)
                p.grad = None  # so that AdamW passes over it
        super().step()

    def _heading(self, p: Tensor) -> Tensor:
        assert p.grad is not None
        state = self.state[p]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(p))
        return p.grad.lerp(state["momentum"].lerp_(p.grad, 1 - MOMENTUM), MOMENTUM)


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
