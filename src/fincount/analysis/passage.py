"""Fish that pass a line: by their tracks or, in a school too dense to track, by its flow."""

from dataclasses import dataclass

import numpy as np

from fincount.analysis.linking import near_pairs
from fincount.analysis.multipath import echo_tracks
from fincount.analysis.tracks import Members
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.columns import Columns
from fincount.core.detections import Detections
from fincount.core.gate import Gate

PASSAGE_FPS = 10.0
"""The sampling rate that tracking needs."""


@dataclass(frozen=True)
class PassageRules:
    """A track crosses if it has `least_frames` and gets `least_travel` body lengths further. That
    leaves out weed that sways over the line. One that ends just past the line does not cross if
    another goes on from that spot within `handover_frames`, and crosses too.

    A school is too dense to track where `dense_fish` or more are within `band` body lengths of the
    line, and most have a neighbour within `dense_spacing` body lengths. That is judged, and the
    school's speed is measured, once in every `block_s`.
    """

    least_frames: int = 3
    least_travel: float = 0.5
    handover_frames: int = 3
    band: float = 1.5
    dense_fish: int = 12
    dense_spacing: float = 1.0
    block_s: float = 1.0


@dataclass(frozen=True, eq=False)
class Crossings(Columns):
    """A row for each fish that passed. `direction` is 1 upstream and -1 downstream.

    `sample` and `xy` are where it was seen nearest to the line. `checked` ones are a person's.
    """

    track: Ints
    sample: Ints
    xy: Floats
    direction: Ints
    checked: Bools

    @classmethod
    def none(cls) -> Crossings:
        whole = np.empty(0, int)
        return cls(whole, whole, np.empty((0, 2)), whole, np.empty(0, bool))


def find_crossings(
    fish: Detections,
    frame_of: Ints,
    lengths: Floats,
    gate: Gate,
    rules: PassageRules | None = None,
    sonar_xy: Floats | None = None,
) -> Crossings:
    """The tracks that end on the other side of the gate from where they start.

    So a fish that mills at the line counts once at most. `fish` are in time order, and `lengths`
    has each one's body length. Given where a sonar stands, echoes off the surface are left out.
    """
    rules, members = rules or PassageRules(), Members.of(fish.track)
    beyond = gate.beyond(fish.xy)
    start, end = beyond[members.first], beyond[members.last]
    direction = (end >= 0).astype(np.int8) - (start >= 0)
    nearest = members.argmax(-np.abs(beyond))
    crosses = (direction != 0) & gate.spans(fish.xy[nearest])
    crosses &= members.sizes >= rules.least_frames
    crosses &= np.abs(end - start) >= rules.least_travel * members.mean(lengths)
    if sonar_xy is not None and crosses.any():
        crosses &= ~echo_tracks(fish, frame_of, lengths, sonar_xy)
    over = np.flatnonzero(crosses)
    rows = members.last[over], nearest[over]
    crosses[over] = ~_handed_over(fish.xy, frame_of, lengths, *rows, direction[over], rules)
    found = Crossings(
        members.track, frame_of[nearest], fish.xy[nearest], direction, fish.checked[nearest]
    )[crosses]
    return found[np.argsort(found.sample, kind="stable")]


def _handed_over(
    xy: Floats,
    frame_of: Ints,
    lengths: Floats,
    last: Ints,
    at_line: Ints,
    direction: Ints,
    rules: PassageRules,
) -> Bools:
    """Which crossings end where another then begins, so that both are of one fish. Each has the
    row of its `last` fish, and of the one `at_line`."""
    found = np.zeros(len(last), bool)
    for step in range(1, rules.handover_frames + 1):
        old, new = near_pairs(xy[last], frame_of[last] + step, xy[at_line], frame_of[at_line])
        apart = np.linalg.norm(xy[last[old]] - xy[at_line[new]], axis=1) / lengths[last[old]]
        found[old[(apart < 0.5) & (direction[old] == direction[new])]] = True
    return found


def find_flow(
    fish: Detections,
    frame_of: Ints,
    lengths: Floats,
    gate: Gate,
    times_s: Floats,
    expected: Floats,
    rules: PassageRules | None = None,
) -> Floats:
    """By sample, the fish a second that a dense school carries upstream, or else NaN.

    It is the number of fish in a band along the line, over the band's width, times their speed.
    `expected` is each sample's count, which makes up for fish that were too close to locate.
    """
    rules, flow = rules or PassageRules(), np.full(len(times_s), np.nan)
    located = np.bincount(frame_of, minlength=len(times_s))
    crowded = located >= rules.dense_fish
    if not crowded.any():
        return flow
    block = (times_s // rules.block_s).astype(int)
    bounds = np.searchsorted(frame_of, np.arange(len(times_s) + 1))
    numbers = np.unique(block[crowded])
    for first, stop in np.searchsorted(block, [numbers, numbers + 1]).T:
        # A block of one sample borrows the next, to see the school move.
        last = min(max(stop, first + 2), len(times_s))
        rows = slice(bounds[first], bounds[last])
        length, xy, sample = float(np.median(lengths[rows])), fish.xy[rows], frame_of[rows]
        near = (np.abs(gate.beyond(xy)) < rules.band * length) & gate.spans(xy)
        in_band = np.bincount(sample[near] - first, minlength=last - first)
        pairs = np.flatnonzero(np.minimum(in_band[:-1], located[first + 1 : last]) > 1)
        if in_band.mean() < rules.dense_fish or not len(pairs):
            continue
        pairs = first + pairs[:: -(-len(pairs) // 3)]
        if _spacing(xy[near & (sample == pairs[0])]) > rules.dense_spacing * length:
            continue
        speeds = [
            _shift(xy[near & (sample == n)], xy[sample == n + 1], length)
            @ gate.normal
            / (times_s[n + 1] - times_s[n])
            for n in pairs
        ]
        own = slice(first, stop)
        each = np.nan_to_num(expected[own]) / np.maximum(located[own], 1)
        flow[own] = in_band[: stop - first] * each / (2 * rules.band * length) * np.median(speeds)
    return flow


def _spacing(xy: Floats) -> float:
    from scipy.spatial import KDTree

    return float(np.median(KDTree(xy).query(xy, 2)[0][:, 1]))


def _shift(before: Floats, after: Floats, length: float) -> Floats:
    """How far a pattern of points has moved: the commonest step from one of them to one after."""
    import cv2

    reach, cells = 2 * length, 41
    steps = (after - before[:: -(-len(before) // 200), None]).reshape(-1, 2)
    steps = steps[(np.abs(steps) < reach).all(axis=1)]
    if not len(steps):
        return np.zeros(2)
    votes, edges, _ = np.histogram2d(steps[:, 0], steps[:, 1], cells, [(-reach, reach)] * 2)
    peak = np.unravel_index(cv2.GaussianBlur(votes, (0, 0), 1).argmax(), votes.shape)
    cell = 2 * reach / cells
    shift = edges[list(peak)] + cell / 2
    for _ in range(3):
        weights = np.exp(-0.5 * np.square((steps - shift) / cell).sum(axis=1)) + 1e-12
        shift = np.average(steps, axis=0, weights=weights)
    return np.asarray(shift)


def passage_error(true: Ints, found: Ints) -> float | None:
    """Summed absolute error over the true total. Both are (clips, 2): upstream and downstream."""
    return float(np.abs(found - true).sum() / true.sum()) if true.sum() else None
