"""Fused operators, each beside its plain PyTorch twin, and the choice between them."""

from uieplug.ops.attention import PooledAttention
from uieplug.ops.backend import backend_in_use
from uieplug.ops.balance import colour_balance
from uieplug.ops.conv import Conv
from uieplug.ops.depthwise import Depthwise
from uieplug.ops.frozen import freeze
from uieplug.ops.gru import SeparableConvGRU
from uieplug.ops.haze import haze_cues, haze_matrices, keep_grey
from uieplug.ops.kfsa import KernelFusion, depthwise_pair, kfsa_fuse
from uieplug.ops.mix import mix_colours
from uieplug.ops.norm import ChannelNorm, NormPReLU
from uieplug.ops.pixels.grid import apply_correction
from uieplug.ops.positions import position_encoding
from uieplug.ops.resample import cell_statistics, max_pool, resize
from uieplug.runtime.backend import BACKENDS, use_backend

__all__ = [
    "BACKENDS",
    "ChannelNorm",
    "Conv",
    "Depthwise",
    "KernelFusion",
    "NormPReLU",
    "PooledAttention",
    "SeparableConvGRU",
    "apply_correction",
    "backend_in_use",
    "cell_statistics",
    "colour_balance",
    "depthwise_pair",
    "freeze",
    "haze_cues",
    "haze_matrices",
    "keep_grey",
    "kfsa_fuse",
    "max_pool",
    "mix_colours",
    "position_encoding",
    "resize",
    "use_backend",
]
