"""From raw output to each frame's count, its interval and the probability of any fish."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fincount.analysis.calibration import Calibration
from fincount.analysis.rescore import expit, logit, rescored, thresholds
from fincount.core.arrays import Bools, Floats, Ints
from fincount.core.columns import Columns, Rows
from fincount.core.observations import NO_WINDOW, FrameOutputs, Observations

_MISSED_CHANCE = 0.3


@dataclass(frozen=True, eq=False)
class Counts(Columns):
    """By frame. All are NaN where it was not read, and all but `p_fish` if the model only detects.

    `count` is `expected` rounded, and `count_low` and `count_high` bound a 90% interval.
    """

    count: Floats
    expected: Floats
    count_low: Floats
    count_high: Floats
    uncertainty: Floats
    p_fish: Floats


@dataclass(frozen=True, eq=False)
class Estimates:
    """`is_fish` says which of the candidates were counted. `score` follows any lesson."""

    counts: Counts
    is_fish: Bools
    score: Floats


def estimate(observations: Observations, calibration: Calibration) -> Estimates:
    """Count the fish in each frame. It reads no footage, so it can be redone at any time."""
    observations = rescored(observations, calibration)
    counts = counts_from(sums_of(observations, calibration), calibration)
    frame_of, score = observations.frame_of, observations.candidates.score
    # Frames stay in order, and within each the strongest candidate comes first.
    order = np.argsort(frame_of - 0.5 * score.astype(float), kind="stable")
    per_frame = np.bincount(frame_of, minlength=len(observations))
    rank = np.arange(len(order)) - (np.cumsum(per_frame) - per_frame)[frame_of]
    is_fish = np.empty(len(order), bool)
    is_fish[order] = rank < counts.count[frame_of]
    return Estimates(counts, is_fish, score)


@dataclass(frozen=True)
class FrameSums:
    """What the counting rules go by, frame by frame, after any pooling.

    `peaks` gives the number of candidates that a calibration takes for fish.
    """

    density_sum: Floats
    top: Floats
    uncertainty: Floats
    still: Bools
    peaks: Callable[[Calibration], Floats]

    def __getitem__(self, rows: Rows) -> FrameSums:
        arrays = self.density_sum[rows], self.top[rows], self.uncertainty[rows], self.still[rows]
        return FrameSums(*arrays, lambda rules: self.peaks(rules)[rows])

    def presence_features(self) -> Floats:
        terms = logit(self.top), np.log(self.density_sum + 1e-3), np.ones(len(self.top))
        return np.column_stack(terms)


def sums_of(observations: Observations, calibration: Calibration) -> FrameSums:
    frames, odds = observations.frames, logit(observations.candidates.score)

    def peaks(rules: Calibration) -> Floats:
        # Near the threshold, a candidate counts for a part of a fish.
        above = odds - thresholds(frames, rules)[observations.frame_of]
        shares = expit(above / rules.peak_softness)
        return np.bincount(observations.frame_of, shares, len(frames)).astype(float)

    densities, tops, doubts = np.array([frames.density_sum, frames.top, frames.uncertainty], float)
    alone = FrameSums(densities, tops, doubts, frames.still, peaks)
    return _pooled(alone, frames, calibration) if calibration.pools_frames else alone


def counts_from(sums: FrameSums, calibration: Calibration) -> Counts:
    p_fish = expit(sums.presence_features() @ calibration.presence_weights)
    if not calibration.counts:
        unknown = np.full(len(p_fish), np.nan)
        return Counts(unknown, unknown, unknown, unknown, unknown, p_fish)
    expected = expected_count(sums, calibration)
    # The chance of any fish cannot far exceed their expected number, whatever the density's haze.
    p_fish = np.minimum(p_fish, expected + _MISSED_CHANCE)
    low, high = interval(calibration, expected, sums.uncertainty, sums.still)
    return Counts(expected.round(), expected, low, high, sums.uncertainty, p_fish)


def expected_count(sums: FrameSums, calibration: Calibration) -> Floats:
    weight, lesson = np.full(len(sums.top), calibration.peak_weight, float), calibration.lesson
    if calibration.peaks_fade_at:
        weight /= 1 + (sums.density_sum / calibration.peaks_fade_at) ** 2
    density = sums.density_sum
    if calibration.density_haze:
        density = density**2 / (density + calibration.density_haze)
    fish = (1 - weight) * calibration.density_gain * density
    if calibration.peak_weight:
        fish = fish + weight * sums.peaks(calibration)
    return np.asarray(fish * lesson.gain if lesson else fish)


def interval(
    calibration: Calibration, expected: Floats, uncertainty: Floats, still: Bools | bool = False
) -> tuple[Floats, Floats]:
    """The whole numbers that lie within reach of the estimate."""
    below, above = reach(calibration, expected, uncertainty, still)
    # Nothing was measured above the largest calibration count, so the interval opens up there.
    beyond = 0.3 * np.maximum(0, expected - calibration.largest_count) + 1e-6
    low = np.ceil(expected - below - beyond)
    high = np.floor(expected + above + beyond)
    whole = expected.round()
    low, high = np.abs(np.minimum(low, whole).clip(0)), np.maximum(high, whole)
    # Where there is one fish, another can hide behind it, so no such count is ever certain.
    return low, high + ((low == high) & (whole > 0))


def reach(
    calibration: Calibration, expected: Floats, uncertainty: Floats, still: Bools | bool
) -> Floats:
    """Two rows: how many fish each frame's interval reaches down, and up."""
    band = np.searchsorted(calibration.band_edges, expected, "right")
    by_band = np.array([calibration.reach_below, calibration.band_reach])[:, band]
    usual = by_band * error_scale(expected, uncertainty)
    if calibration.still_reach is None:
        return np.asarray(usual)
    alone = np.outer(calibration.still_reach, still_error_scale(expected, uncertainty))
    return np.where(still, np.maximum(alone, usual), usual)


