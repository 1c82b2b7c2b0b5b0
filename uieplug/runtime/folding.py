"""Folding a batch norm into the convolution before it, for NumPy arrays and tensors alike."""

from typing import Any


def fold_batch_norm(
    weight: Any, scale: Any, shift: Any, mean: Any, variance: Any, epsilon: float
) -> tuple[Any, Any]:
    """The weight and bias of one convolution that does what a bias-free one and the norm do."""
    gain = scale * (variance + epsilon) ** -0.5
    return weight * gain.reshape(-1, 1, 1, 1), shift - mean * gain
