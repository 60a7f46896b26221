"""A survey's mean count from a checked sample, whatever the model gets wrong.

Each site has two strata: the frames that the model found empty, and the others. Within a stratum,
frames are drawn by priority sampling (Duffield, Lund and Thorup 2007). Each gets a random key, and
any number of the lowest keys is a probability sample, so an audit can grow.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.columns import Columns

MIN_FRAMES = 10
_UNIFORM_SHARE = 0.5
# The frames that an interval needs where the model saw no fish, and where it saw some.
_LEAST = (1, 2)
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

    @property
    def frames(self) -> int:
        return self.empty_frames + self.fish_frames

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            self.empty_frames + other.empty_frames,
            self.fish_frames + other.fish_frames,
            self.fish + other.fish,
        )


@dataclass(frozen=True, eq=False)
class Sample(Columns):
    """Drawn frames, in the order to check them. Any first part of it is a sample too.

    `expected` is the model's estimate at the time of the draw. A frame's key is a uniform number
    over its `rate`, and `bar` is the next key in its stratum.
    """

    site: Ints
    stratum: Ints
    expected: Floats
    rate: Floats
    bar: Floats

    def probabilities(self) -> Floats:
        """Each frame's chance of being in a sample of this length."""
        bars = np.zeros(self.stratum.max(initial=0) + 1)
        np.maximum.at(bars, self.stratum, self.bar)
        return np.asarray(np.minimum(1, self.rate * bars[self.stratum]))


class Estimate(NamedTuple):
    """The mean count per frame, with its 95% interval.

    `mean` is the sum of each checked frame's count times its weight, over the number of frames.
    """

    mean: float
    low: float
    high: float
    weights: Floats


def has_fish(expected: Floats) -> Bools:
    return expected >= 0.5


