"""A survey's mean count from a checked sample, whatever the model gets wrong.

Frames are drawn by priority sampling (Duffield, Lund and Thorup 2007). Each gets a random key, and
any number of the lowest keys is a probability sample, so an audit can stop early or grow.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, stdtrit

from fincount.core.arrays import Bools, Floats, Ints

UNIFORM_SHARE = 0.5
MIN_FRAMES = 10
_TAIL = 0.025


@dataclass(frozen=True)
class Totals:
    """What the model said of all the frames: how many it found empty, how many not, and the fish
    that it expected in those."""

    empty_frames: int = 0
    fish_frames: int = 0
    fish: float = 0.0

    @classmethod
    def of(cls, expected: Floats) -> Totals:
        flagged = has_fish(expected)
        return cls(
            int((~flagged).sum()), int(flagged.sum()), float(expected[flagged].sum(dtype=float))
        )

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def has_fish(expected: Floats) -> Bools:
    return expected >= 0.5


def draw(expected: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
    """Frames in the order to check them, their rates, and a bar for each length of that list.

    Once the first n are checked, each of them had the probability `min(1, rate * bars[n - 1])`.
    """
    toward_fish = expected / total if (total := expected.sum(dtype=float)) else 1 / len(expected)
    rates = (
        UNIFORM_SHARE / len(expected) + (1 - UNIFORM_SHARE) * toward_fish + np.zeros(len(expected))
    )
    keys = rng.random(len(rates)) / rates
    order = np.argsort(keys)[: size + 1]
    bars = np.append(keys[order], 1 / rates.min())[1 : size + 1]
    return order[:size], rates[order[:size]], bars


def estimate_mean(
    counts: Floats, expected: Floats, probabilities: Floats, totals: Totals
) -> tuple[float, float, float] | None:
    """The mean count per frame and its 95% interval, or None if too few frames were checked.

    Where the model saw fish, its total is rescaled by a ratio estimate. Where it saw none, misses
    are rare events, with an upper limit that allows for one more than the sample met (Fay and Feuer
    1997). The two limits are then combined in quadrature.
    """
    frames, flagged = totals.empty_frames + totals.fish_frames, has_fish(expected)
    if len(counts) == frames:
        return (float(counts.mean()),) * 3
    too_few_flagged = flagged.sum() < min(3, totals.fish_frames)
    if len(counts) < MIN_FRAMES or too_few_flagged or (totals.empty_frames and flagged.all()):
        return None
    weights = 1 / probabilities
    found, reach = _where_fish_were_seen(
        counts[flagged], expected[flagged], weights[flagged], totals
    )
    with_fish = counts > 0
    # A miss may be as large as any frame with fish, on average.
    typical = np.average(counts[with_fish], weights=weights[with_fish]) if with_fish.any() else 1.0
    missed, below, above = _where_none_were_seen(
        counts[~flagged], weights[~flagged], totals, float(typical)
    )
    total = found + missed
    low = max(float(counts.sum()), total - math.hypot(reach, below))
    return total / frames, min(low, total) / frames, (total + math.hypot(reach, above)) / frames


def _where_fish_were_seen(
    counts: Floats, expected: Floats, weights: Floats, totals: Totals
) -> tuple[float, float]:
    n = len(counts)
    if n == totals.fish_frames:
        return float(counts.sum()), 0.0
    weights = weights * totals.fish / (weights @ expected)
    ratio = weights @ counts / totals.fish
    spread = weights * np.maximum(weights - 1, 0)
    # One further error of one fish, so that a sample without errors does not claim certainty.
    variance = spread @ (counts - ratio * expected) ** 2 * n / (n - 1) + spread.max()
    return float(ratio * totals.fish), float(stdtrit(n - 1, 1 - _TAIL) * np.sqrt(variance))


def _where_none_were_seen(
    counts: Floats, weights: Floats, totals: Totals, typical: float
) -> tuple[float, float, float]:
    if len(counts) == totals.empty_frames:
        return float(counts.sum()), 0.0, 0.0
    # Only the frames that nobody looked at are in doubt.
    unseen = np.maximum(weights * totals.empty_frames / weights.sum() - 1, 0)
    mean, variance, further = (
        unseen @ counts,
        float(((unseen * counts) ** 2).sum()),
        float(unseen.max() * typical),
    )

    def gamma_quantile(mean: float, variance: float, q: float) -> float:
        return float(gammaincinv(mean**2 / variance, q) * variance / mean) if mean else 0.0

    low = gamma_quantile(mean, variance, _TAIL)
    high = gamma_quantile(mean + further, variance + further**2, 1 - _TAIL)
    return float(counts.sum() + mean), float(mean - low), float(high - mean)
