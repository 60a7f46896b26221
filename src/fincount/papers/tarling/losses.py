"""The paper's losses on labelled frames. They are summed over the batch, as published."""

import torch
from torch import Tensor


def count_loss(counts: Tensor, predicted: Tensor) -> Tensor:
    """Tarling Eq. 2."""
    return (counts - predicted).abs().sum()


def aleatoric_loss(counts: Tensor, predicted: Tensor, log_variance: Tensor) -> Tensor:
    """Tarling Eq. 4."""
    return ((counts - predicted).abs() * (-log_variance).exp() + log_variance).sum()


def balance_loss(counts: Tensor, predicted: Tensor, edges: tuple[float, ...]) -> Tensor:
    """Tarling Eq. 9: errors weigh more the rarer their class of count is in the batch."""
    classes = torch.bucketize(counts, counts.new_tensor(edges), right=True)
    share = (classes[:, None] == classes).float().mean(1)
    return -(share.log() * (counts - predicted).abs()).sum()