def draw(expected: Floats, site: Ints, size: int, rng: np.random.Generator) -> tuple[Ints, Sample]:
    """Draw up to `size` frames, given each frame's expected count and its site's number.

    The frames that every site needs for an interval come first. The rest lean toward fish, and
    lie midway between an equal share for each site and a share by its amount of footage.
    """
    toward_fish = expected / total if (total := expected.sum(dtype=float)) else 1 / len(expected)
    rates = np.full(len(expected), _UNIFORM_SHARE / len(expected))
    rates += (1 - _UNIFORM_SHARE) * toward_fish
    keys, stratum = rng.random(len(rates)) / rates, 2 * site + has_fish(expected)
    by_key = np.lexsort((keys, stratum))
    own = stratum[by_key]
    rank = np.arange(len(own)) - np.searchsorted(own, own)
    is_last = np.append(own[1:] != own[:-1], True)
    bars = np.where(is_last, 1 / rates.min(), np.roll(keys[by_key], -1))

    of_site = np.bincount(site, rates)
    evened = 1 + 1 / (np.count_nonzero(of_site) * of_site[own // 2])
    # Turns are jittered, so that a frame's place in the list does not give its stratum away.
    turn = (rank + rng.random(len(own))) / (np.bincount(stratum, rates)[own] * evened)
    early = rank < np.take(_LEAST, own % 2)
    turn[early] = (rank[early] + rng.random(early.sum())) / np.take(_LEAST, own[early] % 2) - 1
    order = np.argsort(turn)[:size]
    frames = by_key[order]
    return frames, Sample(site[frames], own[order], expected[frames], rates[frames], bars[order])


def frames_needed(site: Ints, expected: Floats, totals: Mapping[int, Totals]) -> int | None:
    """How many of these frames, from the first, give an interval. None if all are too few."""
    needed, flagged = 0, has_fish(expected)
    for number, whole in totals.items():
        for kind, frames in enumerate((whole.empty_frames, whole.fish_frames)):
            rows = np.flatnonzero((site == number) & (flagged == kind))
            if len(rows) < (least := min(_LEAST[kind], frames)):
                return None
            needed = max(needed, int(rows[least - 1]) + 1 if least else 0)
    return needed


def estimate_mean(
    counts: Floats, site: Ints, expected: Floats, chances: Floats, totals: Mapping[int, Totals]
) -> Estimate | None:
    """The mean over the frames that `totals` covers, or None while too few are checked.

    Where the model saw fish, each site's total is rescaled by a ratio estimate. Where it saw none,
    misses are rare events, with an upper limit that allows for one more than the sample met (Fay
    and Feuer 1997). The two limits are then combined in quadrature.
    """
    if not len(counts) or frames_needed(site, expected, totals) is None:
        return None
    flagged, weights, variances, freedoms = has_fish(expected), 1 / chances, [], []
    for number, whole in totals.items():
        seen, unseen = (site == number) & flagged, (site == number) & ~flagged
        if unseen.sum() == whole.empty_frames:
            weights[unseen] = 1
        else:
            weights[unseen] *= whole.empty_frames / weights[unseen].sum()
        if seen.sum() == whole.fish_frames:
            weights[seen] = 1
        else:
            weights[seen] *= whole.fish / (weights[seen] @ expected[seen])
            variances.append(_ratio_variance(counts[seen], expected[seen], weights[seen], whole))
            freedoms.append(seen.sum() - 1)
    with_fish = counts > 0
    # A miss may be as large as any frame with fish, on average.
    typical = np.average(counts[with_fish], weights=weights[with_fish]) if with_fish.any() else 1.0
    below, above = _reach_of_misses(counts[~flagged], weights[~flagged], float(typical))
    reach = _reach(np.array(variances), np.array(freedoms))
    total, frames = float(weights @ counts), sum(whole.frames for whole in totals.values())
    low = min(total, max(float(counts.sum()), total - math.hypot(reach, below)))
    high = total + math.hypot(reach, above)
    return Estimate(total / frames, low / frames, high / frames, weights)


def forecast(
    error: Floats, site: Ints, expected: Floats, chances: Floats, totals: Mapping[int, Totals]
) -> tuple[float, float] | tuple[None, None]:
    """The likely mean and width of the interval, before any of the drawn frames is counted, if
    each true count is about `error` away from the model's estimate."""
    truths = np.random.default_rng(0).normal(expected, error, (9, len(error))).round().clip(0)
    estimates = (estimate_mean(counts, site, expected, chances, totals) for counts in truths)
    if not (found := [(each.mean, each.high - each.low) for each in estimates if each]):
        return None, None
    mean, width = np.median(found, axis=0).tolist()
    return mean, width


def _ratio_variance(counts: Floats, expected: Floats, weights: Floats, whole: Totals) -> float:
    n, ratio = len(counts), weights @ counts / whole.fish
    # Never quite 0: rescaling can take a weight under 1 while frames are still unchecked.
    spread = weights**2 * np.maximum(1 - 1 / weights, 1 / whole.fish_frames)
    # One further error of one fish, so that a sample without errors does not claim certainty.
    return float(spread @ (counts - ratio * expected) ** 2 * n / (n - 1) + spread.max())


def _reach(variances: Floats, freedoms: Ints) -> float:
    """Half the interval for a sum of strata, with Satterthwaite's degrees of freedom."""
    if not len(variances):
        return 0.0
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum()
    return float(scipy.special.stdtrit(freedom, 1 - _TAIL) * np.sqrt(variances.sum()))


def _reach_of_misses(counts: Floats, weights: Floats, typical: float) -> tuple[float, float]:
    # Only the frames that nobody looked at are in doubt.
    unseen = np.maximum(weights - 1, 0)
    mean, variance = float(unseen @ counts), float(((unseen * counts) ** 2).sum())
    further = float(unseen.max(initial=0) * typical)

    def gamma_quantile(mean: float, variance: float, q: float) -> float:
        return (
            float(scipy.special.gammaincinv(mean**2 / variance, q) * variance / mean)
            if mean
            else 0.0
        )

    low = gamma_quantile(mean, variance, _TAIL)
    return mean - low, gamma_quantile(mean + further, variance + further**2, 1 - _TAIL) - mean
