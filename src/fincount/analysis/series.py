"""MaxN and events from a recording's samples. An unread sample is NaN."""

import numpy as np

from fincount.core.arrays import Bools, Floats, Ints

JOIN_WITHIN_S = 3.0


def running_median(counts: Floats) -> Floats:
    """The median of three samples, so that no single frame can set MaxN.

    At either end, and beside unread footage, it is the lower of the two samples that there are.
    """
    padded = np.pad(counts.astype(float), 1, constant_values=np.nan)
    triples = np.sort([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    smooth = np.where(np.isnan(triples[2]), triples[0], triples[1])
    unread, alone = np.isnan(counts), np.isnan(triples[1])
    # A sample with no read neighbour counts only if there is nothing better.
    return np.asarray(np.where(unread | (alone & ~(unread | alone).all()), np.nan, smooth))


def maxn_sample(smooth: Floats, counts: Floats, expected: Floats) -> int:
    """The sample that shows MaxN best: one whose own count equals it, with the least rounding."""
    best = np.nanmax(smooth)
    at_best = smooth == best
    # The frame that holds a median may be the neighbour of the sample where it is taken.
    near = at_best | np.r_[False, at_best[:-1]] | np.r_[at_best[1:], False]
    candidates = np.flatnonzero(near & (counts == best))
    if not len(candidates):
        return int(at_best.argmax())
    return int(candidates[np.abs(expected[candidates] - best).argmin()])


def find_events(above: Bools, times_s: Floats) -> Ints:
    """Rows (first, last sample) of the runs of two or more, with close runs joined."""
    runs = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
    runs = runs[runs[:, 1] > runs[:, 0]]
    if not len(runs):
        return np.asarray(runs)
    apart = times_s[runs[1:, 0]] - times_s[runs[:-1, 1]] >= JOIN_WITHIN_S - 1e-6
    return np.column_stack([runs[np.r_[True, apart], 0], runs[np.r_[apart, True], 1]])
