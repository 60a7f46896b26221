"""From a network's raw evidence to a count, its interval and the probability of any fish."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from fincount.core.arrays import Floats

Amount = TypeVar("Amount", float, Floats)

_PEAK_SOFTNESS = 0.3


@dataclass(frozen=True)
class Evidence:
    """A frame's maps in a few numbers. `peaks` are scores from 0 to 1; `top` is the highest.

    Where several frames are pooled, each peak counts for its frame's share, in `peak_shares`.
    `still` says that the network had no background to compare the frame with.
    """

    density_sum: float
    peaks: Floats
    top: float
    uncertainty: float
    peak_shares: Floats | float = 1.0
    still: bool = False

    def peaks_above(self, threshold: float) -> float:
        """A peak near the threshold counts for a part of a fish."""
        margins = (logit(self.peaks) - logit(np.array(threshold))) / _PEAK_SOFTNESS
        return float((self.peak_shares * (0.5 + 0.5 * np.tanh(margins / 2))).sum())

    def presence_features(self) -> tuple[float, float]:
        return float(logit(np.array(self.top))), math.log(self.density_sum + 1e-3)


class Figures(NamedTuple):
    """The numbers of a `Prediction`."""

    p_fish: float
    count: int | None = None  # type: ignore[assignment]
    expected: float | None = None
    count_low: int | None = None
    count_high: int | None = None
    uncertainty: float | None = None


@dataclass(frozen=True)
class Calibration:
    """Fitted on held-out frames by `stats.calibrate`. The defaults claim very little.

    The estimate blends the density's sum with the number of peaks above `peak_threshold`. Peaks
    merge in a school, so each one lowers their weight by `peak_fade`. The interval reaches
    `band_reach` times `error_scale` each way, by band of the estimate.

    With `discounts_scenery`, the maps first pass through `Maps.without_scenery`. With
    `pools_frames`, the evidence then passes through `model.pooling`. Without motion to go by,
    a network takes more stones for fish, so `for_stills` is fitted apart.
    """

    counts: bool = True
    peak_weight: float = 0.0
    peak_threshold: float = 0.35
    density_gain: float = 1.0
    presence_weights: tuple[float, float, float] = (1.0, 0.0, 0.0)
    fish_threshold: float = 0.5
    band_edges: tuple[float, ...] = ()
    band_reach: tuple[float, ...] = (6.0,)
    largest_count: float = 0.0
    frames: int = 0
    discounts_scenery: bool = False
    pools_frames: bool = False
    peak_fade: float = 0.0
    for_stills: Calibration | None = None

    def __post_init__(self) -> None:
        if len(self.band_reach) != len(self.band_edges) + 1:
            raise ValueError("the interval bands do not match their edges")

    def figures(self, evidence: Evidence) -> Figures:
        if evidence.still and self.for_stills:
            return self.for_stills.figures(evidence)
        if not self.counts:
            return Figures(self.p_fish(evidence))
        expected, uncertainty = self.expected(evidence), evidence.uncertainty
        low, high = self.interval(expected, uncertainty)
        return Figures(self.p_fish(evidence), round(expected), expected, low, high, uncertainty)

    def threshold(self, stills: bool) -> float:
        """The `p_fish` from which a frame is taken to have fish."""
        return (self.for_stills if stills and self.for_stills else self).fish_threshold

    def expected(self, evidence: Evidence) -> float:
        return self.blend(evidence.peaks_above(self.peak_threshold), evidence.density_sum)

    def blend(self, peaks: Amount, density_sum: Amount) -> Amount:
        weight = self.peak_weight / (1 + self.peak_fade * peaks)
        return weight * peaks + (1 - weight) * self.density_gain * density_sum

    def interval(self, expected: float, uncertainty: float) -> tuple[int, int]:
        reach = self.band_reach[bisect_right(self.band_edges, expected)]
        # Nothing was measured above the largest calibration count, so the interval opens up there.
        half = reach * error_scale(expected, uncertainty)
        half += 0.3 * max(0.0, expected - self.largest_count)
        whole = round(expected)
        low, high = math.ceil(expected - half - 1e-6), math.floor(expected + half + 1e-6)
        return max(0, min(low, whole)), max(high, whole)

    def p_fish(self, evidence: Evidence) -> float:
        odds = np.dot(self.presence_weights, (*evidence.presence_features(), 1.0))
        return 0.5 + 0.5 * math.tanh(odds / 2)


def error_scale(expected: float, uncertainty: float) -> float:
    """The learned uncertainty, with a floor: a network is surest just where it misses a fish."""
    return uncertainty + 0.1 + 0.02 * expected


def logit(p: Floats) -> Floats:
    p = np.clip(p.astype(float), 1e-7, 1 - 1e-7)
    return np.asarray(np.log(p / (1 - p)))
