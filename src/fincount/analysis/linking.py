"""Which candidate is the same fish as which, from one sample to the next.

This is the two-step assignment of Jaqaman et al. 2008: link neighbouring samples, then close gaps.
The whole recording is at hand, so each link is judged by the motion both before and after it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fincount.core.arrays import Floats, Ints
from fincount.core.columns import Columns

_NONE = -1
_BLOCK_ROWS = 500
_NEAREST = 4
_MOST_STEPS = 20
_TURNS = 7


@dataclass(frozen=True)
class LinkRules:
    """How fish are expected to move. Distances are in body lengths, so any units will do.

    `jitter` is the error of a position. `speed` is the spread of speeds, a second, and `swerve`
    how far a fish strays in a second from its course. A link is made when its log likelihood
    plus `reward` is above zero. A fish may go unseen for `gap_s`, if its track is more than one
    candidate below `gap_score`. Samples over `step_s` apart are never linked.
    """

    jitter: float = 0.15
    speed: float = 2.0
    swerve: float = 0.6
    reward: float = 3.5
    gap_s: float = 1.5
    gap_score: float = 0.2
    step_s: float = 3.0
    course_s: float = 0.6


@dataclass(frozen=True, eq=False)
class Spots(Columns):
    """What linking goes by. `sample` ascends, and `size` is the body length."""

    xy: Floats
    size: Floats
    score: Floats
    sample: Ints


@dataclass(frozen=True, eq=False)
class _Motion(Columns):
    """A velocity in source units, and its variance in body lengths."""

    velocity: Floats
    variance: Floats


def link_spots(spots: Spots, times_s: Floats, rules: LinkRules) -> Ints:
    """A track number for each spot, from 1 in order of first appearance."""
    rows, linker = np.arange(len(spots)), _Linker(spots, times_s, rules)
    linker.relink(rows, rows, [1], rules.step_s)
    # Now velocities are known, so each link is made again. Samples take turns, since two fish that
    # meet would otherwise be swapped in two samples at once, which is no change.
    turn = spots.sample % _TURNS
    for now in [*range(_TURNS)] * 2:
        linker.relink(rows[turn == now], rows[turn == (now + 1) % _TURNS], [1], rules.step_s)

    following, previous = linker.following, linker.previous
    worth = (spots.score >= rules.gap_score) | (following != _NONE) | (previous != _NONE)
    ends, starts = rows[worth & (following == _NONE)], rows[worth & (previous == _NONE)]
    step_s = np.median(np.diff(times_s)) if len(times_s) > 1 else rules.gap_s
    steps = range(2, min(_MOST_STEPS, int(rules.gap_s / max(step_s, 1e-3))) + 1)
    if steps:
        linker.relink(ends, starts, [*steps], rules.gap_s)

    first = np.where(previous == _NONE, rows, previous)
    while (first != (earlier := first[first])).any():
        first = earlier
    return np.asarray(np.cumsum(previous == _NONE, dtype=np.int32)[first])


def best_matching(left: Ints, right: Ints, gain: Floats) -> tuple[Ints, Ints]:
    """Of the distinct pairs (left, right), those of most gain in all that share no member."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(gain):
        return left, right
    lefts, row = np.unique(left, return_inverse=True)
    rights, column = np.unique(right, return_inverse=True)
    # Each row has a column of its own, which stands for no match. Whole numbers tie exactly.
    own = np.arange(len(lefts), dtype=np.int32)
    weights = np.r_[np.ceil(1000 * gain) + 1, np.ones(len(own))]
    places = np.r_[row, own].astype(np.int32), np.r_[column, len(rights) + own].astype(np.int32)
    row, column = min_weight_full_bipartite_matching(csr_array((weights, places)), maximize=True)
    real = column < len(rights)
    return lefts[row[real]], rights[column[real]]


def near_pairs(xy: Floats, sample: Ints, other_xy: Floats, other_sample: Ints) -> tuple[Ints, Ints]:
    """Pairs of rows: each point with the few others that are nearest to it in its sample."""
    from scipy.spatial import KDTree

    if not len(xy) or not len(other_xy):
        return np.empty(0, int), np.empty(0, int)
    # Samples are stacked so far apart that one tree serves them all.
    apart = 2 * np.ptp(np.vstack([xy, other_xy])) + 1
    tree = KDTree(np.column_stack([other_xy, 2 * apart * other_sample]))
    _, found = tree.query(
        np.column_stack([xy, 2 * apart * sample]), _NEAREST, distance_upper_bound=apart
    )
    rows, place = np.nonzero(found < len(other_xy))
    return rows, found[rows, place]


