"""Fit a model's calibration to frames that it was not trained on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import (
    FrameSums,
    error_scale,
    expected_count,
    reach,
    still_error_scale,
)
from fincount.analysis.metrics import recall_threshold
from fincount.analysis.rescore import expit, logit
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.columns import Columns
from fincount.core.observations import FrameOutputs

COVERAGE = 0.9
MIN_FRAMES = 30
_MIN_PER_CLASS = 10
CROWD = 25
_NORMAL_REACH, _REACH_IF_TRIED_WIDELY = 1.645, 1.3
_BAND_EDGES = (0.5, 1.5, 3.5, 10.0, 30.0, 100.0)
_FOLDS = 5
_BIAS_COST = 3
_FEWEST_OF_A_WATER = 20
_SITES_FOR_HALF_TRUST = 6
# Each value that is fitted: its bounds, and a change in it that needs some evidence.
_FITTED = {
    "peak_weight": ((0.0, 1.0), 0.5),
    "peak_threshold": ((0.1, 0.7), 0.1),
    "peak_softness": ((0.15, 0.6), 0.2),
    "still_shift": ((-1.0, 1.0), 0.5),
    "density_gain": ((0.5, 2.0), 0.4),
}
# The same for the density's haze, as shares of the mean count.
_MOST_HAZE, _HAZE_STEP = 0.05, 0.25


@dataclass(frozen=True)
class Truth(Columns):
    """True counts of held-out frames. Each `water` weighs alike, however many frames it has.

    Frames with the same `clip` number are too alike to check one another.
    """

    count: Floats
    water: Ints
    clip: Ints

    @classmethod
    def of(cls, count: Floats) -> Truth:
        """Separate frames from one water."""
        return cls(count, np.zeros(len(count), int), np.arange(len(count)))


def fit_counts(start: Calibration, sums: FrameSums, truth: Truth) -> Calibration:
    """Fit the count, and then its intervals on errors that the fit had not seen.

    This is cross-conformal calibration: each frame's error comes from a count that was fitted
    without its clip, so that few frames can serve both ends.
    """
    folds, unseen = truth.clip % _FOLDS, np.zeros(len(truth))
    for fold in np.unique(folds):
        fitted = fit_counting(start, sums[folds != fold], truth[folds != fold])
        unseen[folds == fold] = expected_count(sums[folds == fold], fitted)
    return fit_intervals(fit_counting(start, sums, truth), unseen, sums, truth)


def fit_counting(start: Calibration, sums: FrameSums, truth: Truth) -> Calibration:
    """The thresholds that give the least error in each water, relative to its mean count."""
    if len(truth) < MIN_FRAMES or not truth.count.any():
        return start
    water = np.unique(truth.water, return_inverse=True)[1]
    frames = np.bincount(water)
    fish, trust = (
        np.maximum(np.bincount(water, truth.count), frames),
        frames / (frames + MIN_FRAMES),
    )
    usual = float(truth.count.mean())
    fitted = _FITTED | {"density_haze": ((0.0, _MOST_HAZE * usual), _HAZE_STEP * usual)}
    bounds, steps = zip(*fitted.values(), strict=True)
    first = np.array([getattr(start, name) for name in fitted])

    def trial(values: Floats) -> Calibration:
        chosen: dict[str, Any] = dict(zip(fitted, values.tolist(), strict=True))
        return replace(start, **chosen)

    def cost(values: Floats) -> float:
        errors = expected_count(sums, trial(values)) - truth.count
        size, bias = (np.bincount(water, each) / fish for each in (np.hypot(errors, 0.2), errors))
        # The least absolute error alone would run low, and a survey adds its counts up.
        pull = 0.1 * (((values - first) / steps) ** 2).sum() / len(truth) ** 0.5
        return float(trust @ (size + _BIAS_COST * bias**2) + pull)

    # The values differ a hundredfold in size, so the search goes by their steps.
    scale = np.array(steps)
    limits = np.array(bounds) / scale[:, None]
    best = scipy.optimize.minimize(
        lambda each: cost(each * scale), first / scale, bounds=limits, tol=1e-7
    )
    return trial((best.x * scale).round(3))


def fit_intervals(
    start: Calibration, expected: Floats, sums: FrameSums, truth: Truth
) -> Calibration:
    """The narrowest intervals that cover nine frames in ten in every water, by band of the count.

    Pictures that were judged alone err more, and get their own if there are enough of both kinds.
    With too few frames, those of `start` stay.
    """
    if len(truth) < MIN_FRAMES:
        return replace(start, frames=len(truth))
    errors = (truth.count - expected) / error_scale(expected, sums.uncertainty)
    alone = sums.still & (min(sums.still.sum(), (~sums.still).sum()) >= MIN_FRAMES)
    lone_errors = (truth.count - expected) / still_error_scale(expected, sums.uncertainty)
    still_reach = _reach(lone_errors[alone], truth.water[alone]) if alone.any() else None
    expected, errors, water = expected[~alone], errors[~alone], truth.water[~alone]
    edges: list[float] = []
    for edge in _BAND_EDGES:
        in_band = (expected >= (edges[-1] if edges else 0)) & (expected < edge)
        if min(in_band.sum(), (expected >= edge).sum()) >= MIN_FRAMES:
            edges.append(edge)
    bands = np.searchsorted(edges, expected, "right")
    reaches = [_reach(errors[bands == n], water[bands == n]) for n in range(len(edges) + 1)]
    below, above = zip(*reaches, strict=True)
    return replace(
        start,
        band_edges=tuple(edges),
        band_reach=above,
        band_reach_below=below,
        still_reach=still_reach,
        largest_count=float(truth.count.max()),
        frames=len(truth),
    )


def _reach(errors: Floats, water: Ints) -> tuple[float, float]:
    """How far down and up. Missed fish make errors lopsided, so the two may differ."""
    own = (errors[water == each] for each in np.unique(water))
    groups = [errors, *(each for each in own if len(each) >= _FEWEST_OF_A_WATER)]
    # The tenth that is left uncovered is shared between the two ends, in whichever way is best.
    options = []
    for covered in np.linspace(COVERAGE, 1, 21):
        below = max(float(np.quantile(-each, covered, method="higher")) for each in groups)
        above = max(conformal_quantile(np.where(-e > below, np.inf, e), COVERAGE) for e in groups)
        options.append((round(max(below, 0.0), 3), round(max(above, 0.0), 3)))
    return min(options, key=sum)


def widened(
    fitted: Calibration, expected: Floats, frames: FrameOutputs, true: Floats
) -> Calibration:
    """Intervals made as much wider as these held-back frames need, and never narrower: a few
    frames can show that an interval misses, but not that it has room to spare."""
    if len(true) < _MIN_PER_CLASS:
        return fitted
    below, above = reach(fitted, expected, frames.uncertainty, frames.still)
    allowed = np.where(true < expected, below, above)
    # A count that rounds to the true one is inside its interval, however narrow that is.
    errors = np.abs(true - expected) * (expected.round() != true)
    needed = errors / allowed.clip(0.1)
    factor = max(1.0, float(np.quantile(needed, COVERAGE)))
    return _with_reach(fitted, lambda each: round(factor * each, 3))


def for_other_sites(fitted: Calibration, tried_widely: bool = False) -> Calibration:
    """A few held-out sites can all happen to be easy. So for a model that is meant to travel, no
    interval is much tighter than the network's own uncertainty implies."""
    least = _REACH_IF_TRIED_WIDELY if tried_widely else _NORMAL_REACH
    return _with_reach(fitted, lambda each: max(each, least))


