"""MaxN and events from a recording's samples. An unread sample is NaN."""

import numpy as np

from fincount.analysis.calibration import SeriesRules
from fincount.core.arrays import Bools, Floats, Ints


def supported_counts(counts: Floats, exempt: Bools | None = None) -> Floats:
    """The counts that may set MaxN. A lone spike is cut down to the higher of its neighbours.

    A true peak rises above its neighbours too, by about as much as chance moves fish in and out
    of view: the square root of their number. `exempt` samples, such as those that a person
    counted, are never cut.
    """
    padded = np.pad(counts.astype(float), 1, constant_values=np.nan)
    beside = np.fmax(padded[:-2], padded[2:])
    supported = np.where(counts > beside + np.ceil(np.sqrt(beside)), beside, counts)
    unread, alone = np.isnan(counts), np.isnan(beside)
    # A sample with no read neighbour counts only if there is nothing better.
    supported = np.where(alone & ~(unread | alone).all(), np.nan, supported)
    return np.asarray(supported if exempt is None else np.where(exempt, counts, supported))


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


def find_events(
    above: Bools,
    times_s: Floats,
    rules: SeriesRules | None = None,
    certain: Bools | None = None,
    empty: Bools | None = None,
) -> Ints:
    """Rows (first, last sample) of the runs that are long enough, with close runs joined.

    One `certain` sample is enough for an event, and no event is joined across an `empty` one.
    """
    rules, none = rules or SeriesRules(), np.zeros(len(above), bool)
    certain, empty = (none if each is None else each for each in (certain, empty))
    runs = np.flatnonzero(np.diff(above | certain, prepend=False, append=False)).reshape(-1, 2)
    certain_before = np.r_[0, np.cumsum(certain)][runs]
    long = np.diff(runs)[:, 0] >= rules.event_samples
    runs = runs[long | (np.diff(certain_before)[:, 0] > 0)] - (0, 1)
    if not len(runs):
        return np.asarray(runs)
    ends, starts, empty_before = runs[:-1, 1], runs[1:, 0], np.cumsum(empty)
    apart = times_s[starts] - times_s[ends] >= rules.event_join_s - 1e-6
    apart |= empty_before[starts] > empty_before[ends]
    return np.column_stack([runs[np.r_[True, apart], 0], runs[np.r_[apart, True], 1]])
