"""Let the frames around a doubtful one settle what it shows.

A ripple or a drifting leaf fools the network for one frame; a fish is there in the next as well.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.types import Frame
from fincount.model.calibration import Evidence, error_scale, logit
from fincount.model.maps import Maps

REACH_S = 1.4
_SPREAD_S = 0.7


@dataclass(frozen=True)
class Sighting:
    """What a network made of one frame. `peaks` has rows (column, row, score)."""

    frame: Frame
    maps: Maps
    peaks: Floats
    evidence: Evidence

    @classmethod
    def of(cls, frame: Frame, maps: Maps) -> Sighting:
        peaks = maps.peaks()
        return cls(frame, maps, peaks, maps.evidence(peaks, still=frame.background is None))


def pooled(sightings: Iterable[Sighting], counts: bool) -> Iterator[Sighting]:
    """Only frames that share a background are pooled, so the division of work cannot matter."""
    blend = _blend_counts if counts else _blend_odds
    for window, group in groupby(sightings, lambda each: each.frame.window):
        if window is None:
            yield from group
        else:
            yield from _pooled_in_time(group, blend)


def _pooled_in_time(
    sightings: Iterable[Sighting], blend: Callable[[Sighting, Sequence[Sighting]], Evidence]
) -> Iterator[Sighting]:
    done: deque[Sighting] = deque()
    waiting: deque[Sighting] = deque()

    def release() -> Sighting:
        own = waiting[0]
        while done and own.frame.time_s - done[0].frame.time_s > REACH_S:
            done.popleft()
        evidence = blend(own, [*done, *waiting])
        done.append(waiting.popleft())
        return replace(own, evidence=evidence)

    for sighting in sightings:
        while waiting and sighting.frame.time_s - waiting[0].frame.time_s > REACH_S:
            yield release()
        waiting.append(sighting)
    while waiting:
        yield release()


def _nearness(own: Sighting, near: Sequence[Sighting]) -> Floats:
    apart_s = np.array([each.frame.time_s - own.frame.time_s for each in near])
    return np.asarray(np.exp(-0.5 * (apart_s / _SPREAD_S) ** 2))


def _blend_odds(own: Sighting, near: Sequence[Sighting]) -> Evidence:
    """A model that only detects has learned no uncertainty. In log odds, a frame that it is sure
    of outweighs several doubtful ones."""
    odds = logit(np.array([each.evidence.top for each in near]))
    pooled_odds = np.average(odds, weights=_nearness(own, near))
    return replace(own.evidence, top=float(1 / (1 + np.exp(-pooled_odds))))


def _blend_counts(own: Sighting, near: Sequence[Sighting]) -> Evidence:
    """A neighbour counts only as far as it lies within the frame's own doubt. So a clear fish
    that crosses in two frames is kept, and so is the clearly empty frame beside it."""
    evidence = [each.evidence for each in near]
    sums, tops, doubts = np.array([(e.density_sum, e.top, e.uncertainty) for e in evidence]).T
    unlike = (sums - own.evidence.density_sum) / error_scale(0, own.evidence.uncertainty)
    weights = _nearness(own, near) * np.exp(-0.5 * unlike**2)
    weights /= weights.sum()
    peaks = [each.peaks for each in evidence]
    return Evidence(
        float(weights @ sums),
        np.concatenate(peaks),
        float(weights @ tops),
        float(weights @ doubts),
        np.repeat(weights, [len(each) for each in peaks]),
    )
