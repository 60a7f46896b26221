"""The audit's coverage and width, over simulated audits of simulated footage.

python benchmarks/audit.py
"""

import argparse
from itertools import product

import numpy as np

from fincount.analysis import audit

FRAMES = 4000


def footage(empty: float, sites: int, rng):
    """True counts, a model's estimates, and sites. The model runs low by a factor that differs by
    site, misses a tenth of the fish frames outright, and sees a fish in 2% of the empty ones."""
    site = rng.choice(sites, FRAMES, p=rng.dirichlet(np.full(sites, 3)))
    truth = rng.geometric(rng.uniform(0.15, 0.6, sites)[site]) * (rng.random(FRAMES) > empty)
    expected = rng.uniform(0.5, 0.9, sites)[site] * truth * rng.lognormal(0, 0.3, FRAMES)
    expected *= rng.random(FRAMES) > 0.1
    return truth.astype(float), expected + (rng.random(FRAMES) < 0.02) + 0.01, site


def audited(truth, expected, site, size, rng):
    """The survey's interval, and the first site's."""
    frames, sample = audit.draw(expected, site, size, rng)
    columns = np.array([truth[frames], sample.site, sample.expected, sample.probabilities()])
    totals = {number: audit.Totals.of(expected[site == number]) for number in np.unique(site)}
    whole = audit.estimate_mean(*columns, totals)
    return whole[:3], audit.estimate_mean(*columns[:, sample.site == 0], {0: totals[0]})[:3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=1000)
    audits = parser.parse_args().audits
    print("| Empty | Sites | Frames | Coverage | Width over the mean | One site's coverage |")
    print("|---|---|---|---|---|---|")
    for empty, sites, size in product((0.5, 0.95), (1, 10), (30, 200)):
        rng = np.random.default_rng(0)
        truth, expected, site = footage(empty, sites, rng)
        found = np.array([audited(truth, expected, site, size, rng) for _ in range(audits)])
        _, low, high = found.transpose(2, 0, 1)
        means = truth.mean(), truth[site == 0].mean()
        whole, first = ((low <= means) & (means <= high)).mean(axis=0)
        width = np.median(high[:, 0] - low[:, 0]) / truth.mean()
        print(f"| {empty:.0%} | {sites} | {size} | {whole:.3f} | {width:.2f} | {first:.3f} |")


if __name__ == "__main__":
    main()