def _with_reach(fitted: Calibration, change: Callable[[float], float]) -> Calibration:
    still = fitted.still_reach
    return replace(
        fitted,
        band_reach=tuple(map(change, fitted.band_reach)),
        band_reach_below=tuple(map(change, fitted.reach_below)),
        still_reach=still and (change(still[0]), change(still[1])),
    )


def fit_presence(
    start: Calibration, sums: FrameSums, present: Bools, highest: float = 0.5
) -> Calibration:
    """Logistic regression on the strongest peak and the density's sum, and the event threshold.

    That is never above `highest`: at a new site, one that suits easy frames would lose fish.
    """
    if min(present.sum(), (~present).sum()) < _MIN_PER_CLASS:
        return start
    features = sums.presence_features()
    signs, prior = np.where(present, 1.0, -1.0), np.array(start.presence_weights)

    def cost(weights: Floats) -> float:
        return float(
            ((weights - prior) ** 2).sum()
            - scipy.special.log_expit(signs * (features @ weights)).sum()
        )

    slopes = [(0.05, None) if weight else (0, 0) for weight in prior[:2]]
    top, total, offset = scipy.optimize.minimize(
        cost, prior, bounds=[*slopes, (None, None)]
    ).x.tolist()
    fitted = replace(start, presence_weights=(top, total, offset))
    fish = expit(features @ fitted.presence_weights)[present]
    return replace(fitted, fish_threshold=float(np.clip(recall_threshold(fish), 0.05, highest)))


def presence_for_other_sites(start: Calibration, fitted: Calibration, sites: int) -> Calibration:
    """The fitted `p_fish` and threshold, as far as that many sites can vouch for them.

    A site's frames are all easy or all hard together, so they are one piece of evidence.
    """
    own, found = (
        np.r_[each.presence_weights, logit(np.array(each.fish_threshold))]
        for each in (start, fitted)
    )
    trust = sites / (sites + _SITES_FOR_HALF_TRUST)
    top, total, offset, threshold = (own + trust * (found - own)).tolist()
    return replace(
        fitted,
        presence_weights=(top, total, offset),
        fish_threshold=float(expit(np.array(threshold))),
    )


def conformal_quantile(scores: Floats, coverage: float) -> float:
    """The score that a new one stays within, with that chance. With few, it is the largest."""
    return float(np.sort(scores)[min(math.ceil((len(scores) + 1) * coverage), len(scores)) - 1])