def still_error_scale(expected: Floats, uncertainty: Floats) -> Floats:
    """A clear picture is counted well alone. Once there is doubt, many fish may be hidden, and
    more doubt adds little."""
    return np.asarray((uncertainty**2 + 0.02) / (uncertainty**2 + 1) + 0.008 * expected)


def error_scale(expected: Floats | float, uncertainty: Floats) -> Floats:
    """The learned uncertainty, with a floor: a network is surest just where it misses a fish."""
    return uncertainty + 0.1 + 0.02 * expected


def _pooled(alone: FrameSums, frames: FrameOutputs, calibration: Calibration) -> FrameSums:
    """Let the frames around a doubtful one settle what it shows. A ripple fools the network for
    one frame; a fish is there in the next as well."""
    own, other = _neighbours(frames, calibration.pool_reach_s)
    apart = (frames.time_s[other] - frames.time_s[own]) / (calibration.pool_reach_s / 2)
    if calibration.counts:
        # A neighbour counts only as far as it lies within the frame's own doubt. So a clear fish
        # that crosses in two frames is kept, and so is the clearly empty frame beside it.
        unlike = alone.density_sum[other] - alone.density_sum[own]
        apart = np.hypot(apart, unlike / error_scale(0, alone.uncertainty)[own])
    weights = np.exp(-0.5 * apart**2)
    total = 1 + np.bincount(own, weights, len(frames))

    def mean(values: Floats) -> Floats:
        return np.asarray((values + np.bincount(own, weights * values[other], len(frames))) / total)

    if not calibration.counts:
        # In log odds, a frame that the model is sure of outweighs several doubtful ones.
        return replace(alone, top=expit(mean(logit(alone.top))))
    return FrameSums(
        mean(alone.density_sum),
        mean(alone.top),
        mean(alone.uncertainty),
        alone.still,
        lambda rules: mean(alone.peaks(rules)),
    )


def _neighbours(frames: FrameOutputs, reach_s: float) -> tuple[Ints, Ints]:
    """Each pair of frames that are near in time, both ways round. Only frames that share a
    background are paired, so the division of work cannot matter."""
    read = np.flatnonzero(frames.read)
    window, time_s = frames.window[read], frames.time_s[read]
    run = np.cumsum(np.diff(window, prepend=NO_WINDOW) != 0)
    first, step = np.flatnonzero(window != NO_WINDOW), 0
    earlier, later = [read[:0]], [read[:0]]
    while len(first):
        step += 1
        first = first[first + step < len(read)]
        second = first + step
        first = first[(run[second] == run[first]) & (time_s[second] - time_s[first] <= reach_s)]
        earlier.append(read[first])
        later.append(read[first + step])
    return np.concatenate(earlier + later), np.concatenate(later + earlier)
