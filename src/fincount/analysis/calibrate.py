"""Fit a model's calibration to frames that it was not trained on."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

from fincount.analysis.calibration import Calibration
from fincount.analysis.counts import Evidence, blend, error_scale
from fincount.analysis.metrics import recall_threshold
from fincount.analysis.rescore import expit
from fincount.core.arrays import Bools, Floats

COVERAGE = 0.9
MIN_FRAMES = 30
_MIN_PER_CLASS = 10
CROWD = 25
_PEAK_THRESHOLDS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
# (weight, fade). Peaks alone would undercount a school that is larger than any held-out one.
_BLENDS = ((0.0, 0.0), (0.25, 0.0), (0.5, 0.0), (0.75, 0.0), (1.0, 0.25))
_NORMAL_REACH = 1.645
_BAND_EDGES = (0.5, 1.5, 3.5, 10.0, 30.0, 100.0)


def fit_counting(start: Calibration, evidence: Evidence, counts: Floats) -> Calibration:
    """Choose a blend of density and peaks. `start` stays unless another is clearly better."""
    if len(counts) < MIN_FRAMES or not counts.any():
        return start

    density = evidence.density_sum
    peaks = {
        threshold: evidence.peaks_above(threshold)
        for threshold in (start.peak_threshold, *_PEAK_THRESHOLDS)
    }

    def error(trial: Calibration) -> float:
        errors = blend(trial, peaks[trial.peak_threshold], density) - counts
        # The second term keeps the mean honest: the least absolute error alone would run low.
        return float(np.abs(errors).mean() + 0.5 * abs(errors.mean()))

    # Among sparse fish, bias varies with the site, so only half of it is corrected.
    trust = 1.0 if counts.mean() >= CROWD else 0.5
    gain = float(np.clip(counts.sum() / max(float(density.sum()), 1e-6), 0.5, 2) ** trust)
    trials = (
        replace(
            start, peak_weight=weight, peak_threshold=threshold, peak_fade=fade, density_gain=gain
        )
        for threshold in _PEAK_THRESHOLDS
        for weight, fade in _BLENDS
        # Density alone can suit the held-out frames, but it strays furthest at the next site.
        if weight >= min(start.peak_weight, 0.5)
    )
    best = min(trials, key=error)
    return best if error(best) < 0.97 * error(start) else start


def fit_intervals(start: Calibration, evidence: Evidence, counts: Floats) -> Calibration:
    """Split conformal calibration, scaled by the learned uncertainty, by band of the estimate."""
    if len(counts) < MIN_FRAMES:
        wide = Calibration()
        return replace(
            start, band_edges=(), band_reach=wide.band_reach, largest_count=0.0, frames=len(counts)
        )
    expected = blend(start, evidence.peaks_above(start.peak_threshold), evidence.density_sum)
    scores = np.abs(counts - expected) / error_scale(expected, evidence.uncertainty)
    edges: list[float] = []
    for edge in _BAND_EDGES:
        in_band = (expected >= (edges[-1] if edges else 0)) & (expected < edge)
        if min(in_band.sum(), (expected >= edge).sum()) >= MIN_FRAMES:
            edges.append(edge)
    bands = np.searchsorted(edges, expected, "right")
    reach = tuple(_conformal_quantile(scores[bands == band]) for band in range(len(edges) + 1))
    return replace(
        start,
        band_edges=tuple(edges),
        band_reach=reach,
        largest_count=float(counts.max()),
        frames=len(counts),
    )


def for_other_sites(fitted: Calibration) -> Calibration:
    """A few held-out sites can all happen to be easy. So for a model that is meant to travel, no
    interval is tighter than the network's own uncertainty implies."""
    return replace(fitted, band_reach=tuple(max(r, _NORMAL_REACH) for r in fitted.band_reach))


def fit_presence(start: Calibration, evidence: Evidence, present: Bools) -> Calibration:
    """Logistic regression on the strongest peak and the density's sum, and the event threshold."""
    if min(present.sum(), (~present).sum()) < _MIN_PER_CLASS:
        return start
    features = evidence.presence_features()
    signs, prior = np.where(present, 1.0, -1.0), np.array(start.presence_weights)

    def cost(weights: Floats) -> float:
        return float(((weights - prior) ** 2).sum() - log_expit(signs * (features @ weights)).sum())

    slopes = [(0.05, None) if weight else (0, 0) for weight in prior[:2]]
    top, total, offset = minimize(cost, prior, bounds=[*slopes, (None, None)]).x.tolist()
    fitted = replace(start, presence_weights=(top, total, offset))
    fish = expit(features @ fitted.presence_weights)[present]
    # Never above a half: at a new site, a threshold that suits easy frames would lose fish.
    return replace(fitted, fish_threshold=float(np.clip(recall_threshold(fish), 0.05, 0.5)))


def _conformal_quantile(scores: Floats) -> float:
    return float(np.sort(scores)[math.ceil((len(scores) + 1) * COVERAGE) - 1])
