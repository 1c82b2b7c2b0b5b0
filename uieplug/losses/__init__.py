"""Losses on RGB (N, 3, H, W) batches in [0, 1]."""

from uieplug.losses.features import FeatureLoss
from uieplug.losses.pixels import added_purple, l1_ssim, rms, ssim

__all__ = ["FeatureLoss", "added_purple", "l1_ssim", "rms", "ssim"]
