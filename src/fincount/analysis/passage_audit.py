"""A person counts a few short stretches blind, and they correct the model's total passage.

This is a stratified difference estimator. It is unbiased however wrong the model is.
"""

from dataclasses import dataclass

import numpy as np

from fincount.core.arrays import Floats, Ints

STRETCH_S = 15.0
_LEAST_IN_A_STRATUM = 3


@dataclass(frozen=True)
class Total:
    """`model` is the model's total, and `low` and `high` bound a 95% interval."""

    model: float
    estimate: float
    low: float
    high: float


def strata_of(crossings: Floats) -> Ints:
    """By stretch: 0 if the model saw no fish pass, 2 if it is among the busiest, or else 1."""
    busy = np.quantile(crossings[crossings > 0], 0.8) if crossings.any() else 0
    return np.asarray((crossings > 0).astype(int) + (crossings > busy))


def draw_stretches(crossings: Floats, size: int, rng: np.random.Generator) -> Ints:
    """About `size` stretches, in a random order. Errors are likelier where there are fish."""
    strata = strata_of(crossings)
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    weights = np.array([len(rows) * np.sqrt(0.15 + crossings[rows].mean()) for rows in groups])
    wanted = np.maximum(np.round(size * weights / weights.sum()), _LEAST_IN_A_STRATUM).astype(int)
    drawn = [rng.permutation(rows)[:n] for rows, n in zip(groups, wanted, strict=True)]
    return rng.permutation(np.concatenate(drawn))


def corrected_total(model: float, sizes: Ints, stratum: Ints, errors: Floats) -> Total | None:
    """`sizes` is the number of stretches in each stratum. Each counted stretch has its `stratum`
    and an error, the person's count less the model's. None until every stratum has enough."""
    from scipy.special import stdtrit

    estimate, parts, freedom = model, [], []
    for number in np.flatnonzero(sizes):
        own, size = errors[stratum == number], sizes[number]
        if len(own) < min(2, size):
            return None
        estimate += size * own.mean()
        # Mistakes are rare, so a sample may show none. It is allowed one that it did not see.
        spread = (np.square(own - own.mean()).sum() + 1) / max(len(own) - 1, 1)
        parts.append(size * (size - len(own)) * spread / len(own))
        freedom.append(max(len(own) - 1, 1))
    if not (variance := sum(parts)):
        return Total(model, float(estimate), float(estimate), float(estimate))
    # Satterthwaite's degrees of freedom.
    degrees = variance**2 / np.sum(np.square(parts) / freedom)
    half = stdtrit(degrees, 0.975) * np.sqrt(variance)
    return Total(model, float(estimate), float(estimate - half), float(estimate + half))
