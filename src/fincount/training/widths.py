"""MobileNet blocks with fewer inner channels than timm gives them, as the bundled model has."""

from collections.abc import Mapping
from typing import Any

import torch
from timm.models._efficientnet_blocks import InvertedResidual
from torch import Tensor, nn


def expanding_blocks(network: nn.Module) -> dict[str, Any]:
    return {name: m for name, m in network.named_modules() if isinstance(m, InvertedResidual)}


def fit_widths(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Make each block as wide as its stored weights are."""
    for name, block in expanding_blocks(network).items():
        keep_channels(block, torch.arange(len(weights[f"{name}.conv_pw.weight"])))


def keep_channels(block: Any, kept: Tensor) -> None:
    writers, readers = [block.conv_pw, block.bn1, block.conv_dw, block.bn2], [block.conv_pwl]
    if not isinstance(block.se, nn.Identity):
        writers.append(block.se.conv_expand)
        readers.append(block.se.conv_reduce)
    for layer in writers:
        for tensor in (*layer.parameters(), *layer.buffers()):
            tensor.data = tensor.data[kept] if tensor.ndim else tensor.data
    for layer in readers:
        layer.weight.data = layer.weight.data[:, kept]
    block.conv_dw.groups = len(kept)
