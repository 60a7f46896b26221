"""The default's losses. It shares the first two with the papers."""

import torch
from torch import Tensor
from torch.nn import functional as F


def ranking_loss(more: Tensor, fewer: Tensor) -> Tensor:
    """Tarling Eq. 5, with no margin, on the spatial means of two batches of density maps."""
    return F.relu(fewer.mean((1, 2)) - more.mean((1, 2))).sum()


def presence_loss(logits: Tensor, present: Tensor) -> Tensor:
    """Konovalov section III-A: binary cross-entropy on each frame's highest logit."""
    return F.binary_cross_entropy_with_logits(logits.flatten(1).amax(1), present)


def poisson_loss(density: Tensor, target: Tensor) -> Tensor:
    """The Poisson deviance of each cell. Unlike a squared error, it does not favour blank maps."""
    return density - target + torch.xlogy(target, target) - target * (density + 1e-8).log()


def focal_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Zhou et al. 2019, Eq. 1, by cell: those at 1 are centres, and those near are excused."""
    p = logits.sigmoid()
    hit = (1 - p) ** 2 * F.logsigmoid(logits)
    miss = (1 - target) ** 4 * p**2 * F.logsigmoid(-logits)
    return -torch.where(target == 1, hit, miss)
