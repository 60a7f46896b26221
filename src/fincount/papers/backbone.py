"""A pretrained backbone that takes the papers' input."""

from typing import Any

import torch
from torch import nn

from fincount.training.networks import layers_of, load_backbone


@torch.no_grad()
def unit_range_backbone(name: str, pretrained: bool) -> Any:
    """Both papers feed values from 0 to 1, but timm's weights expect standardised colours. Moving
    the standardising into the first layer keeps the pretraining."""
    backbone = load_backbone(name, pretrained, num_classes=0)
    mean, spread = (torch.tensor(backbone.pretrained_cfg[key]) for key in ("mean", "std"))
    stem = layers_of(backbone, nn.Conv2d)[0]
    stem.weight.div_(spread[:, None, None])
    shift = stem.weight.sum((2, 3)) @ mean
    if stem.bias is not None:
        stem.bias.sub_(shift)
    elif norms := layers_of(backbone, nn.BatchNorm2d):
        norms[0].running_mean.add_(shift)
    return backbone
