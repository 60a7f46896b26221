"""Fit the few features that a model keeps for each candidate, out of all that its layers hold."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fincount.training.methods.base import Method
from fincount.training.networks import FEATURES, Pyramid

_LEAST_SCORE = 0.08
_FEWEST_SPOTS = 8
_LEADING_SPREAD = 30


@torch.no_grad()
def fit_features(network: Pyramid, method: Method, batches: int, seed: int) -> None:
    """Principal components of the layers at candidates in training crops, scaled to fill a byte.

    They are only half whitened. Fully whitened, the faint ones would drown the telling ones.
    """
    device = network.eval().offset.device
    drawn = (method.batch(np.random.default_rng([seed, 1, n])) for n in range(batches))
    stacks = (batch["crops" if "crops" in batch else "weak"] for batch in drawn)
    found = [_at_candidates(network, torch.from_numpy(each).to(device)) for each in stacks]
    spots = torch.cat(found).double()
    mean, spread = spots.mean(0), spots.std(0)
    spread = spread + 0.05 * spread.median() + 1e-6
    variances, directions = torch.linalg.eigh(((spots - mean) / spread).T.cov())
    variances, directions = variances.flip(0)[:FEATURES], directions.T.flip(0)[:FEATURES]
    variances = variances.clamp(min=1e-3 * float(variances[0]) + 1e-9)
    scale = _LEADING_SPREAD * (variances * variances[0]) ** -0.25
    projection = scale[:, None] * directions / spread
    network.projection.copy_(projection)
    network.offset.copy_(-projection @ mean)


def _at_candidates(network: Pyramid, stacks: Tensor) -> Tensor:
    raw, layers = network.with_layers(stacks)
    scores = raw[:, 1].sigmoid()
    peaks = scores * (scores == F.max_pool2d(scores, 3, 1, 1))
    least = min(_LEAST_SCORE, float(peaks.flatten().topk(_FEWEST_SPOTS).values[-1]))
    frames, rows, columns = torch.nonzero(peaks >= least).T
    return torch.cat([a[frames, :, rows >> n, columns >> n] for n, a in enumerate(layers)], 1)
