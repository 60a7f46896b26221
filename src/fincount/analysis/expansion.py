"""From counts in part of each hour to whole hours and days, with 95% intervals."""

from dataclasses import dataclass

import numpy as np

from fincount.core.arrays import Floats, Ints
from fincount.core.columns import Columns

_Z = 1.96


@dataclass(frozen=True, eq=False)
class Expanded(Columns):
    """Net passage, and its variance from the time that was not sampled. The counts' own errors are
    not in it: the passage audit measures those."""

    net: Floats
    variance: Floats

    def summed(self, group: Ints) -> Expanded:
        """Totals for the groups 0, 1, ..., such as days."""
        return Expanded(np.bincount(group, self.net), np.bincount(group, self.variance))

    def interval(self) -> tuple[Floats, Floats]:
        half = _Z * np.sqrt(self.variance)
        return self.net - half, self.net + half


def expand(hour: Ints, share: Floats, upstream: Floats, downstream: Floats) -> Expanded:
    """Scale each hour's net count up by the `share` of it that was analysed.

    `hour` ascends. Fish come in groups, so counts vary more than Poisson's law says. How much more
    is taken from the differences between successive hours, as is usual for systematic samples.
    """
    net, fish = (upstream - downstream) / share, (upstream + downstream) / share**2
    beside = np.diff(hour) == 1
    by_chance = float((fish[1:] + fish[:-1])[beside].sum())
    grouping = max(1.0, float(np.square(np.diff(net)[beside]).sum()) / max(by_chance, 1.0))
    # An hour in which none was seen may still have had some.
    return Expanded(net, grouping * (fish + grouping / share**2) * (1 - share))
