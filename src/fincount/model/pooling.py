"""Let the frames around a doubtful one settle what it shows.

A ripple or a drifting leaf fools the network for one frame; a fish is there in the next as well.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from fincount.core.arrays import Floats
from fincount.core.types import Frame
from fincount.model.calibration import Evidence, error_scale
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
    def of(cls, frame: Frame, maps: Maps) -> "Sighting":
        peaks = maps.peaks()
        return cls(frame, maps, peaks, maps.evidence(peaks, still=frame.background is None))


def pooled(sightings: Iterable[Sighting]) -> Iterator[Sighting]:
    """Only frames that share a background are pooled, so the division of work cannot matter."""
    for window, group in groupby(sightings, lambda each: each.frame.window):
        yield from (iter if window is None else _pooled_in_time)(group)


def _pooled_in_time(sightings: Iterable[Sighting]) -> Iterator[Sighting]:
    done: deque[Sighting] = deque()
    waiting: deque[Sighting] = deque()

    def release() -> Sighting:
        own = waiting[0]
        while done and own.frame.time_s - done[0].frame.time_s > REACH_S:
            done.popleft()
        evidence = _blend(own, [*done, *waiting])
        done.append(waiting.popleft())
        return replace(own, evidence=evidence)

    for sighting in sightings:
        while waiting and sighting.frame.time_s - waiting[0].frame.time_s > REACH_S:
            yield release()
        waiting.append(sighting)
    while waiting:
        yield release()


def _blend(own: Sighting, near: Sequence[Sighting]) -> Evidence:
    """A neighbour counts only as far as it lies within the frame's own doubt. So a clear fish
    that crosses in two frames is kept, and so is the clearly empty frame beside it."""
    evidence = [each.evidence for each in near]
    sums, tops, doubts = np.array([(e.density_sum, e.top, e.uncertainty) for e in evidence]).T
    apart = np.array([each.frame.time_s - own.frame.time_s for each in near]) / _SPREAD_S
    unlike = (sums - own.evidence.density_sum) / error_scale(0, own.evidence.uncertainty)
    weights = np.exp(-0.5 * (apart**2 + unlike**2))
    weights /= weights.sum()
    peaks = [each.peaks for each in evidence]
    return Evidence(
        float(weights @ sums),
        np.concatenate(peaks),
        float(weights @ tops),
        float(weights @ doubts),
        np.repeat(weights, [len(each) for each in peaks]),
    )