class _Linker:
    """The links so far, in both directions. They give the velocities for making better ones."""

    def __init__(self, spots: Spots, times_s: Floats, rules: LinkRules) -> None:
        self._spots, self._times_s, self._rules = spots, times_s, rules
        self._time_s = times_s[spots.sample]
        self.following, self.previous = np.full((2, len(spots)), _NONE)

    def relink(self, ends: Ints, starts: Ints, steps: list[int], within_s: float) -> None:
        """Choose anew which of `starts` follows each of `ends`, after one of `steps` samples."""
        spots, last = self._spots, len(self._times_s) - 1
        self.following[ends] = self.previous[starts] = _NONE
        start_samples, links = spots.sample[starts].astype(int), []
        taken = np.zeros(len(spots), bool)
        for block in _blocks(ends, spots.sample[ends]):
            a = np.tile(block, len(steps))
            sample = spots.sample[a] + np.repeat(steps, len(block))
            elapsed_s = self._times_s[sample.clip(max=last)] - self._time_s[a]
            soon = (sample <= last) & (elapsed_s > 0) & (elapsed_s <= within_s + 1e-6)
            reach = slice(*np.searchsorted(start_samples, [sample[0], sample[-1] + 1]))
            a, b = a[soon], starts[reach][~taken[starts[reach]]]
            arriving, leaving = self._motion(a, self.previous), self._motion(b, self.following)
            expected = spots.xy[a] + arriving.velocity * elapsed_s[soon, None]
            left, right = near_pairs(expected, sample[soon], spots.xy[b], spots.sample[b])
            a, b = a[left], b[right]
            gain = self._gain(a, b, arriving[left], leaving[right])
            a, b = best_matching(a[gain > 0], b[gain > 0], gain[gain > 0])
            taken[b] = True
            links.append((a, b))
        for a, b in links:
            self.following[a], self.previous[b] = b, a

    def _gain(self, a: Ints, b: Ints, arriving: _Motion, leaving: _Motion) -> Floats:
        spots, rules = self._spots, self._rules
        moved, size = spots.xy[b] - spots.xy[a], np.sqrt(spots.size[a] * spots.size[b])
        elapsed_s = self._time_s[b] - self._time_s[a]
        gain = rules.reward + 0.5 * np.log(spots.score[a] * spots.score[b] + 1e-6)
        gain -= np.minimum(2 * np.log(spots.size[a] / spots.size[b]) ** 2, 2)
        gain -= 0.5 * np.log(spots.sample[b] - spots.sample[a])
        for motion in arriving, leaving:
            variance = rules.jitter**2 + motion.variance * elapsed_s**2
            miss = np.square(moved - motion.velocity * elapsed_s[:, None]).sum(axis=1) / size**2
            # Student's t with four degrees of freedom, since fish dart.
            gain = gain - 0.5 * (3 * np.log1p(miss / variance / 4) + np.log(variance))
        # Where two fish meet, positions cannot tell them apart, but their courses can.
        turn = np.square(arriving.velocity - leaving.velocity).sum(axis=1) / size**2
        return np.asarray(gain - np.log1p(turn / (arriving.variance + leaving.variance) / 4))

    def _motion(self, rows: Ints, links: Ints) -> _Motion:
        """Velocities over the next few `links`, shrunk as far as they are in doubt."""
        rules, xy, far = self._rules, self._spots.xy, rows
        now_s = self._time_s[rows]
        for _ in range(_TURNS - 1):
            goes_on = (links[far] != _NONE) & (np.abs(self._time_s[far] - now_s) < rules.course_s)
            far = np.where(goes_on, links[far], far)
        elapsed_s = self._time_s[far] - now_s
        noise = 2 * rules.jitter**2 + (rules.swerve * elapsed_s) ** 2
        trust = rules.speed**2 / ((rules.speed * elapsed_s) ** 2 + noise)
        velocity = (xy[far] - xy[rows]) * (trust * elapsed_s)[:, None]
        return _Motion(velocity, trust * noise)


def _blocks(rows: Ints, sample: Ints) -> Iterator[Ints]:
    """Runs of whole samples. The solver's time grows with the square of what it is given."""
    cuts = np.unique(np.searchsorted(sample, sample[::_BLOCK_ROWS]))
    for first, stop in pairwise([*cuts, len(rows)]):
        yield rows[first:stop]
