"""What a person said about a frame, and what that makes of the frame's candidates."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import scipy

from fincount.core.arrays import Bools, Floats
from fincount.core.detections import Detections

UNKNOWN = np.nan
_FAR = 1e6


@dataclass(frozen=True)
class Marks:
    """One frame's labels, in source units. `Marks()` is a frame without fish.

    Attributes:
        fish: The marked fish. One that has features teaches even where there is no candidate.
        rejected: Rows (x, y, width, height) of noise boxes, or of points with a NaN size.
        complete: Whether every fish is marked, so that all other candidates are false.
        total: The number of fish, if they were counted but not marked.
        group: Frames that one act labelled, such as a stretch or a track, share a group. They are
            held back together, and count for less than as many separate frames.
    """

    fish: Detections = field(default_factory=Detections.of)
    rejected: Floats = field(default_factory=lambda: np.empty((0, 4)))
    complete: bool = True
    total: int | None = None
    group: Hashable = None

    @property
    def count(self) -> float:
        if self.total is not None:
            return self.total
        return len(self.fish) if self.complete else UNKNOWN


def verdicts(candidates: Detections, marks: Marks, reach: float) -> tuple[Floats, Bools]:
    """For each candidate 1, 0 or NaN: fish, false or unknown. And which marked fish have none.

    A candidate matches within half the fish's length, or `reach` if that is more.
    """
    fish, xy = marks.fish, candidates.xy
    everything_is_marked = marks.complete and not marks.total
    verdict = np.full(len(candidates), 0 if everything_is_marked else UNKNOWN, float)
    half = np.fmax(marks.rejected[:, None, 2:] / 2, reach / 2)
    verdict[(np.abs(marks.rejected[:, None, :2] - xy) <= half).all(axis=2).any(axis=0)] = 0
    # A clicked fish has no box, so the candidate's own stands in.
    own, other = (np.max(each.wh, axis=1, initial=0) for each in (fish, candidates))
    lengths = np.where(np.isnan(own)[:, None], other, own[:, None])
    apart = np.linalg.norm(fish.xy[:, None] - xy, axis=2) / np.fmax(lengths / 2, reach)
    # Of two candidates on one fish, the stronger is the one that a count would take.
    costs = np.where(apart <= 1, 0.5 * apart - candidates.score, _FAR)
    rows, columns = scipy.optimize.linear_sum_assignment(costs)
    near = costs[rows, columns] < _FAR
    verdict[columns[near]] = 1
    return verdict, np.isin(np.arange(len(fish)), rows[near], invert=True)
