"""MaxN and events from a recording's samples. An unread sample is NaN."""

import numpy as np

from fincount.core.arrays import Bools, Floats, Ints

JOIN_WITHIN_S = 3.0


def supported_counts(counts: Floats) -> Floats:
    """The counts that may set MaxN. A lone spike is cut down to the higher of its neighbours.

    A true peak rises above its neighbours too, by about as much as chance moves fish in and out
    of view: the square root of their number.
    """
    padded = np.pad(counts.astype(float), 1, constant_values=np.nan)
    beside = np.fmax(padded[:-2], padded[2:])
    supported = np.where(counts > beside + np.ceil(np.sqrt(beside)), beside, counts)
    unread, alone = np.isnan(counts), np.isnan(beside)
    # A sample with no read neighbour counts only if there is nothing better.
    return np.asarray(np.where(alone & ~(unread | alone).all(), np.nan, supported))


def maxn_sample(smooth: Floats, counts: Floats, expected: Floats) -> int:
    """The sample that shows MaxN best: one whose own count equals it, with the least rounding."""
    best = np.nanmax(smooth)
    at_best = smooth == best
    # A spike that was cut down does not show MaxN, but its neighbour does.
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
