"""Tracks: one number for each fish, for as long as it stays in view.

A recording's raw candidates are linked once, weak ones included. A lesson or a click changes which
of them count, but never their numbers, so nothing has to be linked again.
"""

from dataclasses import dataclass

import numpy as np

from fincount.analysis.linking import LinkRules, Spots, best_matching, link_spots, near_pairs
from fincount.core.arrays import Bools, Floats, Ints, Texts
from fincount.core.columns import Columns
from fincount.core.detections import NO_TRACK, Detections
from fincount.core.observations import FrameOutputs, Observations

# Body lengths in working pixels: that of a fish without a box, and the least that is believed.
_USUAL_LENGTH, _LEAST_LENGTH = 32, 12


@dataclass(frozen=True, eq=False)
class Tracks(Columns):
    """A row for each track, in order of number.

    Attributes:
        first, last: The samples in which it was first and last counted, at `start_s` and `end_s`.
        frames: The number of samples in which it was counted.
        score: The mean score of its fish.
        best: The row of its clearest view, among the fish that were summarised.
        taxon, taxon_score: Its surest name. A person's beats any suggestion.
        checked: Whether a person has confirmed any of its fish.
    """

    track: Ints
    first: Ints
    last: Ints
    start_s: Floats
    end_s: Floats
    frames: Ints
    score: Floats
    best: Ints
    taxon: Texts
    taxon_score: Floats
    checked: Bools


@dataclass(frozen=True)
class Members:
    """The rows of each track together, in time order. Track n has `rows[starts[n]:][:sizes[n]]`."""

    track: Ints
    rows: Ints
    starts: Ints
    sizes: Ints

    @classmethod
    def of(cls, track: Ints) -> Members:
        """`track` is in time order. Rows without a track are left out."""
        rows = np.argsort(track, kind="stable")[np.count_nonzero(track == NO_TRACK) :]
        starts = np.flatnonzero(np.diff(track[rows], prepend=NO_TRACK))
        return cls(track[rows[starts]], rows, starts, np.diff(starts, append=len(rows)))

    @property
    def first(self) -> Ints:
        return self.rows[self.starts]

    @property
    def last(self) -> Ints:
        return self.rows[self.starts + self.sizes - 1]

    def mean(self, values: Floats) -> Floats:
        sums = np.add.reduceat(values[self.rows], self.starts, dtype=float)
        return np.asarray((sums.T / self.sizes).T)

    def median(self, values: Floats) -> Floats:
        """Of each track's values that are not NaN."""
        own = values[self.rows]
        ordered = own[np.lexsort((own, np.arange(len(self.sizes)).repeat(self.sizes)))]
        known = np.add.reduceat(np.isfinite(own), self.starts, dtype=int)
        low, high = self.starts + np.maximum(known - 1, 0) // 2, self.starts + known // 2
        return np.asarray((ordered[low] + ordered[high]) / 2)

    def argmax(self, values: Floats) -> Ints:
        """The row of each track's largest value. NaN is the least."""
        ordered = np.nan_to_num(values[self.rows], nan=-np.inf)
        at_top = np.flatnonzero(
            ordered == np.maximum.reduceat(ordered, self.starts).repeat(self.sizes)
        )
        return self.rows[at_top[np.searchsorted(at_top, self.starts)]]


def link(
    observations: Observations, times_s: Floats | None, rules: LinkRules | None = None
) -> Ints:
    """A track number, from 1, for each candidate of one recording.

    `times_s` has each sample's time in the recording. It is None for independent stills, where
    every candidate is a track of its own.

        tracked = replace(observations.candidates, track=link(observations, times_s))
    """
    found, frame_of = observations.candidates, observations.frame_of
    if times_s is None:
        return np.arange(1, len(found) + 1, dtype=np.int32)
    size = body_lengths(found, frame_of, observations.frames)
    spots = Spots(found.xy.astype(float), size, found.score.astype(float), frame_of)
    return link_spots(spots, np.asarray(times_s, float), rules or LinkRules())


def adopt(marked: Detections, frame_of: Ints, tracked: Observations) -> Ints:
    """Track numbers for fish that a person marked: that of the candidate under each, or a new one.

    The candidates of `tracked` carry the numbers that `link` gave them.
    """
    found = tracked.candidates
    near = np.flatnonzero(np.isin(tracked.frame_of, frame_of))
    own, other = near_pairs(marked.xy, frame_of, found.xy[near], tracked.frame_of[near])
    other = near[other]
    size = body_lengths(found[other], tracked.frame_of[other], tracked.frames)
    closeness = 1 - np.linalg.norm(marked.xy[own] - found.xy[other], axis=1) / (0.6 * size)
    gain = closeness * (1 + found.score[other])
    own, other = best_matching(own[gain > 0], other[gain > 0], gain[gain > 0])
    numbers = np.full(len(marked), NO_TRACK, np.int32)
    numbers[own] = found.track[other]
    new = np.flatnonzero(numbers == NO_TRACK)
    numbers[new] = found.track.max(initial=0) + 1 + np.arange(len(new))
    return numbers


def summarise(fish: Detections, frame_of: Ints, times_s: Floats) -> Tracks:
    """One row for each track among `fish`, which are the counted ones, in time order."""
    members = Members.of(fish.track)
    first, last = frame_of[members.first], frame_of[members.last]
    named = members.argmax(fish.taxon_score)
    return Tracks(
        members.track,
        first,
        last,
        times_s[first],
        times_s[last],
        members.sizes,
        members.mean(fish.score),
        members.argmax(clarity(fish)),
        fish.taxon[named],
        fish.taxon_score[named],
        members.mean(fish.checked.astype(float)) > 0,
    )


def best_views(fish: Detections, most: int = 3) -> Ints:
    """Ascending rows: the clearest view from each of `most` equal parts of every track."""
    members = Members.of(fish.track)
    place = np.arange(len(members.rows)) - members.starts.repeat(members.sizes)
    part = np.full(len(fish), NO_TRACK)
    part[members.rows] = np.arange(len(members.sizes)).repeat(members.sizes) * most + (
        place * most // members.sizes.repeat(members.sizes)
    )
    return np.sort(Members.of(part).argmax(clarity(fish)))


def clarity(fish: Detections) -> Floats:
    """How well each view shows its fish. Sure and large is best."""
    return np.asarray(fish.score * np.nan_to_num(fish.wh.prod(axis=1) ** 0.25, nan=1e-3))


def body_lengths(found: Detections, frame_of: Ints, frames: FrameOutputs) -> Floats:
    """The longer side of each box in source units, or a usual length where there is no box."""
    pixel = np.abs(frames.scale_xy[frame_of, 0], dtype=float)
    longer = np.maximum(found.wh[:, 0], found.wh[:, 1])
    boxed = np.fmax(longer, _LEAST_LENGTH * pixel)
    return np.asarray(np.where(np.isnan(longer), _USUAL_LENGTH * pixel, boxed))
