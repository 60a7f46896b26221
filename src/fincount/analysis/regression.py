"""The logistic regression behind a lesson, with a prior that gives way only to evidence."""

import numpy as np
import scipy

from fincount.analysis.rescore import SLOPE, expit
from fincount.core.arrays import Floats

# For the constant, the log odds, the size, the zoom and each feature.
_SPREAD = (0.04, 0.03, 0.07, 0.05, 0.06)
# Wider priors, each with the evidence that it must have over the first, in log odds.
_WIDER = ((1, 0), (2, 6), (4, 12))


def prior_spread(inputs: int) -> Floats:
    return np.r_[_SPREAD[:4], np.full(inputs - 4, _SPREAD[4])]


def regression(inputs: Floats, odds: Floats, is_fish: Floats, weights: Floats) -> Floats:
    """Weights that correct each candidate's `odds`. `is_fish` runs from 0 to 1.

    Labels that mostly agree with the model move it very little. Labels that flatly contradict it,
    as in water unlike any that it has seen, earn a wider prior.
    """
    fits = [
        _fit(inputs, odds, is_fish, weights, factor * prior_spread(inputs.shape[1]))
        for factor, _ in _WIDER
    ]
    evidence = [found - needed for (_, found), (_, needed) in zip(fits, _WIDER, strict=True)]
    return fits[int(np.argmax(evidence))][0]


def _fit(
    inputs: Floats, odds: Floats, is_fish: Floats, weights: Floats, spread: Floats
) -> tuple[Floats, float]:
    """The most probable weights by Newton's method, and Laplace's estimate of the log evidence."""
    scaled, fitted = SLOPE * inputs * spread, np.zeros(len(spread))

    def cost(trial: Floats) -> float:
        tried = SLOPE * odds + scaled @ trial
        return float(trial @ trial / 2 + weights @ (np.logaddexp(0, tried) - is_fish * tried))

    for _ in range(50):
        chance = expit(SLOPE * odds + scaled @ fitted)
        slope = scaled.T @ (weights * (chance - is_fish)) + fitted
        curvature = scaled.T * (weights * chance * (1 - chance)) @ scaled + np.eye(len(spread))
        step, before = scipy.linalg.solve(curvature, slope, assume_a="pos"), cost(fitted)
        while cost(fitted - step) > before + 1e-9:
            step /= 2
        fitted -= step
        if np.abs(step).max() < 1e-2:
            break
    return fitted * spread, -cost(fitted) - float(np.linalg.slogdet(curvature)[1]) / 2
