"""The thresholds and weights that turn raw output into counts. They are on a model's card."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lesson:
    """What labels taught a model, by `analysis.adapt`, from `frames` of them.

    `weights` move each candidate's log odds, with one for each of `analysis.rescore.inputs_of`.
    `gain` scales the count, for the fish that have no candidate.
    """

    weights: tuple[float, ...]
    gain: float = 1.0
    frames: int = 0


@dataclass(frozen=True)
class Calibration:
    """Fitted on held-out frames by `analysis.calibrate`. The defaults claim very little.

    The estimate blends the density's sum with the number of candidates above `peak_threshold`,
    give or take `peak_softness` in log odds. Peaks merge in a school, so each one lowers their
    weight by `peak_fade`. The interval reaches `band_reach` times the error scale each way, by
    band of the estimate.

    With `discounts_scenery`, the maps first pass through `Maps.without_scenery`. With
    `pools_frames`, frames within `pool_reach_s` are averaged in. Without motion to go by, a
    network takes more stones for fish, so `for_stills` is fitted apart.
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
    peak_softness: float = 0.3
    pool_reach_s: float = 1.4
    discounts_still_scenery: bool = False
    least_point_score: float = 0.0
    lesson: Lesson | None = None

    def __post_init__(self) -> None:
        if len(self.band_reach) != len(self.band_edges) + 1:
            raise ValueError("the interval bands do not match their edges")

    def threshold(self, stills: bool) -> float:
        """The `p_fish` from which a frame is taken to have fish."""
        return (self.for_stills if stills and self.for_stills else self).fish_threshold


@dataclass(frozen=True)
class SeriesRules:
    """How a recording's samples give its MaxN and its events.

    An event is `event_samples` or more in a row with fish, and events under `event_join_s` apart
    are one. Samples are not neighbours across more than `gap_s` without footage.
    """

    event_samples: int = 2
    event_join_s: float = 3.0
    gap_s: float = 1.0
