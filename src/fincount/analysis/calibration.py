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

    Attributes:
        counts: False for a model that only tells fish from no fish.
        peak_threshold: The score at which a candidate counts for half a fish. It counts for nearly
            all or none of one a few times `peak_softness` further on, in log odds.
        still_shift: How much lower that threshold lies, in log odds, in a crowded picture that is
            judged alone. Without motion to give them away, more of its fish are missed.
        peak_weight: The candidates' share of the count. The rest is the density's sum, times
            `density_gain`, which still holds where fish are too dense to tell apart.
        peaks_fade_at: Above 0, that share falls as the density's sum grows, to half at this sum.
        density_haze: What the empty parts of a picture add to the density's sum. It is taken off
            a large sum in full, and never takes all of a small one.
        presence_weights: Give `p_fish` from the top score, the density's sum and a constant.
        fish_threshold: The `p_fish` from which a frame is taken to have fish.
        band_reach: For each band of the count, how many times the error scale an interval reaches
            up. It reaches as far down, unless there is a `band_reach_below`.
        still_reach: Down and up, in a scale of its own, for a picture that is judged alone.
        frames: How many frames the intervals were fitted on, with up to `largest_count` fish.
        discounts_scenery: Whether maps pass through `Maps.without_scenery`.
        keeps_to_fan: Whether what lies beside the fan of rendered sonar is left out.
        least_peak: Above 0, density counts in full only near a candidate with this score.
        pools_frames: Whether frames within `pool_reach_s` settle a doubtful one.
    """

    counts: bool = True
    peak_weight: float = 0.0
    peak_threshold: float = 0.35
    peak_softness: float = 0.3
    still_shift: float = 0.0
    density_gain: float = 1.0
    presence_weights: tuple[float, float, float] = (1.0, 0.0, 0.0)
    fish_threshold: float = 0.5
    band_edges: tuple[float, ...] = ()
    band_reach: tuple[float, ...] = (6.0,)
    band_reach_below: tuple[float, ...] = ()
    still_reach: tuple[float, float] | None = None
    largest_count: float = 0.0
    frames: int = 0
    discounts_scenery: bool = False
    pools_frames: bool = False
    pool_reach_s: float = 1.4
    lesson: Lesson | None = None
    keeps_to_fan: bool = False
    least_peak: float = 0.0
    peaks_fade_at: float = 0.0
    density_haze: float = 0.0

    def __post_init__(self) -> None:
        if {len(self.band_reach), len(self.reach_below)} != {len(self.band_edges) + 1}:
            raise ValueError("the interval bands do not match their edges")

    @property
    def reach_below(self) -> tuple[float, ...]:
        return self.band_reach_below or self.band_reach


@dataclass(frozen=True)
class SeriesRules:
    """How a recording's samples give its MaxN and its events.

    An event is `event_samples` or more in a row with fish, and events under `event_join_s` apart
    are one. Samples are not neighbours across more than `gap_s` without footage.
    """

    event_samples: int = 2
    event_join_s: float = 3.0
    gap_s: float = 1.0
