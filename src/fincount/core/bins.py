"""Bins of time, which fall on the clock where a recording has one."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np

from fincount.core.arrays import Floats

# Bins count from this midnight, so that all recordings share them and weeks begin on a Monday.
_MONDAY = datetime(2001, 1, 1)
_HOUR_S = 3600


def bin_edges(first_s: float, last_s: float, bin_s: float, clock: datetime | None) -> Floats:
    """The edges of the bins that cover a span, in seconds from `clock`.

    Without a clock they start at `first_s`. With one, the first edge may lie before it:

        bin_edges(0, 7200, 3600, datetime(2024, 3, 2, 9, 30))  # -1800, 1800, 5400, 9000
    """
    if clock is None:
        return _even(first_s, last_s, bin_s)
    zone, step = clock.tzinfo, timedelta(seconds=bin_s)
    # Time is added in UTC, since a wall clock skips or repeats an hour twice a year.
    origin = clock.astimezone(UTC) if zone else clock
    start = origin + timedelta(seconds=first_s)
    wall = start.astimezone(zone).replace(tzinfo=None) if zone else start
    into_bin = (wall - _MONDAY) % step
    if bin_s <= _HOUR_S:
        return _even(first_s - into_bin.total_seconds(), last_s, bin_s)
    # Longer bins keep to the wall clock, so a day may have 23 or 25 hours.
    walls = (wall - into_bin + n * step for n in range(math.ceil((last_s - first_s) / bin_s) + 3))
    edges = np.array([(each.replace(tzinfo=zone) - origin).total_seconds() for each in walls])
    edges = np.unique(np.r_[min(edges[0], first_s), edges[1:]])
    return edges[: max(1, int(np.searchsorted(edges, last_s - 1e-6))) + 1]


def _even(first_s: float, last_s: float, bin_s: float) -> Floats:
    return first_s + bin_s * np.arange(max(1, math.ceil((last_s - first_s) / bin_s - 1e-6)) + 1.0)
